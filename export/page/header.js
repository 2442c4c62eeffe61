// SPDX-License-Identifier: MIT
// What the page is of, and what the report or diff says first.

// The report's lines that describe every frame. The others tell of one that was slow.
const GENERAL_FINDINGS = ["Watch", "Frames", "Frame time", "Bound", "Vblanks"];
const isOfHitch = ({heading}) => heading === "Hitch" || heading === "Cause";

function summaryOf({data, clock}) {
  const shown = data.end - data.start;
  return [data.target, data.gpu, data.generation,
    (shown < data.captured ? `${clock.duration(shown)} shown of ` : "") + clock.duration(data.captured),
    ...[[data.events, "event"], [data.waves, "wave"], [data.jobs, "job"]].map(([count, noun]) => count > 0 && counted(count, noun)),
  ].filter(Boolean).join(" · ");
}

function notesOf({data, merged}) {
  const counts = [...groupBy(merged, bar => bar.of)].map(([kind, bars]) =>
    counted(d3.sum(bars, bar => bar.count), `short ${kind}`, `short ${kind}${kind.endsWith("s") ? "es" : "s"}`));
  return [...data.verdict.notes ?? [],
    ...[...groupBy(data.absentCounters, counter => counter.reason)].map(([reason, counters]) =>
      `No counts for ${counters.map(counter => counter.name).join(", ")}: ${reason}`),
    counts.length > 0 && `${counts.join(", ")} are merged, and have no rows in their tables. All figures count them. `
      + "To see each, view a window with --from and --to.",
    data.omittedSeries > 0 && `${counted(data.omittedSeries, "more counter")} did not fit on this page.`,
  ].filter(Boolean);
}

function findingsOn({findings, data}, item) {
  if (item?.kind !== "frame")
    return [];
  return findings.filter(finding => item.number === data.frames.hitch ? finding.heading === "Cause"
    : finding.heading === "Stands out" && finding.text.startsWith(`frame ${item.number},`));
}

// A frame's number leads to that frame.
function findingNode(timeline, {heading, text}) {
  const parts = text.split(/(\bframe \d+)/i).map((part, i) => {
    const frame = i % 2 && timeline?.capture.find("frame", Number(part.slice(6)));
    return frame ? link(part, () => app.chooseFrame(timeline, frame)) : part;
  });
  return element("span", {className: "finding" + (timeline && !GENERAL_FINDINGS.includes(heading) ? " alarm" : "")},
                 element("b", {}, heading), " ", ...parts);
}

function captureRemarks(timeline) {
  const {findings} = timeline.capture;
  const nodes = some => some.map(finding => findingNode(timeline, finding));
  return [
    nodes(findings.some(isOfHitch) ? findings.filter(isOfHitch) : findings.filter(({heading}) => heading === "Stands out").slice(0, 1)),
    nodes(findings.filter(({heading}) => ["Frame time", "Bound"].includes(heading))),
  ];
}

function comparisonRemarks(comparison) {
  const [before, after] = [comparison.old, comparison.new].map((side, i) =>
    app.timelines[i].capture.clock.duration(timeOf(side, "mean_gpu")));
  const slower = comparison.groups.filter(pair => pair.regression).length;
  const line = (heading, text) => findingNode(null, {heading, text});
  return [
    [isKnown(comparison.change) && line("GPU time", `${before} → ${after} a ${comparison.basis === "frames" ? "frame" : "file"}, `
       + formatChange(comparison.change) + (isKnown(comparison.margin) ? `, give or take ${formatShare(comparison.margin)}` : "")),
     slower > 0 && line("Slower", `${counted(slower, "shader")}, by more than ${100 * comparison.threshold}% for the same work`)].filter(Boolean),
    ...comparison.obstacles.map(({message}) => [line("Warning", message)]),
    ...comparison.notes.map(({message}) => [line("Note", message)]),
  ];
}

function showHeader() {
  const {timelines, comparison} = app, {capture} = timelines.at(-1);
  const title = timelines.map(timeline => timeline.capture.data.title).join(" → ");
  const verdict = comparison?.result ?? capture.data.verdict.verdict;
  const summary = comparison ? [capture.data.target, capture.data.gpu].filter(Boolean).join(" · ") : summaryOf(capture);
  document.title = `${title} – GPU trace`;
  Object.assign($("title"), {title, textContent: title});
  Object.assign($("verdict"), {className: verdict, textContent: verdict});
  Object.assign($("summary"), {title: summary, textContent: summary});
  for (const timeline of timelines.filter(({capture}) => notesOf(capture).length > 0))
    $("notes").append(link([timeline.name, counted(notesOf(timeline.capture).length, "note")].filter(Boolean).join(": "),
                           () => app.set({active: timeline, pane: "Findings"})), " ");
  $("remarks").append(
    ...timelines.flatMap(({name, capture}) => (capture.data.verdict.faults ?? []).map(fault => element("p", {className: "fault"},
      [name && name + ":", fault.where && `[${fault.where}]`, fault.message, fault.remedy].filter(Boolean).join(" ")))),
    ...(comparison ? comparisonRemarks(comparison) : captureRemarks(timelines[0]))
      .filter(nodes => nodes.length > 0).map(nodes => element("p", {}, ...nodes)));
}
