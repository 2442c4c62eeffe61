// SPDX-License-Identifier: MIT
// The tables of a capture and of a comparison. A tab has a `name`, `all` its items, their `columns`
// and first order, and the `words` that the filter finds besides the columns of text. A stretch
// narrows those that are not `whole`.

const textColumn = (title, value, more) => ({title, text: true, value, ...more});
const nameColumn = (title, value = item => item.name) => textColumn(title, value, {colour: item => item.colour});
const countColumn = (title, value, more) => ({title, value, format: formatCount, ...more});
const shareColumn = (title, value, help) => ({title, value, help, format: formatShare});
const argument = key => item => item.args[key] == null ? null : Number(item.args[key]);
const numberColumn = title => ({title, rising: true, value: item => item.number, format: String});
const shaderWords = shaders => [...shaders].flatMap(shader => [shader.name, paddedId(shader.shader_id), shader.shader_id, shader.address]);
const paddedId = id => id && "0x" + id.slice(2).padStart(16, "0");

const COST_HELP = "Its part of the GPU's time. Events that overlap share each moment";
const OCCUPANCY_HELP = "Mean resident waves, of all wave slots";

function frameRemarks({data: {frames}}, frame) {
  return [frame.number === frames.hitch ? "hitch" : frames.outliers.includes(frame.number) && "stands out",
          frame.args.whole !== "1" && "cut", frame.args.disturbed && "disturbed", frame.args.lossy && "lossy",
          frame.number === frames.typical && "typical"].filter(Boolean).join(", ") || null;
}

function targetsOf({name, args}) {
  const text = [args.width && `${args.width}x${args.height}`, [args.color_formats, args.depth_format].filter(Boolean).join(" + "),
                args.samples > 1 && `${args.samples} samples`].filter(Boolean).join(" ");
  return text && !name.startsWith(`${args.width}x${args.height}`) ? text : null;
}

function captureTabs(capture, stretch) {
  const {clock} = capture, timeColumn = (title, value, help) => ({title, value, help, format: clock.duration});
  const start = {title: "Start", rising: true, value: item => item.start, format: time => clock.moment(time)};
  const duration = timeColumn("Duration", item => item.duration);
  const unlessZero = value => item => value(item) || null;
  const passCost = pass => stretch ? stretch.costs.passes.get(pass.number) : argument("cost_ns")(pass);
  // Frames can overlap a little, and a frame's passes are its own alone.
  const hasPass = pass => !stretch || stretch.costs.passes.has(pass.number)
    && (!stretch.frame || pass.args.frame == null || Number(pass.args.frame) === stretch.frame.number);
  const passTotal = () => d3.sum(capture.all("pass").filter(hasPass), passCost);
  let total, tallies;
  const tally = group => stretch
    ? (tallies ??= new Map(stretch.costs.shaders.map(shader => [shader.group, shader]))).get(group) : group;
  const unlessMarked = value => item => stretch ? null : value(item);
  const severalProcesses = capture.data.target == null && capture.processes.size > 1;

  return [
    {name: "Frames", all: capture.frames, whole: true, sort: "Frame", columns: [
      numberColumn("Frame"), start,
      timeColumn("Duration", frame => frame.number === capture.data.frames.endless ? null : frame.duration),
      timeColumn("GPU", argument("gpu_ns")),
      timeColumn("No submit", argument("nothing_submitted_ns"), "The program had submitted nothing"),
      timeColumn("Waiting", argument("waiting_ns"), "Its jobs waited for a dependency or the scheduler"),
      timeColumn("Others", unlessZero(argument("another_process_ns")), "Another process had the GPU"),
      countColumn("Events", argument("events")), countColumn("Passes", argument("passes")),
      textColumn("Note", frame => frameRemarks(capture, frame))]},
    {name: "Passes", all: capture.all("pass"), sort: "-Cost", has: hasPass,
     words: pass => [pass.args.shader_id, paddedId(pass.args.shader_id)], columns: [
      nameColumn("Pass"), textColumn("Targets", targetsOf),
      shareColumn("Share", pass => passCost(pass) / (total ??= passTotal())), timeColumn("Cost", passCost, COST_HELP),
      start, duration, countColumn("Events", argument("events")), countColumn("Frame", argument("frame"))]},
    {name: "Shaders", all: capture.groups, sort: "-Cost", has: tally, words: group => shaderWords([...group.stages, group.shader ?? {}]), columns: [
      nameColumn("Shader"), shareColumn("Share", group => tally(group).share),
      timeColumn("Cost", group => tally(group).cost, COST_HELP), countColumn("Events", group => tally(group).events),
      timeColumn("Median", unlessMarked(group => group.median)),
      shareColumn("Occupancy", unlessMarked(group => group.occupancy), OCCUPANCY_HELP),
      {title: "Limit", help: "The occupancy that its resources allow", value: group => group.shader?.occupancy_limit,
       format: (_, group) => formatLimit(group.shader) ?? "–"},
      countColumn("VGPRs", group => group.shader?.vgprs),
      {title: "LDS", value: unlessZero(group => group.shader?.lds_bytes), format: formatBytes}]},
    {name: "Events", all: capture.all("event"), sort: "-Duration", words: event => shaderWords(event.shaders), columns: [
      numberColumn("#"), nameColumn("Event"),
      textColumn("Shader", event => captionOf(event) === event.name ? null : event.shader.name),
      textColumn("Label", event => event.label),
      textColumn("Process", event => severalProcesses ? event.process : null),
      start, duration, timeColumn("In window", capture.figure("in_window")), countColumn("Waves", capture.figure("waves")),
      shareColumn("Occupancy", capture.figure("occupancy"), OCCUPANCY_HELP)]},
    {name: "Jobs", all: capture.all("job", "unmatched job"), sort: "-Executed",
     words: job => [`${job.args.fence_context}:${job.args.fence_seqno}`], columns: [
      nameColumn("Process", job => job.process ?? job.name), textColumn("Ring", job => job.args.ring), start,
      timeColumn("Executed", job => job.kind === "job" ? job.duration : null),
      timeColumn("Waited", job => job.wait, "From its submit until it executed")]},
    {name: "Spans", all: capture.all("span"), sort: "-Duration", columns: [
      nameColumn("Span"), textColumn("Thread", span => span.args.tid), start, duration]},
    {name: "Gaps", all: capture.gaps, sort: "-Duration", columns: [
      textColumn("Process", gap => gap.process), textColumn("Cause", gap => gap.name),
      textColumn("In the way", gap => gap.other), start, duration]},
  ].filter(tab => tab.all.length > 0);
}

function comparisonTabs(comparison, clocks) {
  const frames = comparison.basis === "frames", per = `in the mean ${frames ? "frame" : "file"}`;
  const tone = pair => Math.abs(pair.extra) < 0.02 * (timeOf(pair.old, "cost") ?? 0) ? null : pair.extra > 0 ? "worse" : "better";
  const sides = column => SIDE_NAMES.map((name, i) => column(name, pair => pair.sides[i], clocks[i]));
  const columns = [
    {title: "Change", help: `Of its cost ${per}`, value: pair => Math.abs(pair.extra), tone,
     format: (_, pair) => clocks[1].change(pair.extra)},
    ...sides((title, side, clock) => ({title, help: `Its cost ${per}`, value: pair => timeOf(side(pair), "cost"), format: clock.duration})),
    {title: "Events", help: `How many it has ${per}`, value: pair => (pair.new ?? pair.old).count,
     format: (_, pair) => [...new Set(pair.sides.map(side => formatAmount(side?.count ?? 0)))].join(" → ")},
  ];
  return [
    {name: "Passes", all: comparison.passes, columns: [nameColumn("Pass"), ...columns]},
    {name: "Shaders", all: comparison.groups, words: pair => pair.picks.flatMap(group => shaderWords(group?.stages ?? [])), columns: [
      nameColumn("Shader"), ...columns,
      {title: "Each", help: "The change in the median time of an event", value: pair => pair.change, format: formatChange},
      textColumn("Outcome", pair => pair.outcome, {tone: pair => ({slower: "worse", faster: "better"})[pair.outcome]}),
      textColumn("Paired by", pair => pair.paired_by)]},
  ].filter(tab => tab.all.length > 0).map(tab => ({...tab, whole: true, sort: "-Change", caption: `As diff pairs them, ${per}.`}));
}

// Every word must be found. "#12" is that event alone, and "12" is the item of that number too.
function matching(tab, filter) {
  const words = filter.toLowerCase().split(/\s+/).filter(Boolean), texts = tab.columns.filter(column => column.text);
  const numbered = ["Events", "Frames"].includes(tab.name);
  return words.length === 0 ? tab.all : tab.all.filter(item => {
    item.searched ??= [...texts.map(column => column.value(item)), ...tab.words?.(item) ?? []].join("\n").toLowerCase();
    return words.every(word => numbered && /^#\d+$/.test(word) ? item.number === Number(word.slice(1))
      : numbered && word === String(item.number) || item.searched.includes(word));
  });
}

const inStretch = (tab, items, stretch) =>
  stretch && !tab.whole ? items.filter(tab.has ?? (item => stretch.has(item))) : items;
