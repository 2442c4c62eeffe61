// SPDX-License-Identifier: MIT
// Numbers as text, and elements. What comes from a capture enters the page only as text nodes.

const data = JSON.parse(document.getElementById("data").textContent);
const $ = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(child => child != null));
  return node;
}

function swatch(colour) {
  const node = element("span", {className: "swatch"});
  node.style.background = colour;
  return node;
}

const unknownOr = format => value => value == null || Number.isNaN(value) ? "–" : format(value);
const threeDigits = value => String(Number(value.toPrecision(3)));
const formatCount = unknownOr(d3.format(","));
const formatPercent = unknownOr(value =>
  value > 0 && value < 0.05 ? "<0.1%" : value.toFixed(1) + "%");
const formatShare = unknownOr(share => formatPercent(100 * share));
const formatAmount = unknownOr(value => value < 1000 ? threeDigits(value) : d3.format(".3~s")(value));
const formatLarge = value => value < 1e5 ? formatCount(value) : formatAmount(value);
const formatBytes = unknownOr(value => {
  const power = Math.max(0, Math.min(3, Math.floor(Math.log2(value) / 10)));
  return threeDigits(value / 1024 ** power) + " " + ["B", "KiB", "MiB", "GiB"][power];
});

function timeUnit(time) {
  const units = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];
  return data.cycles ? [1, "cycles"] : units.find(([size]) => Math.abs(time) >= size) ?? units[3];
}

const formatDuration = unknownOr(time => {
  const [size, unit] = timeUnit(time);
  return (size === 1 ? formatCount(Math.round(time)) : threeDigits(time / size)) + " " + unit;
});

// In one unit for the whole trace, and exact to `step`.
function formatMoment(time, step = Math.max(1, (data.end - data.start) / 1e6)) {
  const [size, unit] = timeUnit(data.end);
  const decimals = Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9));
  return d3.format(`,.${decimals}f`)(time / size) + " " + unit;
}

function formatFigure(unit, value) {
  const formats = {count: formatCount, bytes: formatBytes, duration: formatDuration, moment: formatMoment,
                   percent: formatPercent, ratio: formatShare, size: size => size.join(" × ")};
  return (formats[unit] ?? String)(value);
}

// A counter's total or quotient.
function formatCounter(series, value) {
  const format = {percent: formatPercent, bytes: formatBytes}[series.unit] ?? formatAmount;
  return format(value);
}

// A point of its chart, where totals have become amounts per nanosecond.
function formatLevel(series, value) {
  if (series.kind !== "total" || Number.isNaN(value))
    return formatCounter(series, value);
  if (series.unit === "bytes" && !data.cycles)
    return d3.format(".3~s")(Math.round(value * 1e9)).replace(/([a-zA-Z]?)$/, " $1B/s");
  return data.cycles ? formatAmount(value) + " /cycle" : formatAmount(value * 1e3) + " /µs";
}
