// SPDX-License-Identifier: MIT
// The timeline's rows. Each has a height, a label for the gutter, and draws itself on a canvas whose
// origin is its top left corner.

const SUBTRACK_HEIGHT = 18, WAIT_HEIGHT = 8, MAX_SUBTRACKS = 8, LEGEND_LINE = 14;

const LINE_COLOURS = ["#3b82e6", "#e8801a", "#25a35a", "#e0495a", "#9268e0", "#15a0b0", "#b39700",
                      "#d860b0"];
// The hues that Radeon GPU Profiler's users know.
const STAGE_COLOURS = {ls: "#55c5d1", hs: "#ee8089", es: "#a9c860", gs: "#3fae7c", vs: "#66c98d",
                       ps: "#6ea8f0", cs: "#e9b93f", unknown: "#98a2b3"};

function gutterLine(className, colour, name, value) {
  return element("p", {className, title: name}, colour && swatch(colour),
                 element("span", {className: "name"}, name),
                 element("span", {className: "value"}, value));
}

// Spreads items that are sorted by start over subtracks. `reach` is the latest end so far, which rises
// even in a full subtrack where items overlap.
function pack(items, maxSubtracks) {
  const subtracks = [];
  for (const item of items) {
    let subtrack = subtracks.find(subtrack => subtrack.reach.at(-1) <= item.start);
    if (!subtrack && subtracks.length < maxSubtracks)
      subtracks.push(subtrack = {items: [], reach: []});
    subtrack ??= subtracks.reduce((a, b) => b.reach.at(-1) < a.reach.at(-1) ? b : a);
    subtrack.items.push(item);
    subtrack.reach.push(Math.max(item.end, subtrack.reach.at(-1) ?? -Infinity));
  }
  return subtracks;
}

function shorten(context, text, width) {
  const full = context.measureText(text).width, letters = [...text];
  if (full <= width)
    return text;
  return letters.slice(0, Math.max(1, Math.floor(letters.length * width / full) - 2)).join("") + "…";
}

class SliceRow {
  constructor(name, detail, subtracks, subtrackHeight = SUBTRACK_HEIGHT) {
    Object.assign(this, {subtracks, subtrackHeight});
    this.height = Math.max(subtracks.length * subtrackHeight, SUBTRACK_HEIGHT) + 3;
    this.label = element("div", {}, gutterLine("heading", null, name, detail));
  }

  *between(subtrack, from, to) {
    for (let i = d3.bisectLeft(subtrack.reach, from); subtrack.items[i]?.start <= to; i++)
      yield subtrack.items[i];
  }

  draw(context, x, view) {
    this.subtracks.forEach((subtrack, number) =>
      this.drawSubtrack(context, x, view, subtrack, 2 + number * this.subtrackHeight, this.subtrackHeight - 2));
  }

  // What is thinner than a pixel shares a column, which is as strong as it is full and has the
  // colour of its longest item. Otherwise many short items would look like a busy GPU.
  drawSubtrack(context, x, view, subtrack, top, height) {
    const columns = new Map(), end = x.range()[1] + 2;
    for (const item of this.between(subtrack, ...x.domain())) {
      const left = Math.max(x(item.start), -2), width = Math.min(x(item.end), end) - left;
      const slice = item.job ?? item;
      const strength = (item.job ? 0.6 : 1) * (view.emphasis(slice) === "off" ? 0.28 : 1);
      if (slice === view.selection)
        view.outline(left, top, Math.max(width, 1), height);
      if (width >= 1) {
        context.globalAlpha = strength;
        this.drawItem(context, item, left, top, width, height, view);
        continue;
      }
      const at = Math.floor(left), column = columns.get(at) ?? columns.set(at, {full: 0}).get(at);
      column.full += width;
      if (!column.item || strength * (1 + 1e-3 * width) > column.rank)
        Object.assign(column, {item, strength, rank: strength * (1 + 1e-3 * width)});
    }
    for (const [left, {item, strength, full}] of columns) {
      const point = item.duration === 0 && columns.size < end / 4;
      context.globalAlpha = strength * (point ? 1 : Math.min(1, 0.35 + 0.65 * full));
      context.fillStyle = item.colour || view.colour("dim");
      if (point)
        context.fill(new Path2D(`M${left} ${top + height / 2 - 5}l4 5l-4 5l-4 -5z`));
      else
        context.fillRect(left, top, 1, height);
    }
    context.globalAlpha = 1;
  }

  drawItem(context, item, left, top, width, height, view) {
    context.fillStyle = item.colour || view.colour(width < 3 ? "dim" : "neutral");
    context.fillRect(left, top, width - (width > 3 ? 1 : 0), height);
    if (width < 44 || item.job)
      return;
    const dimmed = context.globalAlpha < 1;
    context.fillStyle = dimmed ? view.colour("dim") : item.colour ? "#10151d" : view.colour("ink");
    context.globalAlpha = 1;
    context.fillText(shorten(context, captionOf(item), width - 10), Math.max(left, 0) + 4,
                     top + height / 2 + 1);
  }

  // The slice nearest to a point, within a few pixels.
  find(x, left, top) {
    const subtrack = this.subtracks[Math.floor((top - 1) / this.subtrackHeight)], time = x.invert(left);
    const near = subtrack ? [...this.between(subtrack, x.invert(left - 4), x.invert(left + 4))] : [];
    const distance = item => Math.max(item.start - time, time - item.end, 0);
    const item = near[d3.scan(near, (a, b) => distance(a) - distance(b))];
    return item?.job ?? item;
  }
}

class ChartRow {
  constructor(capture, name, series) {
    Object.assign(this, {capture, series, stacked: series[0].kind === "occupancy"});
    this.colours = series.map((one, i) => this.stacked
      ? STAGE_COLOURS[one.name.match(/\((\w+)\)/)[1]] : LINE_COLOURS[i % LINE_COLOURS.length]);
    this.height = Math.max(!this.stacked ? 0 : capture.counters.length > 0 ? 52 : 110, 24 + LEGEND_LINE * series.length);
    this.legend = series.map((one, i) => gutterLine("", this.colours[i], one.name, ""));
    this.legend.forEach((line, i) => line.title += "\n" + series[i].description);
    this.heading = gutterLine("heading", null, name, "");
    this.label = element("div", {}, this.heading, ...this.legend);
  }

  // The visible steps as [left, right, level], merged until each is wide enough to see.
  steps(series, x) {
    const {edges} = series, steps = [], [from, to] = x.domain(), within = x.copy().clamp(true);
    for (let i = Math.max(d3.bisectRight(edges, from) - 1, 0); i < edges.length - 1 && edges[i] < to;) {
      const left = within(edges[i]);
      const next = d3.bisectLeft(edges, x.invert(left + (this.stacked ? 1 : 3)), i + 1, edges.length - 1);
      steps.push([left, within(edges[next]), series.level(edges[i], edges[next])]);
      i = next;
    }
    return steps;
  }

  // Percentages keep their scale, and occupancy does unless it would be too low to see.
  ceiling(peak) {
    const limit = this.stacked ? this.capture.data.waveSlots : this.series[0].unit === "percent" ? 100 : 0;
    if (limit && peak <= limit * 1.001 && (!this.stacked || peak > limit / 5))
      return limit;
    const unit = this.series[0].unit === "bytes" ? unitFor(SIZE_UNITS, peak * 1e9)[0] / 1e9 : 1;
    return d3.scaleLinear().domain([0, peak / unit || 1]).nice(4).domain()[1] * unit;
  }

  draw(context, x, view) {
    const curves = this.series.map(series => this.steps(series, x));
    curves.forEach((curve, n) => curve.forEach((step, i) => {
      step.base = this.stacked && n > 0 ? curves[n - 1][i].top : 0;
      step.top = step.base + step[2];
    }));
    const ceiling = this.ceiling(d3.max(curves, curve => d3.max(curve, step => step.top)) ?? 0);
    const y = d3.scaleLinear([0, ceiling], [this.height - 2, 4]);
    const area = d3.area().context(context).defined(([, step]) => !Number.isNaN(step.top))
      .x(([left]) => left).y0(([, step]) => y(step.base)).y1(([, step]) => y(step.top));
    const line = area.lineY1().context(context);

    curves.forEach((curve, n) => {
      const points = curve.flatMap(step => [[step[0], step], [step[1], step]]);
      context.fillStyle = context.strokeStyle = this.colours[n];
      context.globalAlpha = this.stacked ? 1 : curves.length > 2 ? 0 : 0.2 / curves.length;
      context.beginPath();
      area(points);
      context.fill();
      context.globalAlpha = 1;
      if (!this.stacked) {
        context.beginPath();
        line(points);
        context.stroke();
      }
    });
    const slots = this.capture.data.waveSlots;
    this.heading.lastChild.textContent = this.stacked
      ? `0 to ${d3.format(",")(ceiling)}` + (slots ? ` of ${formatCount(slots)}` : "")
      : `0 to ${this.capture.clock.level(this.series[0], ceiling).replace(".0%", "%")}`;
  }

  showValues(levelOf) {
    this.series.forEach((series, i) => {
      const text = this.capture.clock.level(series, levelOf(series)), node = this.legend[i].lastChild;
      // Writing it again would undo a selection of its text.
      if (node.textContent !== text)
        node.textContent = text;
    });
  }
}

// The rows of a track in their order, each with its heading and its most subtracks.
const TRACK_ROWS = new Map([
  ["frame", ["", 3]], ["pass", ["", 3]], ["vblank", ["", 1]], ["job", ["jobs", MAX_SUBTRACKS]],
  ["unmatched job", ["unmatched", 1]], ["stray event", ["strays", 1]], ["queue event", ["submits", 4]],
  ["command buffer", ["command buffers", 2]], ["label", ["labels", 2]], ["event", ["events", MAX_SUBTRACKS]],
  ["merged", ["merged", 2]], ["barrier", ["barriers", 2]],
]);
// What concerns all tracks comes last.
const DOUBTS = ["disturbed", "stall", "unknown"];

function trackRows(name, items) {
  const byKind = groupBy(items, item => item.kind);
  return [...new Set([...TRACK_ROWS.keys(), ...byKind.keys()])].filter(kind => byKind.has(kind)).map((kind, number) => {
    const [detail, most] = TRACK_ROWS.get(kind) ?? ["", 4];
    const subtracks = [...groupBy(byKind.get(kind), item => item.depth ?? 0)].sort(([a], [b]) => a - b)
      .slice(0, MAX_SUBTRACKS).flatMap(([, level]) => pack(level, most));
    return new SliceRow(number === 0 ? name : "", detail, subtracks, subtracks.length > 3 ? 14 : SUBTRACK_HEIGHT);
  });
}

// For the processes that waited longest: each job from its submit until it began to execute.
function waitingRows(capture) {
  const waited = capture.all("job").filter(job => job.process && job.wait > 0);
  return [...groupBy(waited, job => job.process)]
    .sort(([, a], [, b]) => d3.sum(b, job => job.wait) - d3.sum(a, job => job.wait)).slice(0, 8)
    .map(([, jobs]) => new SliceRow(jobs[0].name, "waiting", pack(
      jobs.map(job => ({job, start: job.start - job.wait, end: job.start, colour: job.colour}))
        .sort((a, b) => a.start - b.start), 4), WAIT_HEIGHT));
}

// The rows above the charts, with frames and passes first as in a report, and those below them.
function sliceRows(capture) {
  const {tracks} = capture.data;
  const rank = ([{kind}]) => kind === "frame" ? 0 : kind === "pass" || kind === "span" ? 1 : DOUBTS.includes(kind) ? 3 : 2;
  const byTrack = [...groupBy([...capture.slices, ...capture.merged], slice => slice.track).values()]
    .sort((a, b) => rank(a) - rank(b) || a[0].track - b[0].track);
  const rows = some => some.flatMap(items => trackRows(tracks[items[0].track], items));
  return [rows(byTrack.filter(items => rank(items) < 3)),
          [...waitingRows(capture), ...rows(byTrack.filter(items => rank(items) === 3))]];
}

// Series share a chart if they share a group and a unit.
function chartRows(capture, counters) {
  const shown = capture.series.filter(series =>
    (series.kind === "occupancy" || counters.has(series.name)) && series.edges.length > 0);
  return [...groupBy(shown, series => [series.group, series.unit, series.kind].join()).values()]
    .flatMap(all => d3.range(0, all.length, LINE_COLOURS.length).map(first =>
      new ChartRow(capture, all[0].group, all.slice(first, first + LINE_COLOURS.length))));
}

// Sizes a canvas for the screen and clears it. Gives its context, and the theme's colours by name.
function prepareCanvas(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(size => Math.round(size * devicePixelRatio));
  if (canvas.width !== width || canvas.height !== height)
    Object.assign(canvas, {width, height});
  const context = canvas.getContext("2d"), style = getComputedStyle(canvas), colours = {};
  const colour = name => colours[name] ??= style.getPropertyValue("--" + name);
  context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  context.clearRect(0, 0, width, height);
  Object.assign(context, {font: "11px system-ui, sans-serif", textBaseline: "middle", globalAlpha: 1});
  return {context, colour, fill(name, ...box) {
    context.fillStyle = colour(name);
    context.fillRect(...box);
  }};
}
