// SPDX-License-Identifier: MIT
// The data that page.c wrote, as objects.

// As enum slice_kind, with one of the page's own at the end.
const KINDS = ["job", "queue event", "command buffer", "label", "event", "barrier", "frame", "pass",
               "unmatched job", "stray event", "vblank", "disturbed", "stall", "unknown", "merged"];
const EVENT_KINDS = ["draw", "dispatch", "command"];

// An event has a number for each figure, but all its flags are the bits of one.
const FIGURES = data.figures.filter(figure => figure.unit !== "flag");
const FLAGS = data.figures.filter(figure => figure.unit === "flag");
const flagsOf = item => FLAGS.filter((_, bit) => item.flags >> bit & 1);

const PALETTE = ["#6ea8f0", "#f5a452", "#66c98d", "#ee8089", "#b69af0", "#55c5d1", "#dcc64f",
                 "#ec96cf", "#a9c860", "#c9a183"];
const LINE_COLOURS = ["#3b82e6", "#e8801a", "#25a35a", "#e0495a", "#9268e0", "#15a0b0", "#b39700",
                      "#d860b0"];
// The hues that Radeon GPU Profiler's users know.
const STAGE_COLOURS = {ls: "#55c5d1", hs: "#ee8089", es: "#a9c860", gs: "#3fae7c", vs: "#66c98d",
                       ps: "#6ea8f0", cs: "#e9b93f", unknown: "#98a2b3"};
const shaderColour = d3.scaleOrdinal(PALETTE).domain(data.groups.map(group => group.name));
const passColour = d3.scaleOrdinal(PALETTE.toReversed());
const processColour = d3.scaleOrdinal(PALETTE.map((_, i) => PALETTE[(i + 4) % PALETTE.length]));

const shaders = new Map(data.shaders.map(shader => [shader.index, shader]));
const sameCode = shader => shader.shader_id ?? `${shader.stage} ${shader.address}`;
const listings = new Map(data.listings.toReversed().map(listing =>
  [sameCode(shaders.get(listing.shader)), listing]));

function processName(pid) {
  if (pid < 0)
    return null;
  return pid === 0 ? data.processes[0] ?? "other" : `${data.processes[pid]} (${pid})`;
}

function readEvent(slice, [number, kind, label, used, ...values]) {
  const [flags, ...counters] = values.splice(FIGURES.length);
  Object.assign(slice, {number, flags, counters});
  FIGURES.forEach(({key}, i) => slice[key] = values[i]);
  slice.type = EVENT_KINDS[kind];
  slice.label = data.labels[label];
  slice.shaders = used.map(index => shaders.get(index));
  slice.shader = slice.shaders[0];
  slice.colour = shaderColour(slice.shader?.name ?? slice.name);
  if (slice.shader && slice.shader.name !== slice.name)
    slice.caption = `${slice.shader.name} · ${slice.name}`;
}

function readSlice([kind, track, name, start, duration, pid, ...rest]) {
  const slice = {kind: KINDS[kind], type: KINDS[kind], track, name: data.names[name], start,
                 duration, end: start + duration, process: processName(pid)};
  slice.caption = slice.name;
  if (slice.kind === "event")
    readEvent(slice, rest);
  else if (slice.kind === "label")
    slice.depth = rest[0];
  else
    slice.args = rest[0];
  if (slice.kind === "frame")
    slice.caption = `frame ${slice.args.index}`;
  if (slice.kind === "pass")
    slice.colour = passColour(slice.args.role);
  if (slice.kind === "job") {
    slice.colour = slice.process && processColour(slice.process);
    slice.wait = Number(slice.args.scheduler_wait_ns ?? 0) + Number(slice.args.ring_wait_ns);
  }
  return slice;
}

const slices = data.slices.map(readSlice);
const mergedBars = data.merged.map(([track, start, duration, count]) => ({
  kind: "merged", type: "merged", track, start, duration, end: start + duration, count,
  name: `${formatCount(count)} short`, caption: `${formatCount(count)} short`,
}));
const gaps = data.gaps.map(gap => ({
  ...gap, kind: "gap", type: "gap", end: gap.start + gap.duration, process: processName(gap.pid),
  other: processName(gap.other ?? -1),
}));
const slicesOf = (...kinds) => slices.filter(slice => kinds.includes(slice.kind));

// A group's own resources are those that all its launches have in common.
const groups = data.groups.map(({shader, ...group}) => ({
  ...group, kind: "group", type: "shader", shader: shaders.has(shader) ? {...shaders.get(shader), ...group} : null,
  colour: shaderColour(group.name),
}));

function isInGroup(slice, group) {
  if (slice.kind !== "event" || !slice.shader !== !group.shader)
    return false;
  return group.shader ? sameCode(slice.shader) === sameCode(group.shader) : slice.name === group.name;
}

const hasDerived = data.series.some(series => series.kind !== "occupancy" && !series.raw);
data.series.forEach((series, index) => {
  const edges = series.edges ??= data.series[index - 1].edges;
  series.values = Float64Array.from(series.values, (value, i) =>
    (value ?? NaN) / (series.kind === "total" ? edges[i + 1] - edges[i] || NaN : 1));
  series.shown = series.kind === "occupancy"
    || !series.unmoved && (hasDerived ? !series.raw : index < 12);
});
