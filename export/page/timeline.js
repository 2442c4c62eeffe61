// SPDX-License-Identifier: MIT
// One capture's rows on an axis, with its view, its stretch, its pin and its selection.

const SHORTEST_VIEW = 20, GRIP = 4;

class Timeline {
  constructor(capture, name, captures) {
    Object.assign(this, {capture, name, from: capture.start, to: capture.end});
    [this.sliceRows, this.lastRows] = sliceRows(capture);
    this.shaded = capture.all("disturbed", "unknown");
    this.strip = new Strip(this, captures);
    this.readout = gutterLine("heading", null, name ?? "", "");
    this.axis = element("canvas", {title: capture.data.clock});
    this.plot = element("canvas", {className: "plot", tabIndex: 0, role: "application", ariaLabel: "Timeline"});
    this.gutter = element("div", {className: "gutter"});
    this.scroller = element("div", {className: "rows", onscroll: () => this.followScroll()}, this.gutter, this.plot);
    this.node = element("div", {className: "timeline"}, this.strip.node,
      element("div", {className: "axis"}, element("div", {className: "gutter"}, this.readout), this.axis),
      this.scroller);

    for (const canvas of [this.axis, this.plot]) {
      canvas.onpointerdown = event => this.grab(event);
      canvas.addEventListener("wheel", event => this.turnWheel(event), {passive: false});
    }
    this.plot.ondblclick = event => void (this.find(event) && this.fit());
    new ResizeObserver(() => app.redraw()).observe(this.plot);
  }

  layOut(counters) {
    this.charts = chartRows(this.capture, counters);
    this.rows = [...this.sliceRows, ...this.charts, ...this.lastRows];
    let height = 0;
    for (const row of this.rows) {
      row.top = height;
      row.label.style.height = row.height + "px";
      height += row.height;
    }
    this.gutter.replaceChildren(...this.rows.map(row => row.label));
    this.plot.style.height = height + "px";
  }

  // The rows of two captures stay beside their likes.
  followScroll() {
    if (this.node.matches(":hover"))
      app.timelines.filter(other => other !== this).forEach(other => other.scroller.scrollTop = this.scroller.scrollTop);
    app.redraw();
  }

  get width() {
    return Math.max(this.plot.clientWidth, 1);
  }

  get x() {
    return d3.scaleLinear([this.from, this.to], [0, this.width]);
  }

  // A time that the pointer can tell from its neighbours, with no more digits than that takes.
  timeAt(clientX) {
    const step = 10 ** Math.max(0, Math.floor(Math.log10((this.to - this.from) / this.width)));
    const time = this.x.invert(clientX - this.plot.getBoundingClientRect().left);
    return clamp(Math.round(time / step) * step, this.capture.start, this.capture.end);
  }

  // Two captures keep one scale, and move together.
  show(from, to) {
    const {start, end} = this.capture, longest = d3.max(app.timelines, ({capture}) => capture.end - capture.start);
    const span = clamp(to - from, Math.min(SHORTEST_VIEW, longest), longest), slack = app.comparison ? span / 2 : 0;
    const shift = clamp((from + to - span) / 2, start - slack, Math.max(start, end - span + slack)) - this.from;
    for (const timeline of app.timelines) {
      timeline.from += shift;
      timeline.to = timeline.from + span;
    }
    app.redraw();
  }

  showSpan(from, to, margin) {
    const room = (to - from) * margin || (this.capture.end - this.capture.start) / 200;
    this.show(from - room, to + room);
  }

  fit() {
    const chosen = this.selection?.start != null ? [this.selection]
      : this.selection ? this.capture.slices.filter(slice => this.emphasis(slice) === "on") : [];
    if (chosen.length > 0)
      this.showSpan(d3.min(chosen, slice => slice.start), d3.max(chosen, slice => slice.end), 0.25);
    else if (this.stretch)
      this.showSpan(this.stretch.from, this.stretch.to, 0.04);
  }

  zoomBy(factor) {
    const visible = time => time >= this.from && time <= this.to;
    const anchor = [this.pointerTime(), (this.selection?.start + this.selection?.end) / 2, this.pin,
                    (this.from + this.to) / 2].find(time => time != null && visible(time));
    factor = Math.min(factor, Math.max(1, (this.to - this.from) / SHORTEST_VIEW));
    this.show(anchor - (anchor - this.from) / factor, anchor + (this.to - anchor) / factor);
  }

  panBy(pixels) {
    const shift = pixels * (this.to - this.from) / this.width;
    this.show(this.from + shift, this.to + shift);
  }

  turnWheel(event) {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 25;
    app.pointer = event;
    if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY))
      this.panBy((event.deltaX || event.deltaY) * pixels);
    else
      this.zoomBy(2 ** (-event.deltaY * pixels / 400));
  }

  // Brings a slice into view, and zooms only if it would be too thin to see.
  reveal(slice) {
    const middle = (slice.start + slice.end) / 2, row = this.rowOf(slice);
    const thin = slice.duration > 0 && this.x(slice.end) - this.x(slice.start) < 3;
    const span = thin ? slice.duration * 40 : this.to - this.from;
    if (thin || slice.end < this.from || slice.start > this.to)
      this.show(middle - span / 2, middle + span / 2);
    if (row)
      this.scroller.scrollTop = clamp(this.scroller.scrollTop,
        Math.min(row.top, row.top + row.height - this.scroller.clientHeight), row.top);
  }

  // Ends are whole numbers inside the capture. Nothing is marked if they meet.
  mark(one, other) {
    const [from, to] = [one, other].map(time => clamp(Math.round(time), this.capture.start, this.capture.end))
      .sort(d3.ascending);
    this.stretch = from < to ? new Stretch(this.capture, from, to) : null;
  }

  // The other end of the stretch, if the pointer is on one.
  farEnd(clientX) {
    const left = clientX - this.plot.getBoundingClientRect().left, {from, to} = this.stretch ?? {};
    return Math.abs(this.x(to) - left) <= GRIP ? from : Math.abs(this.x(from) - left) <= GRIP ? to : null;
  }

  // A drag marks a stretch or, with Shift or the middle button, pans.
  grab(down) {
    if (down.button > 1)
      return;
    const canvas = down.target, pans = down.shiftKey || down.button === 1;
    const anchor = this.farEnd(down.clientX) ?? this.timeAt(down.clientX);
    let last;
    down.preventDefault();
    this.plot.focus({preventScroll: true});
    canvas.setPointerCapture(down.pointerId);
    canvas.onpointermove = event => {
      if (!last && Math.abs(event.clientX - down.clientX) <= GRIP)
        return;
      if (pans)
        this.panBy((last ?? down).clientX - event.clientX);
      else
        app.mark(this, anchor, this.timeAt(event.clientX), {dragging: true});
      last = event;
    };
    canvas.onpointerup = canvas.onpointercancel = event => {
      canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
      if (last)
        app.update();
      else if (event.type === "pointerup" && !pans)
        this.click(event);
    };
  }

  // A chart has nothing to select, so there the selection stays and the time is pinned.
  click(event) {
    const time = this.timeAt(event.clientX);
    if (event.target === this.plot && this.rowAt(event) instanceof SliceRow)
      app.select(this, this.find(event));
    else
      app.setPin(this, this.pin != null && Math.abs(this.x(this.pin) - this.x(time)) <= GRIP ? null : time);
  }

  // "on" for what is selected. While a shader or a role of passes is, the others are "off".
  emphasis(slice) {
    const {selection} = this;
    if (selection?.kind === "shader" && slice.kind === "event")
      return slice.group?.number === selection.number
        && (selection.under == null || selection.under === labelShape(slice.label)) ? "on" : "off";
    if (selection?.kind === "role" && slice.kind === "pass")
      return slice.args.role === selection.role ? "on" : "off";
    return slice === selection ? "on" : null;
  }

  rowOf(slice) {
    return this.rows.find(row => row.subtracks?.some(subtrack => subtrack.items.includes(slice)));
  }

  // Moves the selection along its row, or to the nearest slice of another row.
  step(along, across) {
    const rows = this.sliceRows, here = rows.indexOf(this.rowOf(this.selection));
    const row = here < 0 ? rows.find(row => row.subtracks[0].items[0].kind === "event") ?? rows[0]
                         : rows[here + across];
    if (!row)
      return;
    const items = row.subtracks.flatMap(subtrack => subtrack.items).sort((a, b) => a.start - b.start);
    const time = here < 0 ? Math.max(this.from, this.stretch?.from ?? 0) : this.selection.start;
    const next = here >= 0 && along ? items[items.indexOf(this.selection) + along]
                                    : items.find(item => item.end > time) ?? items.at(-1);
    if (next)
      app.select(this, next, {reveal: true});
  }

  rowAt({clientY}) {
    const top = clientY - this.plot.getBoundingClientRect().top;
    return this.rows.find(row => top < row.top + row.height);
  }

  find(point) {
    const {left, top} = this.plot.getBoundingClientRect(), row = this.rowAt(point);
    return row?.find?.(this.x, point.clientX - left, point.clientY - top - row.top);
  }

  pointerTime() {
    return [this.plot, this.axis].includes(app.underPointer()) ? this.timeAt(app.pointer.clientX) : null;
  }

  // The tooltip for what is under the pointer now.
  describe(canvas) {
    const {clock} = this.capture;
    const item = canvas === this.plot ? this.find(app.pointer)
      : canvas === this.strip.canvas && this.strip.find(app.pointer.clientX);
    return item && [
      captionOf(item), item.label, item.args?.reason ?? item.args?.cause,
      item.duration > 0 && clock.duration(item.duration)
        + (item.kind === "frame" ? `, on the GPU ${clock.duration(Number(item.args.gpu_ns))}` : ""),
      item.wait > 0 && "after waiting " + clock.duration(item.wait),
      ...findingsOn(this.capture, item).map(finding => finding.text),
    ].filter(Boolean).join("\n");
  }

  drawAxis(x, pointer) {
    this.axis.style.width = this.width + "px";
    const {context, colour, fill} = prepareCanvas(this.axis), {clock, start, end} = this.capture;
    const count = Math.max(2, this.width / 130), step = Math.max(1, d3.tickStep(this.from, this.to, count));
    const ticks = x.ticks(count).filter(tick => Number.isInteger(tick) && tick >= start && tick <= end);
    const write = (name, text, left) => {
      context.fillStyle = colour(name);
      context.fillText(text, left, 10);
    };
    if (this.stretch)
      fill("chosen", x(this.stretch.from), 0, x(this.stretch.to) - x(this.stretch.from), 20);
    for (const tick of ticks) {
      const text = clock.moment(tick, step);
      fill("dim", Math.round(x(tick)), 4, 1, 16);
      if (x(tick) + 4 + context.measureText(text).width < this.width)
        write("dim", text, x(tick) + 4);
    }
    for (const [name, time] of [["pin", this.pin], ["ink", pointer]])
      if (time != null && time >= this.from && time <= this.to) {
        const text = clock.exact(time), width = context.measureText(text).width + 10;
        const left = clamp(x(time) - width / 2, 0, this.width - width);
        fill(name, left, 1, width, 18);
        write("panel", text, left + 5);
      }
    return ticks;
  }

  // The figures beside the charts, and what they are of.
  showValues(pointer) {
    const time = pointer ?? this.pin, {from, to} = this.stretch ?? this;
    this.readout.lastChild.textContent = time != null
      ? `${pointer != null ? "at" : "pinned at"} ${this.capture.clock.exact(time)}`
      : this.charts.length > 0 ? `values over the ${this.stretch ? "stretch" : "view"}` : "";
    for (const chart of this.charts)
      chart.showValues(series => time != null ? series.levelAt(time) : series.level(from, to));
  }

  drawRows({context, colour, fill}, x, ticks) {
    const within = x.copy().clamp(true), height = this.plot.clientHeight;
    ticks.forEach(tick => fill("line", Math.round(x(tick)), 0, 1, height));
    for (const row of this.rows) {
      const outlines = [];
      context.save();
      context.translate(0, row.top);
      row.draw(context, x, {colour, selection: this.selection,
        emphasis: slice => this.emphasis(slice), outline: (...box) => outlines.push(box)});
      Object.assign(context, {lineWidth: 2, strokeStyle: colour("ink")});
      outlines.forEach(box => context.strokeRect(...box));
      fill("line", 0, row.height - 1, this.width, 1);
      context.restore();
    }
    for (const {kind, start, end} of this.shaded)
      fill(kind, within(start), 0, within(end) - within(start), height);
  }

  // The rows can have 100,000 bars, so their picture is kept while the pointer and the marks move.
  draw() {
    const {x, width} = this, within = x.copy().clamp(true), height = this.plot.clientHeight;
    const tools = prepareCanvas(this.plot), {context, colour, fill} = tools, pointer = this.pointerTime();
    const line = (name, time) => time != null && fill(name, Math.round(x(time)), 0, 1, height);
    const ticks = this.drawAxis(x, pointer);
    const inputs = [this.from, this.to, this.plot.width, this.rows, this.selection, colour("ink")];

    this.strip.draw();
    if (this.plot.width > 0 && this.plot.height > 0 && !sameParts(inputs, this.drawn)) {
      this.drawRows(tools, x, ticks);
      this.drawn = inputs;
      this.picture = element("canvas", {width: this.plot.width, height: this.plot.height});
      this.picture.getContext("2d").drawImage(this.plot, 0, 0);
    } else if (this.picture) {
      context.drawImage(this.picture, 0, 0, this.picture.width / devicePixelRatio, this.picture.height / devicePixelRatio);
    }
    if (this.stretch) {
      fill("unmarked", 0, 0, within(this.stretch.from), height);
      fill("unmarked", within(this.stretch.to), 0, width, height);
      [this.stretch.from, this.stretch.to].forEach(time => line("accent", time));
    }
    line("pin", this.pin);
    context.globalAlpha = 0.45;
    [this.selection?.start, this.selection?.end, pointer].forEach(time => line("dim", time));
    this.plot.style.cursor = pointer != null && this.farEnd(app.pointer.clientX) != null ? "ew-resize" : "";
    this.showValues(pointer);
  }
}
