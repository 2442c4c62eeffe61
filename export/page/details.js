// SPDX-License-Identifier: MIT
// The pane beside the tables: the stretch's figures, the selection's, and the report's findings.

const LIMITERS = {slots: "", vgprs: " VGPRs", sgprs: " SGPRs", lds: " LDS", workgroup: " group size"};
const TOP_SHADERS = 4;

const formatLimit = shader => shader?.limiter && formatShare(shader.occupancy_limit) + LIMITERS[shader.limiter];
const heading = (title, detail) => element("h2", {title}, brief(title, 100), " ", element("small", {}, detail));
const paragraphs = (title, texts) => texts.length > 0 ? [heading(title), ...texts.map(text => element("p", {}, text))] : [];

function figureList(figures) {
  return element("dl", {}, ...figures.filter(([, value]) => value != null).map(([name, value, title = ""]) =>
    element("div", {title}, element("dt", {}, name), element("dd", {}, value))));
}

function smallTable(titles, rows) {
  const cells = (tag, row) => element("tr", {}, ...row.map((cell, i) =>
    element(tag, i ? {} : {className: "text", title: cell.textContent ?? cell}, cell)));
  return rows.length > 0 && element("table", {}, cells("th", titles), ...rows.map(row => cells("td", row)));
}

function counterFigures(counters, from, to, valueOf) {
  return counters.map(series => {
    const value = valueOf(series), estimate = isKnown(value) && series.isEstimate(from, to);
    return [series.name, (estimate ? "≈ " : "") + formatCounter(series, value), series.description];
  });
}

function stretchPane(timeline) {
  const {capture} = timeline, {clock} = capture, marked = timeline.stretch;
  const stretch = marked ?? (capture.whole ??= new Stretch(capture, capture.start, capture.end + 1));
  const {from, to, frame} = stretch, counters = capture.counters.filter(series =>
    capture.mainCounters.includes(series) || app.counters.has(series.name));
  const figures = counterFigures(counters, from, to, series => series.value(from, marked ? to : capture.end));
  const sampled = counters[0]?.sampled(from, to);
  const shaders = marked ? stretch.costs.shaders : capture.groups.map(group => ({...group, group}));
  const title = frame && marked ? `Frame ${frame.number}` : marked ? "Stretch" : `Whole ${capture.extent}`;
  return [
    heading([timeline.name, title].filter(Boolean).join(": "), [clock.duration(Math.min(to, capture.end) - from),
      frame && `on the GPU ${clock.duration(Number(frame.args.gpu_ns))}`, frame && frameRemarks(capture, frame)].filter(Boolean).join(", ")),
    ...findingsOn(capture, frame).map(finding => element("p", {}, findingNode(timeline, finding))),
    smallTable(["Costliest shaders", "Share", "Cost", "Events"], shaders.slice(0, TOP_SHADERS).map(({group, share, cost, events}) =>
      [element("span", {}, swatch(group.colour), group.kind ? link(group.name, () => app.select(timeline, group), group.name) : group.name),
       formatShare(share), clock.duration(cost), formatCount(events)])),
    smallTable(["Process", "Busy", "Time", "Jobs"], stretch.processes.map(({process, share, busy, jobs}) =>
      [processTitle(process.name, process.pid), formatShare(share), clock.duration(busy), formatCount(jobs)])),
    figureList(figures),
    ...[...groupBy(capture.all("unknown", "disturbed"), span => span.name)].map(([name, spans]) => {
      const time = d3.sum(spans, span => overlap(span.start, span.end, from, to));
      return time > 0 && note(spans[0].kind === "disturbed"
        ? `The capture itself may have slowed ${clock.duration(time)} of it. Those events count toward no shader.`
        : `${clock.duration(time)} of it has ${capture.data.tracks[spans[0].track]} (${name}).`);
    }),
    sampled < 0.9 * (to - from) && note(sampled > 0 ? `The counters cover ${clock.duration(sampled)} of it.`
                                                    : "No counters were sampled in it."),
    figures.some(([, value]) => value.startsWith("≈"))
      && note("≈ The page holds these samples in coarser steps, so the part of a step at either end is an estimate."),
    ...marked ? [note(element("code", {}, capture.command("report", marked)))] : paragraphs("Why", capture.reasons),
  ];
}

function shaderFigures(shader) {
  return !shader ? [] : [
    ["Shader id", shader.shader_id], ["Wave size", shader.wave_size], ["VGPRs", shader.vgprs], ["SGPRs", shader.sgprs],
    ["LDS", shader.lds_bytes == null ? null : formatBytes(shader.lds_bytes)],
    ["Scratch", shader.scratch_bytes ? formatBytes(shader.scratch_bytes) : null],
    ["Limit", formatLimit(shader), "The occupancy that its resources allow"],
  ];
}

function countersDuring(capture, item) {
  const from = Math.max(item.start, capture.start), to = Math.min(item.end, capture.end);
  return counterFigures(capture.data.aligned ? capture.mainCounters.filter(series => !series.unmoved) : [], from, to,
                        series => series.valueOfEvent(from, to));
}

// "ring_wait_ns" gives "Ring wait", as a time.
function argumentFigure(clock, [key, value]) {
  const name = key.replace(/_(ns|bytes)$/, "").replaceAll("_", " ");
  return [name[0].toUpperCase() + name.slice(1),
          key.endsWith("_ns") ? clock.duration(Number(value)) : key.endsWith("_bytes") ? formatBytes(Number(value)) : value];
}

function figuresOf(capture, item, shader) {
  const {clock} = capture;
  if (item.kind === "shader")
    return [["Share", formatShare(item.share)], ["Cost", clock.duration(item.cost)], ["Events", formatCount(item.events)],
            ["Median", clock.duration(item.median)], ["Waves", formatCount(item.waves)],
            ["Occupancy", formatShare(item.occupancy)], ...shaderFigures(shader)];
  const own = item.kind === "event"
    ? [["Label", item.label], ...capture.figures.map(figure =>
        [figure.heading, unknownOr(value => clock.figure(figure.unit, value))(figureOf(figure, item))]), ...shaderFigures(shader)]
    : Object.entries(item.args ?? {}).filter(([key]) => !["index", "role", "queue"].includes(key))
      .map(entry => argumentFigure(clock, entry));
  return [["Start", clock.moment(item.start)], ["Duration", clock.duration(item.duration)],
          ["Queue", item.args?.queue ?? (TRACK_ROWS.get(item.kind)?.[0] ? capture.data.tracks[item.track] : null)],
          ["Process", item.process], ...own, ...["event", "pass"].includes(item.kind) ? countersDuring(capture, item) : []];
}

function selectionPane(timeline) {
  const {capture, selection: item} = timeline;
  if (!item)
    return [note("Select something in the timeline or in a table.")];
  const shader = app.shaderOf(timeline), stages = item.shaders ?? (item.shader ? [item.shader] : []);
  const kind = item.kind === "event" ? `event ${item.number}` : item.kind === "shader" ? "all its events"
    : item.kind === "merged" ? `${item.of}s that have no bars of their own` : item.kind;
  const button = (text, onclick, more) => element("button", {onclick, ...more}, text);
  return [
    heading(stages.length > 1 ? item.name : captionOf(item), [kind, ...capture.flagsOf(item).map(flag => flag.heading)].join(", ")),
    element("p", {className: "actions"},
      ...(stages.length > 1 ? stages : []).map((stage, index) =>
        button(stage.name, () => app.set({stage: index}), {ariaPressed: stage === shader})),
      shader && app.tab !== "Instructions" && button("Instructions", () => app.set({tab: "Instructions", filter: ""})),
      item.duration > 0 && button("Mark as the stretch", () => app.mark(timeline, item.start, item.end))),
    figureList(figuresOf(capture, item, shader).filter(([, value]) => value !== "–")),
    item.kind === "merged" && note("To see each: ", element("code", {}, capture.command("view", {from: item.start, to: item.end + 1}))),
    item.kind === "event" && item.duration > 0 && app.tab === "Instructions" && note("For its time alone: ",
      element("code", {}, capture.command("isa" + (shader ? ` --shader ${shellWord(shader.shader_id ?? shader.name)}` : ""), {from: item.start, to: item.end}))),
  ];
}

function pairPane(pair) {
  const time = name => (side, clock) => timeOf(side, name) == null ? null : clock.duration(timeOf(side, name));
  const figure = (key, format = String) => side => side[key] == null ? null : format(side[key]);
  const size = sizes => sizes.join(" × ");
  const rows = [
    ["Cost", time("cost")], ["Events", figure("count", formatAmount)], ["Median", time("median")],
    ["Share", figure("share", formatShare)], ["VGPRs", figure("vgprs")], ["SGPRs", figure("sgprs")],
    ["LDS", figure("lds_bytes", formatBytes)], ["Scratch", figure("scratch_bytes", formatBytes)], ["Limit", formatLimit],
    ["Resident waves", figure("resident_waves", formatAmount)], ["Waves", figure("waves", formatCount)],
    ["Wave size", figure("wave_size")], ["Workgroups", figure("num_groups", size)], ["Workgroup size", figure("local_size", size)],
  ].map(([name, get]) => [name, ...pair.sides.map((side, i) => side && get(side, app.timelines[i].capture.clock) || "–")])
    .filter(([, before, after]) => before !== "–" || after !== "–");
  return [
    heading(pair.name, [pair.outcome, pair.regression && "a regression", pair.paired_by && `paired by ${pair.paired_by}`].filter(Boolean).join(", ")),
    smallTable(["Figure", ...SIDE_NAMES], rows.map(([name, before, after]) =>
      [name, before, before === after ? after : element("b", {}, after)])),
  ];
}

function findingsPane(timeline) {
  const {capture} = timeline;
  return [
    timeline.name && heading(timeline.name, summaryOf(capture)),
    ...capture.findings.map(finding => element("p", {}, findingNode(timeline, finding))),
    ...paragraphs("Why", capture.reasons), ...paragraphs("Notes", notesOf(capture)),
    note(capture.data.clock),
  ];
}

// What the pane shows, with tabs between names and values.
function paneText() {
  return [...$("details").querySelectorAll("h2, p:not(.actions), tr, dl div")].map(node =>
    (node.matches("tr, div") ? [...node.children] : [node]).map(cell => spreadsheetText(cell.textContent.trim())).join("\t") + "\n").join("");
}
