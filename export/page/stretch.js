// SPDX-License-Identifier: MIT
// What a stretch of time adds up to. A page cannot ask trace/query, so this follows its rules in
// counters.c, cost.c and jobs.c, and the tests hold the two equal.

const overlap = (start, end, from, to) => Math.max(0, Math.min(end, to) - Math.max(start, from));
const touches = (start, end, {from, to}) => start < to && (start >= from || end > from);

// Gives the sum of the values before a position, which may lie inside one.
function runningSum(values) {
  const sums = new Float64Array(values.length + 1);
  values.forEach((value, i) => sums[i + 1] = sums[i] + value);
  return position => {
    const whole = Math.floor(position);
    return sums[whole] + (position > whole ? (position - whole) * values[whole] : 0);
  };
}

class Series {
  constructor(data) {
    Object.assign(this, data);
  }

  get sums() {
    if (!this.read) {
      const numerators = readColumn(this.numerators).map((value, i) =>
        this.kind === "occupancy" ? value * (this.edges[i + 1] - this.edges[i]) : value);
      this.read = [numerators.map(value => value || 0), this.denominators ? readColumn(this.denominators) : null,
                   numerators.map(Number.isNaN)].map(values => values ? runningSum(values) : () => 0);
    }
    return this.read;
  }

  // How many steps lie before a time.
  position(time) {
    const {edges} = this, step = d3.bisectRight(edges, time) - 1;
    if (step < 0 || step === edges.length - 1)
      return Math.max(step, 0);
    return step + (time - edges[step]) / (edges[step + 1] - edges[step]);
  }

  // The total, or for a ratio the quotient of the totals. Steps at the ends count in proportion.
  value(from, to) {
    const first = this.position(from), last = this.position(to);
    if (last <= first)
      return NaN;
    const [numerator, denominator, unknown] = this.sums.map(before => before(last) - before(first));
    if (unknown > 0 || this.kind === "ratio" && denominator <= 0)
      return NaN;
    return this.scale * numerator / (this.kind === "ratio" ? denominator : 1);
  }

  sampled(from, to) {
    return this.edges.length > 0 ? overlap(this.edges[0], this.edges.at(-1), from, to) : 0;
  }

  // What a chart shows: a ratio, the mean number of waves, or a total for each unit of time.
  level(from, to) {
    return this.value(from, to) / (this.kind === "ratio" ? 1 : this.sampled(from, to));
  }

  levelAt(time) {
    const step = d3.bisectRight(this.edges, time) - 1;
    return step < 0 || step === this.edges.length - 1 ? NaN : this.level(this.edges[step], this.edges[step + 1]);
  }

  // An event's total is known only if nearly all of it was sampled.
  valueOfEvent(from, to) {
    const whole = to - from, interval = (this.edges.at(-1) - this.edges[0]) / (this.edges.length - 1);
    const enough = whole - this.sampled(from, to) <= Math.max(whole / 100, Math.min(interval, whole / 10));
    return this.kind === "ratio" || enough ? this.value(from, to) : NaN;
  }

  // Where a step holds several samples, the part of it that a stretch cuts off is an estimate.
  isEstimate(from, to) {
    return this.thinned && ![from, to].every(time => Number.isInteger(this.position(time)));
  }
}

// Each moment is shared among the events that run in it, by their weights. `at` gives what a unit
// of weight has earned by a time, so that an event's cost in any stretch is one subtraction.
function earnings({start, duration, weight}) {
  const end = start.map((time, i) => time + duration[i]), times = new Float64Array(2 * start.length);
  times.set(start);
  times.set(end, start.length);
  times.sort();
  const [first, last] = [start, end].map(edges => Uint32Array.from(edges, time => d3.bisectLeft(times, time)));
  const running = new Float64Array(times.length), earned = new Float64Array(times.length);
  weight.forEach((claim, i) => {
    running[first[i]] += claim;
    running[last[i]] -= claim;
  });
  const since = (edge, time) => earned[edge] + (running[edge] > 0 ? (time - times[edge]) / running[edge] : 0);
  for (let edge = 1; edge < times.length; edge++) {
    running[edge] += running[edge - 1];
    earned[edge] = since(edge - 1, times[edge]);
  }
  return {first, last, earned, at(time) {
    const edge = d3.bisectRight(times, time) - 1;
    return edge < 0 ? 0 : since(edge, time);
  }};
}

class Stretch {
  constructor(capture, from, to) {
    Object.assign(this, {capture, from, to});
    this.frame = capture.frames.find(frame =>
      Math.max(frame.start, capture.start) === from && Math.min(frame.end, capture.end) === to);
  }

  has(item) {
    return touches(item.start - (item.wait ?? 0), item.end, this);
  }

  // Of the events that the capture did not disturb: all together, by group, and by pass.
  get costs() {
    if (this.added)
      return this.added;
    const {work, groups} = this.capture, {first, last, earned, at} = work.earnings ??= earnings(work);
    const least = at(this.from), most = at(this.to), passes = new Map();
    const shaders = [...groups, {name: "others"}].map(group => ({group, cost: 0, events: 0}));
    for (let i = 0; i < work.start.length; i++) {
      if (!touches(work.start[i], work.start[i] + work.duration[i], this))
        continue;
      const cost = Math.round(64 * work.weight[i] * overlap(earned[first[i]], earned[last[i]], least, most)) / 64;
      passes.set(work.pass[i], (passes.get(work.pass[i]) ?? 0) + cost);
      if (work.group[i] >= 0) {
        shaders[work.group[i]].cost += cost;
        shaders[work.group[i]].events++;
      }
    }
    const total = d3.sum(shaders, shader => shader.cost);
    shaders.forEach(shader => shader.share = shader.cost / total);
    return this.added = {total, passes, shaders: shaders.filter(shader => shader.events > 0).sort((a, b) => b.cost - a.cost)};
  }

  // The time in which each process had a job executing, the busiest first.
  get processes() {
    const {capture} = this, recorded = capture.data.jobWork;
    if (!recorded)
      return [];
    const jobs = capture.jobWork ??= readColumns(recorded, "process", "start", "waited", "executed");
    const known = (from, to) => Math.max(0, to - from) - d3.sum(recorded.unknown, span => overlap(...span, from, to));
    const from = Math.max(this.from, recorded.from), to = Math.min(this.to, recorded.to);
    const tallies = capture.data.processes.map(process => ({process, jobs: 0, paired: 0, busy: 0, until: from}));
    jobs.start.forEach((start, i) => {
      const tally = tallies[jobs.process[i]], end = start + Math.max(jobs.executed[i], 0);
      if (!touches(start - jobs.waited[i], end, this))
        return;
      tally.jobs++;
      if (jobs.executed[i] < 0)
        return;
      tally.paired++;
      tally.busy += known(Math.max(start, tally.until), Math.min(end, to));
      tally.until = Math.max(tally.until, end);
    });
    return tallies.filter(tally => tally.jobs > 0).sort((a, b) => b.busy - a.busy || b.jobs - a.jobs).map(tally => {
      const share = tally.paired > 0 ? tally.busy / known(from, to) : NaN;
      return {...tally, share, busy: Number.isNaN(share) ? NaN : tally.busy};
    });
  }
}
