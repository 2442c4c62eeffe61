// SPDX-License-Identifier: MIT
// The data that page.c wrote of one capture, as objects.

const PALETTE = ["#6ea8f0", "#f5a452", "#66c98d", "#ee8089", "#b69af0", "#55c5d1", "#dcc64f",
                 "#ec96cf", "#a9c860", "#c9a183"];
// Two captures share these, so that a name has one colour in both. So has what diff pairs with it.
const oldNames = new Map();
const byOldName = scale => name => scale(oldNames.get(name) ?? name);
const shaderColour = byOldName(d3.scaleOrdinal(PALETTE));
const passColour = byOldName(d3.scaleOrdinal([...PALETTE].reverse()));
const processColour = d3.scaleOrdinal(PALETTE.map((_, i) => PALETTE[(i + 4) % PALETTE.length]));

const DIGIT_VALUES = new Uint8Array(128);
[..."ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"]
  .forEach((digit, value) => DIGIT_VALUES[digit.charCodeAt(0)] = value);

// See page_emit_column().
function readColumn(column) {
  const [text, factor] = column;
  if (typeof text !== "string")
    return Float64Array.from(column, value => value ?? NaN);
  const values = new Float64Array(text.length);
  let count = 0;
  for (let i = 0, value = 0, bits = 0, weight = 1; i < text.length; i++) {
    const digit = DIGIT_VALUES[text.charCodeAt(i)];
    bits += (digit & 31) * weight;
    weight *= 32;
    if (digit < 32) {
      value += bits % 2 ? (1 - bits) / 2 : bits / 2;
      values[count++] = value / factor;
      bits = 0;
      weight = 1;
    }
  }
  return values.slice(0, count);
}

const readColumns = (source, ...keys) => Object.fromEntries(keys.map(key => [key, readColumn(source[key])]));
const sameCode = shader => shader.shader_id ?? `${shader.stage} ${shader.address}`;
const processTitle = (name, pid) => pid > 0 ? `${name} (pid ${pid})` : name;

// See pack_value().
function figureOf({columns, divisor}, {row}) {
  if (!columns[0][row])
    return null;
  return columns.length > 1 ? columns.map(column => column[row] - 1) : (columns[0][row] - 1) / divisor;
}

class Capture {
  constructor(data) {
    Object.assign(this, {data, start: data.start, end: Math.max(data.end, data.start + 1)});
    this.extent = data.end - data.start < data.captured ? "window" : "capture";
    this.clock = new Clock(data);
    const figures = data.eventBars.figures.map(figure => ({...figure, columns: figure.columns.map(readColumn)}));
    this.figures = figures.filter(figure => figure.unit !== "flag");
    this.flags = figures.filter(figure => figure.unit === "flag");
    this.processes = new Map(data.processes.map(process => [process.pid, process]));
    this.shaders = new Map(data.shaders.map(shader => [shader.index, shader]));
    this.listings = new Map([...data.listings].reverse().map(listing =>
      [sameCode(this.shaders.get(listing.shader)), listing]));
    this.work = readColumns(data.work, "number", "start", "duration", "weight", "group", "pass");

    // A group's own resources are those that all its launches have in common.
    this.groups = data.groups.map(({shader, ...group}, number) => ({
      ...group, kind: "shader", number, colour: shaderColour(group.name), stages: new Set(),
      shader: this.shaders.has(shader) ? {...this.shaders.get(shader), ...group} : null,
    }));
    this.latestKeys = [];
    this.slices = [...data.slices.map(row => this.readSlice(row)), ...this.readEvents(data.eventBars)];
    this.merged = data.merged.map(([kind, track, start, duration, count], number) => ({
      kind: "merged", of: data.kinds[kind], number, track, start, duration, end: start + duration, count,
      name: `${formatCount(count)} short`,
    }));
    this.gaps = data.gaps.map((gap, number) => ({
      ...gap, kind: "gap", number, end: gap.start + gap.duration, process: this.processName(gap.pid),
      other: this.processName(gap.other),
    }));
    this.byKind = groupBy([...this.slices, ...this.merged, ...this.gaps, ...this.groups], item => item.kind);
    this.frames = this.all("frame");
    this.series = data.series.map((series, index) => {
      series.edges = series.edges ? readColumn(series.edges) : data.series[index - 1].edges;
      return new Series(series);
    });
    this.counters = this.series.filter(series => series.kind !== "occupancy");
    const derived = this.counters.filter(series => !series.raw);
    this.mainCounters = derived.length > 0 ? derived : this.counters.slice(0, 12);
    this.readFindings();
  }

  all(...kinds) {
    return kinds.flatMap(kind => this.byKind.get(kind) ?? []);
  }

  find(kind, number) {
    return this.byKind.get(kind)?.find(item => item.number === number);
  }

  flagsOf(event) {
    return this.flags.filter(flag => figureOf(flag, event));
  }

  processName(pid) {
    const process = this.processes.get(pid);
    return process && (process.title ??= processTitle(process.name, pid));
  }

  groupOfEvent(number) {
    return this.groups[this.work.group[d3.bisectLeft(this.work.number, number)]];
  }

  readSlice([kindNumber, track, name, start, duration, pid, number, depth, keys, ...values]) {
    const kind = this.data.kinds[kindNumber];
    const slice = {kind, number, track, name: this.data.names[name], start, duration, end: start + duration, depth,
                   process: this.processName(pid)};
    if (keys != null)
      this.latestKeys[kindNumber] = keys.split(",").slice(1);
    slice.args = Object.fromEntries(values.map((value, i) => [this.latestKeys[kindNumber][i], value]));
    if (kind === "frame")
      slice.name = `frame ${number}`;
    if (kind === "pass" || kind === "span")
      slice.colour = passColour(slice.name);
    if (kind === "job") {
      slice.colour = slice.process && processColour(slice.name);
      slice.wait = Number(slice.args.scheduler_wait_ns ?? 0) + Number(slice.args.ring_wait_ns ?? 0);
    }
    return slice;
  }

  readEvents(bars) {
    const {number, track, name, pid, label, shaders} = readColumns(bars, "number", "track", "name", "pid", "label", "shaders");
    const {work, data} = this;
    let next = 0;
    return Array.from(number, (_, row) => {
      const at = d3.bisectLeft(work.number, number[row]), group = this.groups[work.group[at]];
      const stages = Array.from({length: shaders[next++]}, () => this.shaders.get(shaders[next++]));
      stages.forEach(shader => group?.stages.add(shader));
      return {
        kind: "event", row, number: number[row], track: track[row], name: data.names[name[row]], start: work.start[at],
        duration: work.duration[at], end: work.start[at] + work.duration[at], process: this.processName(pid[row]),
        label: data.labels[label[row]], shaders: stages, shader: stages[0], group,
        colour: group?.colour ?? shaderColour(stages[0]?.name ?? data.names[name[row]]),
      };
    });
  }

  // Gives the function that reads this figure of an event.
  figure(key) {
    const figure = this.figures.find(figure => figure.key === key);
    return event => figureOf(figure, event);
  }

  // The report's lines. One without a heading goes on from the line before.
  readFindings() {
    const {findings, margin} = this.data, why = findings.indexOf("Why");
    let heading;
    this.findings = findings.slice(0, why < 0 ? Infinity : why).map(line =>
      ({heading: heading = line.slice(0, margin).trim() || heading, text: line.slice(margin).trim()}));
    this.reasons = why < 0 ? [] : findings.slice(why + 1).map(line => line.replace(/^[- ]+/, ""));
  }

  // What the page opens on: a hitch, which need be no frame, or else a typical frame.
  firstSpan() {
    const {hitch, hitchSpan, typical} = this.data.frames;
    return this.find("frame", hitch) ?? hitchSpan ?? (this.frames.length > 1 ? this.find("frame", typical) : null);
  }

  // A command that narrows this capture to a stretch.
  command(verb, {from, to}) {
    const [first, last] = [from, to].map(time => this.clock.exact(time).replace(" ", ""));
    return `sqttctl ${verb} --from ${first} --to ${last} ${shellWord(this.data.title.replace(/^-/, "./-"))}`;
  }
}

function captionOf(item) {
  return item.kind === "event" && item.shader && item.shader.name !== item.name
    ? `${item.shader.name} · ${item.name}` : item.name;
}
