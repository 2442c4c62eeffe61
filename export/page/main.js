// SPDX-License-Identifier: MIT
// Connects the controls and the keys, and opens the page.

const openMenus = () => [...document.querySelectorAll(".menu[open]")];

function clearOne(timeline) {
  if (timeline.selection || app.pair)
    app.select(timeline, null);
  else if (timeline.pin != null)
    app.setPin(timeline, null);
  else
    app.mark(timeline, 0, 0);
}

// Arrows are left to whatever else has the focus.
function keyActions() {
  const timeline = app.active, {selection, stretch, capture} = timeline;
  const hovered = app.timelines.find(other => other.pointerTime() != null) ?? timeline;
  const here = timeline.pointerTime(), middle = Math.round((timeline.from + timeline.to) / 2);
  const moment = end => selection?.[end] ?? timeline.pin ?? here ?? middle;
  const zoom = factor => () => hovered.zoomBy(factor), pan = part => () => timeline.panBy(part * timeline.width);
  const focused = app.timelines.find(other => other.plot === document.activeElement);
  return {
    w: zoom(1.5), "+": zoom(1.5), "=": zoom(1.5), s: zoom(1 / 1.5), "-": zoom(1 / 1.5), a: pan(-1 / 8), d: pan(1 / 8),
    f: () => timeline.fit(), 0: () => app.showAll(), escape: () => clearOne(timeline), "/": () => $("filter").select(),
    ",": () => app.stepFrame(timeline, -1), ".": () => app.stepFrame(timeline, 1),
    m: () => app.mark(timeline, selection?.start ?? timeline.from, selection?.end ?? timeline.to),
    "[": () => app.mark(timeline, moment("start"), stretch?.to > moment("start") ? stretch.to : capture.end),
    "]": () => app.mark(timeline, stretch?.from < moment("end") ? stretch.from : capture.start, moment("end")),
    p: () => app.setPin(hovered, hovered.pointerTime() ?? (hovered.pin == null ? selection?.start ?? middle : null)),
    ...focused && {arrowleft: () => focused.step(-1, 0), arrowright: () => focused.step(1, 0),
                   arrowup: () => focused.step(0, -1), arrowdown: () => focused.step(0, 1)},
  };
}

// Some keyboards need AltGr, which comes as Ctrl and Alt, for the brackets.
function pressKey(event) {
  const [menu] = openMenus();
  if (event.key === "Escape" && menu) {
    menu.open = false;
    menu.firstChild.focus();
    return;
  }
  const modified = (event.ctrlKey || event.altKey || event.metaKey) && !event.getModifierState("AltGraph");
  const action = !modified && !event.target.matches?.("input:not([type=checkbox])") && keyActions()[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
}

// An end that is left empty is the capture's.
function markTyped(event) {
  const {clock, start, end} = app.active.capture;
  const [from, to] = [[$("from"), start], [$("to"), end]].map(([input, otherwise]) => {
    const time = input.value.trim() ? clock.parse(input.value) : otherwise;
    input.setCustomValidity(Number.isNaN(time) ? `Give a time such as ${clock.exact(end)}.` : "");
    return time;
  });
  event.preventDefault();
  if (Math.max(from, start) >= Math.min(to, end))
    $("to").setCustomValidity(`A stretch ends after it begins, between ${clock.exact(start)} and ${clock.exact(end)}.`);
  if (!$("marks").reportValidity())
    return;
  app.mark(app.active, from, to);
  if (from < app.active.from || to > app.active.to)
    app.active.showSpan(app.active.stretch.from, app.active.stretch.to, 0.04);
}

function connectDivider() {
  const resize = height => Object.assign($("timelines").style,
    {flex: "none", height: clamp(height, 90, innerHeight - $("timelines").offsetTop - Math.max(200, 0.34 * innerHeight) - 15) + "px"});
  $("divider").onpointerdown = event => $("divider").setPointerCapture(event.pointerId);
  $("divider").onpointermove = event => {
    if ($("divider").hasPointerCapture(event.pointerId))
      resize(event.pageY - $("timelines").offsetTop - 3);
  };
  $("divider").onkeydown = ({key}) => {
    if (key === "ArrowUp" || key === "ArrowDown")
      resize($("timelines").offsetHeight + (key === "ArrowUp" ? -40 : 40));
  };
}

function connectPicker() {
  const counters = new Map(app.timelines.flatMap(({capture}) => capture.counters).map(series => [series.name, series]));
  $("picker").hidden = counters.size === 0;
  $("picker").lastChild.append(...[...counters].map(([name, series]) => element("label", {title: series.description},
    element("input", {type: "checkbox", name}), name + (series.unmoved ? " (stayed 0)" : ""))));
  $("picker").onchange = () => {
    app.setCounters([...$("picker").querySelectorAll(":checked")].map(box => box.name));
    app.update();
  };
}

function connectTheme() {
  const root = document.documentElement.classList, dark = matchMedia("(prefers-color-scheme: dark)");
  const setDark = on => {
    root.toggle("dark", on);
    app.redraw();
  };
  $("theme").onclick = () => setDark(!root.contains("dark"));
  dark.onchange = () => setDark(dark.matches);
  setDark(dark.matches);
}

function connectControls() {
  const copies = {"copy-link": currentLink, "copy-table": () => app.table.toText(), "copy-details": paneText};
  for (const [id, text] of Object.entries(copies))
    $(id).onclick = () => copyText($(id), text());
  $("zoom-in").onclick = () => app.active.zoomBy(2);
  $("zoom-out").onclick = () => app.active.zoomBy(0.5);
  $("zoom-all").onclick = () => app.showAll();
  $("zoom-fit").onclick = () => app.active.fit();
  $("unmark").onclick = () => app.mark(app.active, 0, 0);
  Object.assign($("marks"), {noValidate: true, onsubmit: markTyped});
  $("filter").oninput = () => app.set({filter: $("filter").value});
  document.onkeydown = pressKey;

  for (const type of ["pointerdown", "focusin"])
    addEventListener(type, ({target}) => openMenus().forEach(menu => menu.open = menu.contains(target)), true);
  for (const type of ["pointermove", "pointerup", "pointerleave"])
    $("timelines").addEventListener(type, event => {
      app.pointer = type === "pointerleave" ? null : event;
      app.redraw();
    });
  addEventListener("resize", () => app.redraw());
}

// On the hitch or a typical frame, and of two captures on the pair that changed most. Where a
// profiler traced a few dispatches far apart, each would be a hairline, so the longest is shown.
function openUnasked() {
  const frames = app.timelines.map(({capture}) => capture.firstSpan()), {capture} = app.active;
  const longest = app.timelines.map(({capture}) => {
    const events = capture.all("event");
    return events[d3.scan(events, (a, b) => b.duration - a.duration)];
  });
  const sparse = d3.sum(capture.groups, group => group.cost) < 0.05 * (capture.end - capture.start);
  app.showAll();
  if (frames.every(Boolean))
    app.showStretches(app.timelines, frames);
  else if (sparse && longest.every(event => event?.duration > 0))
    app.showSpans(longest);
  // Beside its neighbours, a hitch looks like one.
  if (capture.data.frames.hitchSpan && !app.comparison)
    app.active.showSpan(frames[0].start, frames[0].end, 0.3);

  if (app.comparison) {
    app.setPair([...app.comparison.groups].sort((a, b) => Math.abs(b.extra) - Math.abs(a.extra))[0]);
    Object.assign(app, {tab: "Shaders", pane: app.pair ? "Selection" : "Stretch"});
  } else if (capture.groups.length === 1 && capture.data.listings[0]?.waves > 0) {
    app.tab = "Instructions";
  }
}

function openView() {
  if (!restoreLink())
    openUnasked();
  app.contents = null;
  app.update({reveal: true});
}

function start() {
  const data = JSON.parse($("data").textContent);
  if (data.old)
    shareColours(data);
  const captures = [data.old, data].filter(Boolean).map(one => new Capture(one));
  app.comparison = data.old && readComparison(data, captures);
  app.timelines = captures.map((capture, side) => new Timeline(capture, data.old && SIDE_NAMES[side], captures));
  app.active = app.timelines.at(-1);
  $("timelines").classList.toggle("compared", Boolean(data.old));
  $("timelines").append(...app.timelines.map(timeline => timeline.node));

  showHeader();
  connectPicker();
  connectDivider();
  connectControls();
  connectTheme();
  app.setCounters(app.usualCounters());
  addEventListener("hashchange", openView);
  openView();
}

start();
