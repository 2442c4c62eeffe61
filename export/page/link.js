// SPDX-License-Identifier: MIT
// The view as the fragment of the page's address. What a fragment gets wrong is passed over.

// Browsers refuse an address that changes too often.
const LINK_DELAY_MS = 120;
let linkTimer;

const keyOf = item => item && `${item.kind}:${item.number}`;
const prefixOf = timeline => timeline.name === SIDE_NAMES[0] ? "old-" : "";

function currentLink() {
  const own = app.timelines.flatMap(timeline => Object.entries({
    view: [timeline.from, timeline.to].map(time => Number(time.toFixed(2))).join("_"),
    stretch: timeline.stretch && `${timeline.stretch.from}_${timeline.stretch.to}`,
    pin: timeline.pin, select: app.pair ? null : keyOf(timeline.selection),
  }).map(([key, value]) => [prefixOf(timeline) + key, value]));
  const counters = JSON.stringify([...app.counters].sort());
  const entries = [...own, ...Object.entries({
    side: app.active.name, pair: keyOf(app.pair), stage: app.stage || null, pc: app.address,
    tab: app.tab, sort: app.sorts.get(app.tab), filter: app.filter || null, pane: app.pane,
    counters: counters === JSON.stringify(app.usualCounters().sort()) ? null : counters,
  })].filter(([, value]) => value != null);
  return `${location.href.split("#")[0]}#${String(new URLSearchParams(entries)).replaceAll("%3A", ":")}`;
}

function saveLink() {
  linkTimer ??= setTimeout(() => {
    linkTimer = null;
    history.replaceState(null, "", currentLink());
  }, LINK_DELAY_MS);
}

// Gives false if the fragment holds no view.
function restoreLink() {
  const saved = new URLSearchParams(location.hash.slice(1));
  const numbers = (key, count) => {
    const values = saved.get(key)?.split("_").map(Number);
    return values?.length === count && values.every(Number.isFinite) ? values : null;
  };
  if (!saved.has("view") && !saved.has("stretch") && !saved.has("select"))
    return false;

  for (const timeline of app.timelines) {
    const prefix = prefixOf(timeline), [kind, number] = saved.get(prefix + "select")?.split(":") ?? [];
    const view = numbers(prefix + "view", 2);
    [timeline.from, timeline.to] = view?.[0] < view?.[1] ? view : [timeline.capture.start, timeline.capture.end];
    timeline.mark(...numbers(prefix + "stretch", 2) ?? [0, 0]);
    timeline.pin = numbers(prefix + "pin", 1)?.[0];
    timeline.selection = timeline.capture.find(kind, Number(number));
  }
  app.active = app.timelines.find(timeline => timeline.name === saved.get("side")) ?? app.timelines.at(-1);
  app.active.show(app.active.from, app.active.to);
  app.setPair([...app.comparison?.passes ?? [], ...app.comparison?.groups ?? []].find(pair => keyOf(pair) === saved.get("pair")));
  try {
    app.setCounters(JSON.parse(saved.get("counters")) ?? app.usualCounters());
  } catch {
    app.setCounters(app.usualCounters());
  }
  Object.assign(app, {tab: saved.get("tab"), filter: saved.get("filter") ?? "", pane: saved.get("pane"),
                      stage: numbers("stage", 1)?.[0] ?? 0, address: numbers("pc", 1)?.[0]});
  app.sorts = new Map([[app.tab, saved.get("sort") ?? undefined]]);
  return true;
}
