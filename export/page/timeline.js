// SPDX-License-Identifier: MIT
// The rows on one axis, with zoom, pan and selection by pointer and by keyboard.

class Timeline {
  constructor(onSelect) {
    this.onSelect = onSelect;
    this.canvas = $("plot");
    this.sliceRows = sliceRows();
    this.lastRows = [...waitingRows(), ...doubtRows()];
    this.shaded = slicesOf("disturbed", "unknown");
    this.whole = d3.scaleLinear().domain([data.start, Math.max(data.end, data.start + 1)]);
    this.x = this.whole.copy();
    this.zoom = d3.zoom()
      .scaleExtent([1, Math.max(1, (data.end - data.start) / 20)])
      .clickDistance(3)
      .on("zoom", () => {
        this.x = d3.event.transform.rescaleX(this.whole);
        this.redraw();
      });
    this.target = d3.select(this.canvas).on("wheel.pan", () => this.panSideways(d3.event))
      .call(this.zoom).on("dblclick.zoom", null);

    this.canvas.onpointermove = event => this.hover(event);
    this.canvas.onpointerleave = () => this.hover(null);
    this.canvas.onclick = event => {
      this.canvas.focus({preventScroll: true});
      this.onSelect(this.find(event));
    };
    this.canvas.ondblclick = () => this.showSelection();
    this.layOut();
    new ResizeObserver(() => this.resize()).observe(this.canvas);
  }

  layOut() {
    this.charts = chartRows();
    this.rows = [...this.sliceRows, ...this.charts, ...this.lastRows];
    this.height = 0;
    for (const row of this.rows) {
      row.top = this.height;
      row.label.style.height = row.height + "px";
      this.height += row.height;
    }
    $("gutter").replaceChildren(...this.rows.map(row => row.label));
    this.canvas.style.height = this.height + "px";
    this.resize();
  }

  resize() {
    const [from, to] = this.x.domain();
    this.width = Math.max(this.canvas.clientWidth, 1);
    this.canvas.width = this.width * devicePixelRatio;
    this.canvas.height = this.height * devicePixelRatio;
    this.whole.range([0, this.width]);
    const extent = [[0, 0], [this.width, this.height]];
    this.zoom.extent(extent).translateExtent(extent);
    this.show(from, to);
  }

  show(from, to) {
    const [least, most] = this.zoom.scaleExtent();
    const scale = Math.max(least, Math.min(most, this.width / (this.whole(to) - this.whole(from))));
    const left = this.whole((from + to) / 2) * scale - this.width / 2;
    this.target.call(this.zoom.transform, d3.zoomIdentity
      .translate(-Math.max(0, Math.min(left, this.width * (scale - 1))), 0).scale(scale));
  }

  showAll() {
    this.show(...this.whole.domain());
  }

  showSelection() {
    const chosen = slices.filter(slice => this.emphasis(slice) === "on");
    if (["merged", "gap"].includes(this.selection?.kind))
      chosen.push(this.selection);
    if (chosen.length === 0)
      return;
    const from = d3.min(chosen, slice => slice.start), to = d3.max(chosen, slice => slice.end);
    const margin = (to - from) / 4 || (data.end - data.start) / 200;
    this.show(from - margin, to + margin);
  }

  zoomBy(factor) {
    const middle = this.selection && this.x((this.selection.start + this.selection.end) / 2);
    const anchor = this.pointer ?? (middle >= 0 && middle <= this.width ? middle : this.width / 2);
    this.target.call(this.zoom.scaleBy, factor, [anchor, 0]);
  }

  panBy(pixels) {
    this.target.call(this.zoom.translateBy, -pixels / d3.zoomTransform(this.canvas).k, 0);
  }

  panSideways(event) {
    if (!event.shiftKey && Math.abs(event.deltaX) <= Math.abs(event.deltaY))
      return;
    event.preventDefault();
    event.stopImmediatePropagation();
    this.panBy(event.deltaX || event.deltaY);
  }

  // Brings a slice into view, and zooms only if it would be too thin to see.
  reveal(slice) {
    const [from, to] = this.x.domain(), middle = (slice.start + slice.end) / 2;
    const thin = slice.duration > 0 && this.x(slice.end) - this.x(slice.start) < 3;
    const span = thin ? slice.duration * 40 : to - from;
    if (thin || slice.end < from || slice.start > to)
      this.show(middle - span / 2, middle + span / 2);
    this.rowOf(slice)?.label.scrollIntoView({block: "nearest"});
  }

  select(selection) {
    this.selection = selection;
    this.redraw();
  }

  // "on" for what is selected, and "off" for the other events while a shader is.
  emphasis(slice) {
    if (this.selection?.kind === "group" && slice.kind === "event")
      return isInGroup(slice, this.selection) ? "on" : "off";
    return slice === this.selection ? "on" : null;
  }

  rowOf(slice) {
    return this.sliceRows.find(row => row.subtracks.some(subtrack => subtrack.items.includes(slice)));
  }

  // Moves the selection along its row, or to the nearest slice of another row.
  step(along, across) {
    const rows = this.sliceRows;
    const here = rows.indexOf(this.rowOf(this.selection));
    const row = here < 0 ? rows.find(row => row.subtracks[0].items[0].kind === "event") ?? rows[0]
                         : rows[here + across];
    if (!row)
      return;
    const items = row.subtracks.flatMap(subtrack => subtrack.items).sort((a, b) => a.start - b.start);
    const time = here < 0 ? this.x.domain()[0] : this.selection.start;
    const next = here >= 0 && along ? items[items.indexOf(this.selection) + along]
                                    : items.find(item => item.end > time) ?? items.at(-1);
    if (next) {
      this.onSelect(next);
      this.reveal(next);
    }
  }

  // Whether the key meant something. Arrows are left to whatever else has the focus.
  press(key) {
    const arrows = document.activeElement === this.canvas && {
      arrowleft: () => this.step(-1, 0), arrowright: () => this.step(1, 0),
      arrowup: () => this.step(0, -1), arrowdown: () => this.step(0, 1),
    };
    const action = {
      w: () => this.zoomBy(1.5), "+": () => this.zoomBy(1.5), "=": () => this.zoomBy(1.5),
      s: () => this.zoomBy(1 / 1.5), "-": () => this.zoomBy(1 / 1.5),
      a: () => this.panBy(-this.width / 8), d: () => this.panBy(this.width / 8),
      f: () => this.showSelection(), 0: () => this.showAll(), escape: () => this.onSelect(null),
      ...arrows,
    }[key.toLowerCase()];
    action?.();
    return Boolean(action);
  }

  find({offsetX, offsetY}) {
    const row = this.rows.find(row => offsetY < row.top + row.height);
    return row?.find?.(this.x, offsetX, offsetY - row.top);
  }

  hover(event) {
    const slice = event && this.find(event), tooltip = $("tooltip");
    this.pointer = event?.offsetX;
    tooltip.hidden = !slice;
    if (slice) {
      tooltip.textContent = [slice.caption, slice.label, slice.args?.reason ?? slice.args?.cause,
        slice.duration > 0 && formatDuration(slice.duration),
        slice.wait > 0 && "after waiting " + formatDuration(slice.wait)].filter(Boolean).join("\n");
      tooltip.style.left = Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 4) + "px";
      tooltip.style.top = event.clientY + 16 + "px";
    }
    this.redraw();
  }

  redraw() {
    const [from, to] = this.x.domain();
    const moment = time => formatMoment(time, Math.max(1, (to - from) / 100));
    $("range").value = `${moment(from)} to ${moment(to)} (${formatDuration(to - from)})`;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  drawAxis() {
    const count = Math.max(2, this.width / 130), step = Math.max(1, d3.tickStep(...this.x.domain(), count));
    const ticks = this.x.ticks(count).filter(tick => Number.isInteger(tick) && this.x(tick) < this.width - 24);
    d3.select("#axis g").attr("transform", `translate(${$("gutter").offsetWidth},22)`)
      .call(d3.axisTop(this.x).tickValues(ticks).tickSize(4).tickFormat(time => formatMoment(time, step)));
    return ticks;
  }

  draw() {
    const context = this.canvas.getContext("2d"), style = getComputedStyle(this.canvas);
    const colours = {}, colour = name => colours[name] ??= style.getPropertyValue("--" + name);
    const fill = (name, ...box) => {
      context.fillStyle = colour(name);
      context.fillRect(...box);
    };
    const moveTo = top => context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0,
                                               top * devicePixelRatio);
    const clamp = this.x.copy().clamp(true);

    moveTo(0);
    context.clearRect(0, 0, this.width, this.height);
    context.font = "11px system-ui, sans-serif";
    context.textBaseline = "middle";
    for (const tick of this.drawAxis())
      fill("line", Math.round(this.x(tick)), 0, 1, this.height);

    for (const row of this.rows) {
      const outlines = [];
      moveTo(row.top);
      context.lineWidth = 1;
      row.draw(context, this.x, {colour, selection: this.selection,
        emphasis: slice => this.emphasis(slice), outline: (...box) => outlines.push(box)});
      context.lineWidth = 2;
      context.strokeStyle = colour("ink");
      outlines.forEach(box => context.strokeRect(...box));
      fill("line", 0, row.height - 1, this.width, 1);
    }

    moveTo(0);
    for (const {kind, start, end} of this.shaded)
      fill(kind, clamp(start), 0, clamp(end) - clamp(start), this.height);
    context.globalAlpha = 0.5;
    for (const time of [this.selection?.start, this.selection?.end].filter(time => time != null))
      fill("accent", Math.round(this.x(time)), 0, 1, this.height);
    if (this.pointer != null)
      fill("dim", this.pointer, 0, 1, this.height);
    context.globalAlpha = 1;
    for (const chart of this.charts)
      chart.showValues(this.pointer == null ? null : this.x.invert(this.pointer));
  }
}
