// SPDX-License-Identifier: MIT
// What diff found. Each pair has diff's figures for either side, and what to pick out there.

const SIDE_NAMES = ["Old", "New"];

// diff gives a time under one of two keys.
const timeOf = (figures, name) => figures?.[name + "_ns"] ?? figures?.[name + "_cycles"];
// diff takes labels that differ only in their numbers for one.
const labelShape = label => label?.replace(/\d+/g, "#");

function readPair(kind, number, row, picks) {
  const sides = [row.old, row.new], [before, after] = sides.map(side => side?.name);
  const label = (row.new ?? row.old).label;
  return {
    ...row, kind, number, sides, picks,
    name: (label ? label + ": " : "") + (before && after && before !== after ? `${before} → ${after}` : after ?? before),
    extra: (timeOf(row.new, "cost") ?? 0) - (timeOf(row.old, "cost") ?? 0),
    colour: (picks[1] ?? picks[0])?.colour,
  };
}

function shareColours({diff: [{passes, groups}]}) {
  const rows = [...passes, ...groups], names = new Set(rows.map(row => row.old?.name));
  for (const row of rows.filter(row => row.old && row.new && !names.has(row.new.name)))
    oldNames.set(row.new.name, row.old.name);
}

function readComparison({diff: [diff], pairs}, captures) {
  const events = captures.map(capture => new Map(capture.all("event").map(event => [event.number, event])));
  const pickPass = (role, side) => role == null ? null
    : {kind: "role", role: String(role), colour: captures[side].all("pass").find(pass => pass.args.role === String(role))?.colour};
  const pickGroup = (event, side) => {
    const group = event == null ? null : captures[side].groupOfEvent(event);
    return group && {...group, under: labelShape(events[side].get(event)?.label)};
  };
  return {
    ...diff,
    passes: diff.passes.map((row, i) => readPair("pass pair", i, row, pairs.passes[i].map(pickPass))),
    groups: diff.groups.map((row, i) => readPair("shader pair", i, row, pairs.groups[i].map(pickGroup))),
  };
}
