// SPDX-License-Identifier: MIT
// Numbers as a report writes them, and elements. What comes from a capture enters the page only as
// text nodes.

const $ = id => document.getElementById(id);

addEventListener("error", ({message}) =>
  Object.assign($("failure"), {hidden: false, textContent: `This page has failed: ${message}`}));

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(child => child || child === 0));
  return node;
}

const note = (...children) => element("p", {className: "note"}, ...children);

function link(text, action, title = "") {
  return element("a", {href: "#", title, draggable: false, onclick(event) {
    event.preventDefault();
    action();
  }}, text);
}

function swatch(colour) {
  const node = element("span", {className: "swatch"});
  node.style.background = colour;
  return node;
}

function groupBy(items, key) {
  const groups = new Map();
  for (const item of items)
    (groups.get(key(item)) ?? groups.set(key(item), []).get(key(item))).push(item);
  return groups;
}

const sameParts = (parts, others) => parts.length === others?.length && parts.every((part, i) => part === others[i]);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const isKnown = value => value != null && !Number.isNaN(value);
const unknownOr = format => value => isKnown(value) ? format(value) : "–";

// As printf() does it: an exact half goes to the even digit.
function fixed(value, decimals) {
  const [, even] = value.toFixed(decimals + 30).match(/^(.*[02468])\.?50{29}$/) ?? [];
  return even ?? value.toFixed(decimals);
}

const threeDigits = value => String(Number(fixed(value, value >= 100 ? 0 : value >= 10 ? 1 : value >= 1 ? 2 : 3)));
const formatCount = unknownOr(d3.format(",.0f"));
const formatPercent = unknownOr(value => value > 0 && value < 0.05 ? "<0.1%" : fixed(value, 1) + "%");
const formatShare = unknownOr(share => formatPercent(100 * share));
const formatChange = unknownOr(share => (share <= -0.0005 ? "-" : "+") + fixed(Math.abs(100 * share), 1) + "%");
const formatAmount = unknownOr(value => value < 1000 ? threeDigits(value) : d3.format(".3~s")(value));
const formatLarge = value => value < 1e5 ? formatCount(value) : formatAmount(value);
const counted = (count, one, many = one + "s") => `${formatCount(count)} ${count === 1 ? one : many}`;

const SIZE_UNITS = [[2 ** 30, "GiB"], [2 ** 20, "MiB"], [2 ** 10, "KiB"], [1, "B"]];
const TIME_UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "us"], [1, "ns"]];
const unitFor = (units, value) => units.find(([size]) => Math.abs(value) >= size) ?? units.at(-1);

function formatQuantity(units, value) {
  const [size, unit] = unitFor(units, Math.round(value));
  return `${value <= -0.5 ? "-" : ""}${threeDigits(Math.abs(Math.round(value)) / size)} ${unit}`;
}

const formatBytes = unknownOr(value => formatQuantity(SIZE_UNITS, value));

// A capture's times, which are nanoseconds or else cycles.
class Clock {
  constructor({cycles, duration, start, end}) {
    this.cycles = cycles;
    [this.size, this.unit] = cycles ? [1, "cycles"] : duration < 1e6 ? [1e3, "us"] : [1e6, "ms"];
    this.step = Math.min(this.size / (this.unit === "us" ? 100 : 1000), (end - start) / 1000);
  }

  duration = unknownOr(time => this.cycles ? `${Math.round(time)} cycles` : formatQuantity(TIME_UNITS, time));
  change = unknownOr(time => (time >= 0.5 ? "+" : "") + this.duration(time));

  // In one unit for the whole capture, and exact to `step`.
  moment = (time, step = this.step) => {
    const decimals = Math.max(0, Math.ceil(Math.log10(this.size / Math.max(step, 1)) - 1e-9));
    return `${this.cycles ? formatCount(time) : fixed(time / this.size, decimals)} ${this.unit}`;
  };

  // With every digit that it has, as --from takes it.
  exact = time => `${Number((time / this.size).toFixed(6))} ${this.unit}`;

  // NaN for anything else. A bare number is in the unit of the axis.
  parse(text) {
    const [, number, unit] = text.trim().toLowerCase().replace("µ", "u").match(/^(\d*\.?\d+)\s*([a-z]*)$/) ?? [];
    const [size] = (this.cycles ? [[1, "cycles"]] : TIME_UNITS).find(([, name]) => name === (unit || this.unit)) ?? [];
    return Math.round(number * size);
  }

  figure(unit, value) {
    const formats = {count: formatCount, bytes: formatBytes, duration: this.duration, moment: this.moment,
                     percent: formatPercent, ratio: formatShare, size: size => size.join(" × ")};
    return (formats[unit] ?? String)(value);
  }

  // A point of a chart, where totals have become amounts for each unit of time.
  level(series, value) {
    if (series.kind === "occupancy")
      return formatAmount(value);
    if (series.kind === "ratio" || !isKnown(value))
      return formatCounter(series, value);
    if (this.cycles)
      return formatAmount(value) + " /cycle";
    return series.unit === "bytes" ? formatBytes(value * 1e9) + "/s" : formatAmount(value * 1e3) + " /us";
  }
}

// A counter's total or quotient.
function formatCounter(series, value) {
  return ({percent: formatPercent, bytes: formatBytes}[series.unit]
    ?? (series.kind === "ratio" ? unknownOr(ratio => String(Number(ratio.toPrecision(4)))) : formatCount))(value);
}

// A template's instance can have a name of hundreds of letters.
const brief = (name, most = 60) => name.length > most ? [...name].slice(0, most - 1).join("") + "…" : name;

const shellWord = word => /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

// For a spreadsheet, which would take a name that begins so for a formula.
const spreadsheetText = text => /^[=+\-@"]/.test(text) ? "'" + text : text;

// The clipboard's newer interface is missing on a page that is served without TLS.
function copyText(button, text) {
  document.addEventListener("copy", event => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
  }, {once: true});
  document.execCommand("copy");
  button.animate({background: ["var(--chosen)", "transparent"]}, 800);
}
