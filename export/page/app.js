// SPDX-License-Identifier: MIT
// The page's state, and the actions that change it. After each, update() brings all else in line.

const PANES = {Stretch: stretchPane, Selection: timeline => app.pair ? pairPane(app.pair) : selectionPane(timeline),
               Findings: findingsPane};

// Keeps the buttons that are there, so that none loses the focus.
function showButtons(parent, names, chosen, choose) {
  if ([...parent.children].map(button => button.textContent).join() !== names.join())
    parent.replaceChildren(...names.map(name => element("button", {onclick: () => choose(name)}, name)));
  names.forEach((name, i) => parent.children[i].ariaPressed = name === chosen);
}

const app = {
  timelines: [], active: null, comparison: null, pair: null, counters: new Set(), pointer: null,
  tab: null, filter: "", sorts: new Map(), pane: "Stretch",
  // Of the selection's shaders, and of that one's instructions.
  stage: 0, address: null,

  set(changes) {
    Object.assign(this, changes);
    this.update();
  },

  select(timeline, item, {reveal, keepTab} = {}) {
    this.setPair(null);
    timeline.selection = item;
    if (reveal && item.start != null)
      timeline.reveal(item);
    Object.assign(this, {active: timeline, stage: 0, address: null, pane: item ? "Selection" : "Stretch"});
    const home = item && this.tabs().find(tab => tab.all.includes(item));
    if (home && !keepTab && !(this.tab === "Instructions" && item.shader))
      this.tab = home.name;
    this.update({reveal: true});
  },

  setPair(pair) {
    if (pair || this.pair)
      this.timelines.forEach((timeline, side) => timeline.selection = pair?.picks[side]);
    this.pair = pair;
  },

  selectPair(pair) {
    this.setPair(pair);
    this.set({pane: "Selection", stage: 0, address: null});
  },

  mark(timeline, from, to, {dragging} = {}) {
    timeline.mark(from, to);
    Object.assign(this, {active: timeline, pane: "Stretch"});
    this.update({dragging});
  },

  setPin(timeline, pin) {
    timeline.pin = pin;
    this.set({active: timeline});
  },

  // One for each capture, which are shown from their starts.
  showSpans(spans) {
    const length = d3.max(spans, ({start, end}) => end - start);
    this.timelines.forEach((timeline, side) => {
      timeline.from = spans[side].start - length * 0.04;
      timeline.to = timeline.from + length * 1.08;
    });
    this.active.show(this.active.from, this.active.to);
  },

  // Marks each frame, and shows it beside the other capture's stretch.
  showStretches(timelines, frames) {
    timelines.forEach((timeline, i) => timeline.mark(frames[i].start, frames[i].end));
    this.showSpans(this.timelines.map(({stretch, from}) => ({start: stretch?.from ?? from, end: stretch?.to ?? from})));
  },

  chooseFrame(timeline, frame) {
    if (!frame)
      return;
    this.showStretches([timeline], [frame]);
    if (timeline.selection?.start != null && !timeline.stretch?.has(timeline.selection))
      timeline.selection = null;
    Object.assign(this, {active: timeline, pane: "Stretch"});
    this.update({reveal: true});
  },

  stepFrame(timeline, step) {
    const {frames} = timeline.capture, time = timeline.stretch?.from ?? timeline.from;
    const here = d3.bisector(frame => frame.start).right(frames, time) - 1;
    const moves = timeline.stretch?.frame || !Number.isFinite(step);
    this.chooseFrame(timeline, frames[clamp(here + (moves ? step : 0), 0, frames.length - 1)]);
  },

  showAll() {
    const span = d3.max(this.timelines, ({capture}) => capture.end - capture.start);
    for (const timeline of this.timelines)
      Object.assign(timeline, {from: timeline.capture.start, to: timeline.capture.start + span});
    this.redraw();
  },

  usualCounters() {
    return [...new Set(this.timelines.flatMap(({capture}) => capture.mainCounters)
      .filter(series => !series.unmoved).map(series => series.name))];
  },

  setCounters(names) {
    this.counters = new Set(names);
    this.timelines.forEach(timeline => timeline.layOut(this.counters));
    $("picker").querySelectorAll("input").forEach(box => box.checked = this.counters.has(box.name));
  },

  // The shader whose instructions are shown: the selection's, or without one the costliest.
  shaderOf({selection, stretch, capture}) {
    if (selection?.kind === "pass")
      return [...capture.shaders.values()].find(shader => shader.shader_id && shader.shader_id === selection.args.shader_id);
    if (selection || this.pair)
      return selection?.shaders?.[this.stage] ?? selection?.shader;
    return (stretch?.costs.shaders.map(shader => shader.group) ?? capture.groups).find(group => group.shader)?.shader;
  },

  tabs() {
    const {capture, stretch} = this.active, own = captureTabs(capture, stretch);
    const paired = this.comparison ? comparisonTabs(this.comparison, this.timelines.map(timeline => timeline.capture.clock)) : [];
    return [...paired, ...own.filter(tab => !paired.some(other => other.name === tab.name))];
  },

  nothingMatches(tab, tabs) {
    const {stretch, capture} = this.active, {filter} = this, outside = matching(tab, filter).length;
    const elsewhere = filter ? tabs.map(other => [other.name, matching(other, filter).length]) : [];
    return element("p", {id: "nothing", className: "note"},
      filter ? `Nothing here matches “${filter}”. ` : "There are none in this stretch. ",
      outside > 0 && stretch && link(`Clear the stretch to see ${formatCount(outside)}.`, () => this.mark(this.active, 0, 0)),
      ...elsewhere.filter(([name, count]) => name !== tab.name && count > 0).flatMap(([name, count]) =>
        [" ", link(`${name} has ${formatCount(count)}.`, () => this.set({tab: name}))]),
      capture.merged.length > 0 && " What is merged has no row.");
  },

  buildTable(tab, tabs) {
    const timeline = this.active, {stretch, capture} = timeline;
    const items = inStretch(tab, matching(tab, this.filter), stretch);
    const choose = item => item.kind === "frame" ? this.chooseFrame(timeline, item)
      : item.picks ? this.selectPair(item) : this.select(timeline, item, {reveal: true, keepTab: true});
    const open = item => this.set(item.kind === "frame" ? {tab: (tabs.find(other => other.name === "Passes") ?? tabs[1] ?? tab).name}
      : this.shaderOf(timeline) ? {tab: "Instructions", filter: ""} : {});
    this.table = items.length > 0 ? new Table({
      columns: tab.columns, items, sort: this.sorts.get(tab.name) ?? tab.sort, onSelect: choose, onOpen: open,
      onSort: sort => this.sorts.set(tab.name, sort) && saveLink(),
    }) : null;
    const scope = stretch && !tab.whole && (stretch.frame ? `frame ${stretch.frame.number}` : "the stretch");
    $("caption").replaceChildren(...tab.caption ? [tab.caption] : !scope ? [] : [
      `${formatCount(items.length)} of ${formatCount(tab.all.length)}, in ${scope}. `,
      link(`Show those of the whole ${capture.extent}`, () => this.mark(timeline, 0, 0))]);
    $("table").replaceChildren(this.table?.node ?? this.nothingMatches(tab, tabs));
    this.table?.layOut();
  },

  // Of both captures for a pair, and otherwise beside their source.
  buildListings() {
    const sides = (this.pair ? this.timelines : [this.active]).map(timeline => {
      const {capture, selection} = timeline, shader = this.shaderOf(timeline);
      const data = shader && capture.listings.get(sameCode(shader));
      const listing = data && new Listing(data, capture.data.sourceFiles, {
        filter: this.filter, sort: this.sorts.get(this.tab), alone: !this.pair,
        onSelect: line => (this.address = line.address, saveLink()),
        onSort: sort => this.sorts.set(this.tab, sort) && saveLink(),
      });
      const nodes = !listing ? [] : listing.table.items.length > 0 ? listing.tables.map(table => table.node)
        : [element("p", {id: "nothing", className: "note"}, `No instruction matches “${this.filter}”.`)];
      return {listing, nodes, caption: (this.pair ? timeline.name + ": " : "") + (shader
        ? listingCaption(capture, shader, selection?.kind === "event" && selection) : "What is selected has no shader.")};
    });
    $("caption").replaceChildren(this.pair ? "" : sides[0].caption);
    $("table").replaceChildren(...this.pair
      ? sides.map(({caption, nodes}) => element("div", {className: "column"}, note(caption), ...nodes)) : sides[0].nodes);
    for (const {listing} of sides.filter(side => side.listing)) {
      listing.tables.forEach(table => table.layOut());
      listing.select(listing.lines.find(line => line.address === this.address) ?? listing.costliest(), true);
    }
    this.table = sides.at(-1).listing?.table;
  },

  // A table is built anew, and so begins at its top, only when its rows would differ.
  showTable(reveal) {
    const tabs = this.tabs(), {active} = this;
    const names = [...tabs.map(tab => tab.name), ...active.capture.shaders.size > 0 ? ["Instructions"] : []];
    if (!names.includes(this.tab))
      this.tab = (active.stretch || this.comparison ? ["Passes", "Shaders", "Jobs"] : ["Shaders", "Jobs"])
        .find(name => tabs.some(tab => tab.name === name && inStretch(tab, tab.all, active.stretch).length > 0)) ?? names[0];
    showButtons($("tabs"), names, this.tab, tab => this.set({tab}));
    document.querySelector("main").classList.toggle("wide", this.tab === "Instructions");

    const tab = tabs.find(tab => tab.name === this.tab), listed = this.tab === "Instructions";
    const contents = [this.tab, this.filter, tab?.caption ? null : active, tab?.whole ? null : active.stretch,
                      ...listed ? [this.pair, active.selection, this.stage] : []];
    if (!sameParts(contents, this.contents)) {
      this.contents = contents;
      if (listed)
        this.buildListings();
      else if (tab)
        this.buildTable(tab, tabs);
      else
        $("table").replaceChildren(note("There is no draw, dispatch or job here."));
    }
    if (tab)
      this.table?.select(tab.name === "Frames" ? active.stretch?.frame : this.pair ?? active.selection, reveal);
    $("copy-table").disabled = !this.table;
  },

  showPane() {
    if (!Object.keys(PANES).includes(this.pane))
      this.pane = "Stretch";
    showButtons($("panes"), Object.keys(PANES), this.pane, pane => this.set({pane}));
    const focused = [...$("details").querySelectorAll("button, a")].indexOf(document.activeElement);
    const before = $("details").firstChild?.textContent;
    $("details").replaceChildren(...PANES[this.pane](this.active).filter(Boolean));
    if ($("details").firstChild.textContent !== before)
      $("details").scrollTop = 0;
    else
      $("details").querySelectorAll("button, a")[focused]?.focus();
  },

  update({dragging, reveal} = {}) {
    const {stretch, selection, capture} = this.active;
    for (const end of ["from", "to"]) {
      $(end).value = stretch ? capture.clock.exact(stretch[end]) : "";
      $(end).setCustomValidity("");
    }
    if ($("filter").value !== this.filter)
      $("filter").value = this.filter;
    $("unmark").disabled = !stretch;
    $("zoom-fit").disabled = !stretch && !selection;
    showButtons($("sides"), this.comparison ? SIDE_NAMES : [], this.active.name,
                name => this.set({active: this.timelines[SIDE_NAMES.indexOf(name)]}));
    this.timelines.forEach(timeline => timeline.node.classList.toggle("active", timeline === this.active));
    if (!dragging)
      this.showTable(reveal);
    this.showPane();
    this.redraw();
  },

  underPointer() {
    return this.pointer && document.elementFromPoint(this.pointer.clientX, this.pointer.clientY);
  },

  // It is made anew with each drawing, from what is under the pointer then.
  showTooltip() {
    const under = this.underPointer(), tooltip = $("tooltip");
    const text = under && !this.pointer.buttons && this.timelines.map(timeline => timeline.describe(under)).find(Boolean);
    Object.assign(tooltip, {hidden: !text, textContent: text || ""});
    if (text) {
      tooltip.style.left = "0";
      tooltip.style.left = Math.min(this.pointer.clientX + 12, innerWidth - tooltip.offsetWidth - 4) + "px";
      tooltip.style.top = this.pointer.clientY + 16 + "px";
    }
  },

  redraw() {
    const {from, to, capture: {clock}} = this.active, moment = time => clock.moment(time, (to - from) / 100);
    $("range").value = `${moment(from)} to ${moment(to)} (${clock.duration(to - from)})`;
    saveLink();
    this.drawing ??= requestAnimationFrame(() => {
      this.drawing = null;
      this.timelines.forEach(timeline => timeline.draw());
      this.showTooltip();
    });
  },
};
