// SPDX-License-Identifier: MIT
// The strip of frame times: a bar for each frame, solid for its time on the GPU.

const WIDEST_BAR = 48, NARROWEST_SLOW_BAR = 3;

class Strip {
  // All captures have one scale.
  constructor(timeline, captures) {
    const {frames, clock, data} = timeline.capture, {median, outliers, hitch} = data.frames;
    Object.assign(this, {timeline, frames, median, slow: new Set([...outliers, hitch])});
    this.longest = d3.max(captures, capture => d3.max(capture.frames, frame => frame.duration)) || 1;
    this.canvas = element("canvas", {tabIndex: 0, role: "application", ariaLabel: "Frame times",
      onclick: event => app.chooseFrame(timeline, this.find(event.clientX)),
      onkeydown: event => this.press(event)});
    this.node = element("div", {className: "strip", hidden: frames.length < 2},
      element("div", {className: "gutter"},
        gutterLine("heading", null, "Frame times", `0 to ${clock.duration(this.longest)}`),
        !app.comparison && gutterLine("", "var(--bar)", "on the GPU", isKnown(median) ? "┄ median" : "")),
      this.canvas);
  }

  get step() {
    return Math.min(WIDEST_BAR, this.canvas.clientWidth / this.frames.length);
  }

  // Where bars are too thin to hit, a slow one near the pointer is meant, or else the longest.
  find(clientX) {
    const left = clientX - this.canvas.getBoundingClientRect().left, reach = this.step < 4 ? 3 : 0;
    const near = this.frames.slice(Math.max(0, Math.floor((left - reach) / this.step)),
                                   Math.floor((left + reach) / this.step) + 1);
    return near[d3.scan(near, (a, b) => this.slow.has(b.number) - this.slow.has(a.number) || b.duration - a.duration)];
  }

  press(event) {
    const step = {ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity}[event.key];
    if (step) {
      event.preventDefault();
      app.stepFrame(this.timeline, step);
    }
  }

  draw() {
    if (this.node.hidden)
      return;
    const {context, fill} = prepareCanvas(this.canvas), {step, timeline} = this, height = this.canvas.clientHeight;
    const tall = time => Math.max(1, (height - 4) * time / this.longest);
    const marked = this.frames.flatMap((frame, i) => timeline.stretch?.has(frame) ? [i] : []);
    const bar = (frame, i) => {
      const slow = this.slow.has(frame.number), colour = slow ? "slow" : frame.args.whole === "1" ? "bar" : "dim";
      const width = Math.max(slow ? NARROWEST_SLOW_BAR : 0, step - (step > 3 ? 1 : 0));
      const left = Math.min(i * step, this.canvas.clientWidth - width);
      for (const [alpha, time] of [[slow ? 0.6 : 0.4, frame.duration], [1, Math.min(frame.args.gpu_ns, frame.duration)]]) {
        context.globalAlpha = alpha;
        fill(colour, left, height, width, -tall(time));
      }
    };

    if (marked.length > 0)
      fill("chosen", marked[0] * step, 0, Math.max(2, (marked.at(-1) + 1 - marked[0]) * step), height);
    for (const slow of [false, true])
      this.frames.forEach((frame, i) => this.slow.has(frame.number) === slow && bar(frame, i));
    for (let left = 0; isKnown(this.median) && left < step * this.frames.length; left += 6)
      fill("dim", left, Math.round(height - tall(this.median)), 3, 1);
    const chosen = this.frames.indexOf(timeline.stretch?.frame);
    if (chosen >= 0) {
      context.strokeStyle = getComputedStyle(this.canvas).color;
      context.strokeRect(Math.round(chosen * step) - 0.5, 0.5, Math.max(Math.round(step), 4), height);
    }
  }
}
