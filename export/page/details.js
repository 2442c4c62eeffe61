// SPDX-License-Identifier: MIT
// What is known about the selection, and its shader's instructions.

const LIMITERS = {slots: "", vgprs: " (VGPRs)", sgprs: " (SGPRs)", lds: " (LDS)",
                  workgroup: " (workgroup)"};
const note = text => element("p", {className: "note"}, text);

function shaderDetails(shader) {
  return !shader ? [] : [
    ["Shader id", shader.shader_id],
    ["Wave size", shader.wave_size],
    ["VGPRs", shader.vgprs],
    ["SGPRs", shader.sgprs],
    ["LDS", formatBytes(shader.lds_bytes)],
    ["Scratch", shader.scratch_bytes ? formatBytes(shader.scratch_bytes) : null],
    ["Occupancy limit", shader.limiter && formatShare(shader.occupancy_limit) + LIMITERS[shader.limiter]],
  ];
}

function workDetails(item) {
  return [
    ["Waves", formatCount(item.waves)],
    ["Occupancy", formatShare(item.occupancy)],
  ];
}

function eventDetails(event, shader) {
  return [
    ["Label", event.label],
    ...FIGURES.filter(({key}) => key !== "cost").map(({key, unit, heading}) =>
      [heading, event[key] == null ? null : formatFigure(unit, event[key])]),
    ...shaderDetails(shader),
    ...data.eventSeries.map((index, i) => [data.series[index], event.counters[i]])
      .filter(([series]) => !series.unmoved)
      .map(([series, value]) => [series.name, formatCounter(series, value)]),
  ];
}

// "ring_wait_ns" gives "Ring wait", as a time.
function argumentDetail([key, value]) {
  const name = key.replace(/_ns$/, "").replaceAll("_", " ");
  return [name[0].toUpperCase() + name.slice(1), key.endsWith("_ns") ? formatDuration(Number(value)) : value];
}

function detailsOf(item, shader) {
  if (item.kind === "group")
    return [["Events", formatCount(item.events)], ["GPU time", formatDuration(item.cost)],
            ["Median duration", formatDuration(item.median)], ...workDetails(item), ...shaderDetails(shader)];
  return [
    ["Start", formatMoment(item.start)],
    ["Duration", formatDuration(item.duration)],
    ["Queue", data.tracks[item.track]],
    ["Process", item.process],
    ...item.kind === "event" ? eventDetails(item, shader) : Object.entries(item.args ?? {}).map(argumentDetail),
  ];
}

function listingTable(listing) {
  const lines = listing.lines.map(([address, text, hits, latency, stall]) =>
    ({address, text, hits, latency, stall}));
  const worst = d3.max(lines, line => line.stall), total = d3.sum(lines, line => line.latency);
  const cost = (title, help, value, format = formatLarge) => ({
    title, help, value: line => line.hits ? value(line) : null,
    format: figure => figure == null ? "" : format(figure),
  });
  return new Table({
    items: lines,
    sortBy: "PC",
    columns: [
      {title: "PC", rising: true, value: line => line.address, format: d3.format("04x")},
      {title: "Instruction", text: true, value: line => line.text},
      cost("Hits", "Executions on the traced units", line => line.hits),
      cost("Latency", "Cycles from ready to issued, over all hits", line => line.latency),
      cost("Stall", "The cycles of the latency in which the wave waited", line => line.stall),
      cost("Share", "Of the shader's latency", line => 100 * line.latency / total, formatPercent),
    ],
    decorate(row, line) {
      row.classList.toggle("unreached", total > 0 && !line.hits);
      if (line.stall > 0)
        row.style.background = `rgba(var(--heat), ${0.6 * Math.sqrt(line.stall / worst)})`;
    },
  }).node;
}

function instructionsOf(shader) {
  const listing = listings.get(sameCode(shader)), notes = [...data.listingNotes];
  if (!listing)
    notes.unshift(shader.shader_id ? "This page has no listing of this shader; try sqttctl isa."
                            : "The capture does not hold this shader's code.");
  else if (listing.lines.length < listing.length)
    notes.push(`${formatCount(listing.lines.length)} of ${formatCount(listing.length)} instructions `
               + "fit on this page; sqttctl isa has them all.");
  else if (listing.waves === 0 && notes.length === 0)
    notes.push("No wave of this shader ran on a traced unit.");
  if (listing && data.profiledShare < 1)
    notes.push(`These figures cover the first ${Math.round(100 * data.profiledShare)}% of the trace. `
               + "For the rest use sqttctl isa, or export a window.");
  return [...notes.map(note), ...listing ? [listingTable(listing)] : []];
}

function showDetails(item, shader = item?.shader) {
  $("instructions").replaceChildren(...shader ? instructionsOf(shader) : []);
  if (!item) {
    $("details").replaceChildren(note("Select something in the timeline or in a table."));
    return;
  }

  const stages = item.shaders?.length > 1 ? item.shaders : [];
  const details = detailsOf(item, shader).filter(([, value]) => value != null && value !== "–");
  $("details").replaceChildren(
    element("h2", {}, stages.length > 0 ? item.name : item.caption ?? item.name,
      element("small", {}, [item.number == null ? item.type : `event ${item.number}`,
                            ...flagsOf(item).map(flag => flag.heading)].join(", ")),
      ...stages.map(stage => element("button", {ariaPressed: stage === shader, onclick() {
        showDetails(item, stage);
        $("details").querySelector("[aria-pressed=true]").focus();
      }}, stage.name))),
    element("dl", {}, ...details.map(([name, value]) =>
      element("div", {}, element("dt", {}, name), element("dd", {}, value)))));
}
