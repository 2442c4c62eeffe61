// SPDX-License-Identifier: MIT
// The timeline's rows. Each has a height, a label for the gutter, and draws itself on a canvas whose
// origin is its top left corner.

const SUBTRACK_HEIGHT = 20, WAIT_HEIGHT = 8, MAX_SUBTRACKS = 8, LEGEND_LINE = 15;

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items)
    (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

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
      const strength = (item.job ? 0.6 : 1) * (view.emphasis(slice) === "off" ? 0.2 : 1);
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
    if (width < 44 || !item.caption)
      return;
    context.fillStyle = item.colour ? "#10151d" : view.colour("ink");
    context.fillText(shorten(context, item.caption, width - 10), Math.max(left, 0) + 4,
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
  constructor(name, series) {
    this.series = series;
    this.stacked = series[0].kind === "occupancy";
    this.colours = series.map((one, i) => this.stacked
      ? STAGE_COLOURS[one.name.match(/\((\w+)\)/)[1]] : LINE_COLOURS[i % LINE_COLOURS.length]);
    this.height = Math.max(this.stacked ? 76 : 44, 24 + LEGEND_LINE * series.length);
    this.legend = series.map((one, i) => gutterLine("", this.colours[i], one.name, ""));
    this.legend.forEach((line, i) => line.title += "\n" + series[i].description);
    this.heading = gutterLine("heading", null, name, "");
    this.label = element("div", {}, this.heading, ...this.legend);
  }

  // The visible steps as [left, right, mean], merged until each is wide enough to see.
  steps({edges, values}, x) {
    const steps = [], [from, to] = x.domain(), clamp = x.copy().clamp(true);
    for (let i = Math.max(d3.bisectRight(edges, from) - 1, 0); i < values.length && edges[i] < to;) {
      const left = clamp(edges[i]), until = x.invert(left + (this.stacked ? 1 : 3));
      let sum = 0, known = 0;
      do {
        const span = Number.isNaN(values[i]) ? 0 : edges[i + 1] - edges[i];
        sum += span && values[i] * span;
        known += span;
      } while (++i < values.length && edges[i] < until);
      steps.push([left, clamp(edges[i]), sum / known]);
    }
    return steps;
  }

  // Percentages keep their scale, and occupancy does unless it would be too low to see.
  ceiling(peak) {
    const limit = this.stacked ? data.waveSlots : this.series[0].unit === "percent" ? 100 : 0;
    if (limit && peak <= limit && (!this.stacked || peak > limit / 5))
      return limit;
    return d3.scaleLinear().domain([0, peak || 1]).nice(4).domain()[1];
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
      context.globalAlpha = this.stacked ? 1 : 0.2 / curves.length;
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
    this.means = curves.map(curve => d3.sum(curve, ([left, right, mean]) => (right - left) * mean)
      / (this.stacked ? x.range()[1] : d3.sum(curve, ([left, right]) => right - left)));
    this.heading.lastChild.textContent = this.stacked
      ? `0 to ${formatCount(ceiling)}` + (data.waveSlots ? ` of ${formatCount(data.waveSlots)}` : "")
      : `0 to ${formatLevel(this.series[0], ceiling).replace(".0%", "%")}`;
  }

  // The values under the pointer, or without one the means over the view. A quotient's mean over
  // time is not its total, so it has none.
  showValues(time) {
    this.series.forEach((series, i) => {
      const value = time == null ? this.means[i] : series.values[d3.bisectRight(series.edges, time) - 1];
      this.legend[i].lastChild.textContent =
        time == null && series.kind === "ratio" ? "" : formatLevel(series, value ?? NaN);
    });
  }
}

function trackRows(name, items) {
  const of = (...kinds) => items.filter(item => kinds.includes(item.kind));
  const byDepth = [...groupBy(of("label"), label => label.depth)].sort(([a], [b]) => a - b);
  return [
    ["", pack(of("frame", "pass", "vblank"), 3)],
    ["jobs", pack(of("job"), MAX_SUBTRACKS)],
    ["unmatched", pack(of("unmatched job", "stray event"), 1)],
    ["submits", pack(of("queue event"), 4)],
    ["command buffers", pack(of("command buffer"), 4)],
    ["labels", byDepth.slice(0, MAX_SUBTRACKS).flatMap(([, labels]) => pack(labels, 2))],
    ["events", pack(of("event"), MAX_SUBTRACKS)],
    ["merged", pack(of("merged"), 1)],
    ["barriers", pack(of("barrier"), 2)],
  ].filter(([, subtracks]) => subtracks.length > 0).map(([detail, subtracks], number) =>
    new SliceRow(number === 0 ? name : "", detail, subtracks,
                 subtracks.length > 4 && detail === "events" ? 15 : SUBTRACK_HEIGHT));
}

// For the processes that waited longest: each job from its submit until it began to execute.
function waitingRows() {
  const waited = slicesOf("job").filter(job => job.process && job.wait > 0);
  return [...groupBy(waited, job => job.process)]
    .sort(([, a], [, b]) => d3.sum(b, job => job.wait) - d3.sum(a, job => job.wait)).slice(0, 8)
    .map(([process, jobs]) => new SliceRow(process, "waiting", pack(
      jobs.map(job => ({job, start: job.start - job.wait, end: job.start, colour: job.colour}))
        .sort((a, b) => a.start - b.start), 4), WAIT_HEIGHT));
}

// Frames and passes come first, as they do in a report.
function sliceRows() {
  const rank = track => data.tracks[track] === "frames" ? 0 : data.tracks[track].startsWith("passes on ") ? 1 : 2;
  return [...groupBy([...slices, ...mergedBars], slice => slice.track)].sort(([a], [b]) => rank(a) - rank(b) || a - b)
    .flatMap(([track, items]) => trackRows(data.tracks[track], items));
}

function doubtRows() {
  return [["Capture overhead", "disturbed"], ["Stalls", "stall"], ["Unknown", "unknown"]]
    .map(([name, kind]) => [name, pack(slicesOf(kind), 2)])
    .filter(([, subtracks]) => subtracks.length > 0).map(([name, subtracks]) => new SliceRow(name, "", subtracks));
}

// Series share a chart if they share a group and a unit.
function chartRows() {
  const shown = data.series.filter(series => series.shown && series.values.length > 0);
  return [...groupBy(shown, series => [series.group, series.unit, series.kind].join()).values()]
    .flatMap(all => d3.range(0, all.length, LINE_COLOURS.length).map(first =>
      new ChartRow(all[0].group, all.slice(first, first + LINE_COLOURS.length))));
}
