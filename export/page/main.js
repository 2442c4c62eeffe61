// SPDX-License-Identifier: MIT
// The header, the tables, and the selection that links them to the timeline.

function showHeader() {
  const {verdict, faults = [], notes = []} = data.verdict, merged = d3.sum(mergedBars, bar => bar.count);
  const counted = (count, noun) => count > 0 && `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
  const shown = data.end - data.start;
  const span = (shown < data.duration ? `${formatDuration(shown)} shown of ` : "") + formatDuration(data.duration);
  document.title = `${data.title} – GPU trace`;
  $("title").textContent = data.title;
  Object.assign($("verdict"), {className: verdict, textContent: verdict});
  $("summary").textContent = [data.target, data.gpu, data.generation,
    span, counted(data.events, "event"), counted(data.waves, "wave"),
    counted(data.jobs, "job")].filter(Boolean).join(" · ");
  $("axis").append(document.createElementNS(d3.namespaces.svg, "title"));
  $("axis").lastChild.textContent = data.clock;

  const remarks = [...notes,
    ...[...groupBy(data.absentCounters, counter => counter.reason)].map(([reason, counters]) =>
      `No counts for ${counters.map(counter => counter.name).join(", ")}: ${reason}`),
    merged > 0 && `The ${formatCount(merged)} shortest items are merged, and only the Shaders table `
      + "counts them. Export a window with --from and --to to see each.",
    data.omittedSeries > 0 && `${counted(data.omittedSeries, "more counter")} did not fit on this page.`,
  ].filter(Boolean).map(text => element("p", {}, text));
  $("remarks").append(
    ...faults.map(fault => element("p", {className: "fault"},
      [fault.where && `[${fault.where}]`, fault.message, fault.remedy].filter(Boolean).join(" "))),
    ...remarks.length > 2 ? [element("details", {}, element("summary", {}, counted(remarks.length, "note")), ...remarks)]
                          : remarks);
}

const nameColumn = title => ({title, text: true, value: item => item.name, colour: item => item.colour});
const timeColumns = [
  {title: "Start", rising: true, value: item => item.start, format: formatMoment},
  {title: "Duration", value: item => item.duration, format: formatDuration},
];
const shareColumn = {
  title: "Share", help: "Of the time in which the GPU was busy; events that overlap share it",
  value: item => item.share, format: formatShare,
};
const workColumns = [
  {title: "Waves", value: item => item.waves, format: formatCount},
  {title: "Occupancy", help: "Mean resident waves, of all wave slots", value: item => item.occupancy,
   format: formatShare},
];

function makeTables(onSelect) {
  const events = slicesOf("event");
  const severalProcesses = new Set(events.map(event => event.process)).size > 1;
  return [
    {name: "Events", items: events, sortBy: "Duration", columns: [
      {title: "#", rising: true, value: event => event.number, format: String},
      nameColumn("Event"),
      {title: "Shader", text: true, value: event => event.caption === event.name ? null : event.shader.name},
      {title: "Label", text: true, value: event => event.label},
      {title: "Process", text: true, value: event => severalProcesses ? event.process : null},
      ...timeColumns,
      {title: "In window", value: event => event.in_window, format: formatDuration},
      ...workColumns]},
    {name: "Shaders", items: groups, sortBy: "GPU time", columns: [
      nameColumn("Shader"),
      {title: "Events", value: group => group.events, format: formatCount},
      {title: "GPU time", value: group => group.cost, format: formatDuration},
      shareColumn, ...workColumns,
      {title: "VGPRs", value: group => group.shader?.vgprs, format: formatCount},
      {title: "LDS", value: group => group.shader?.lds_bytes, format: formatBytes}]},
    {name: "Jobs", items: slicesOf("job", "unmatched job"), sortBy: "Duration", columns: [
      {...nameColumn("Process"), value: job => job.process ?? job.name},
      {title: "Ring", text: true, value: job => job.args.ring},
      timeColumns[0],
      {...timeColumns[1], value: job => job.kind === "job" ? job.duration : null},
      {title: "Waited", help: "From its submit until it executed", value: job => job.wait, format: formatDuration}]},
    {name: "Gaps", items: gaps, sortBy: "Duration", columns: [
      {title: "Process", text: true, value: gap => gap.process},
      nameColumn("Cause"),
      {title: "In the way", text: true, value: gap => gap.other},
      ...timeColumns]},
  ].filter(({items}) => items.length > 0).map(({name, ...options}) =>
    Object.assign(new Table({...options, onSelect}), {name}));
}

function showPicker(timeline) {
  const counters = data.series.filter(series => series.kind !== "occupancy");
  $("picker").hidden = counters.length === 0;
  $("picker").lastChild.append(...counters.map(series => element("label", {title: series.description},
    element("input", {type: "checkbox", checked: series.shown, onchange(event) {
      series.shown = event.target.checked;
      timeline.layOut();
    }}), series.name + (series.unmoved ? " (stayed 0)" : ""))));
}

function start() {
  const root = document.documentElement.classList, dark = matchMedia("(prefers-color-scheme: dark)");
  const timeline = new Timeline(select);
  const tables = makeTables(item => {
    select(item);
    if (item.kind !== "group")
      timeline.reveal(item);
  });

  function showTable(table) {
    tables.forEach((other, i) => $("tabs").children[i].ariaPressed = other === table);
    table.setFilter($("filter").value);
    $("filter").oninput = () => table.setFilter($("filter").value);
    if ($("table").firstChild !== table.node)
      $("table").replaceChildren(table.node);
  }

  function select(item) {
    const table = tables.find(table => table.items.includes(item));
    if (table)
      showTable(table);
    tables.forEach(table => table.select(item));
    timeline.select(item);
    showDetails(item);
    $("zoom-selection").disabled = !item;
  }

  function setDark(on) {
    root.toggle("dark", on);
    timeline.redraw();
  }

  $("tabs").append(...tables.map(table => element("button", {onclick: () => showTable(table)}, table.name)));
  $("zoom-in").onclick = () => timeline.zoomBy(2);
  $("zoom-out").onclick = () => timeline.zoomBy(0.5);
  $("zoom-all").onclick = () => timeline.showAll();
  $("zoom-selection").onclick = () => timeline.showSelection();
  $("theme").onclick = () => setDark(!root.contains("dark"));
  dark.onchange = () => setDark(dark.matches);
  document.onkeydown = event => {
    if (!event.ctrlKey && !event.altKey && !event.metaKey && event.target !== $("filter") && timeline.press(event.key))
      event.preventDefault();
  };

  setDark(dark.matches);
  showHeader();
  showPicker(timeline);
  if (tables.length === 0)
    $("table").append(note("There is no draw, dispatch or job here."));
  root.toggle("listings", listings.size > 0);
  select(tables[0]?.sorted.find(item => !flagsOf(item).some(flag => flag.key === "disturbed")));
}

start();
