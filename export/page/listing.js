// SPDX-License-Identifier: MIT
// A shader's instructions beside their source, with each wait linked to what it waits for.

const formatAddress = d3.format("04x");

function readListing(listing) {
  const source = (listing.source ?? []).map(([file, line, text, latency, stall]) =>
    ({file: listing.files[file], line, text, latency, stall}));
  const lines = listing.lines.map(([address, text, hits, latency, stall, place, waits = []]) =>
    ({address, text, hits, latency, stall, source: source[place], waits}));
  const byAddress = new Map(lines.map(line => [line.address, line]));
  for (const line of lines)
    line.waits = line.waits.map(([address, stall]) => ({load: byAddress.get(address), stall})).filter(wait => wait.load);
  return {lines, source, total: d3.sum(lines, line => line.latency)};
}

const placeOf = source => source && `${source.file.replace(/.*\//, "")}:${source.line}`;

// Rows are redder the longer waves stalled on them.
function heat(rows) {
  const worst = d3.max(rows, row => row.stall);
  return (node, row) => node.style.background =
    row.stall > 0 ? `rgba(var(--heat), ${0.5 * Math.sqrt(row.stall / worst)})` : "";
}

class Listing {
  constructor(listing, {filter, sort, withSource, onSelect, onSort}) {
    const {lines, source, total} = listing.read ??= readListing(listing);
    const cost = (title, help, value, format = formatLarge) => ({
      title, help, value: row => row.hits || row.latency ? value(row) : null,
      format: figure => figure == null ? "" : format(figure),
    });
    const share = cost("Share", "Of the shader's latency", row => 100 * row.latency / total, formatPercent);
    const choose = line => {
      this.select(line, true);
      onSelect(line);
    };
    const waitsFor = textColumn("Waits for", line => line.waits.map(({load}) => formatAddress(load.address)).join("  ") || null, {
      code: true, content: line => line.waits.map(({load, stall}) => link(formatAddress(load.address), () => choose(load),
        [load.text, placeOf(load.source), line.stall > 0 && `${formatShare(stall / line.stall)} of the stall`].filter(Boolean).join("\n")))});
    const lineColumn = textColumn("Line", line => placeOf(line.source));
    const columns = [
      {title: "PC", code: true, rising: true, value: line => line.address, format: formatAddress},
      textColumn("Instruction", line => line.text, {code: true}), waitsFor,
      cost("Hits", "Executions on the traced units", line => line.hits),
      cost("Latency", "Cycles from ready to issued, over all hits", line => line.latency),
      cost("Stall", "The cycles of the latency in which the wave waited", line => line.stall), share];
    const shade = heat(lines), beside = withSource && source.length > 0;

    this.lines = lines;
    this.table = new Table({
      columns: beside ? columns : [...columns, lineColumn], sort: sort ?? "PC", onSelect: choose, onSort,
      items: matching({all: lines, columns: [...columns, lineColumn], words: line => [formatAddress(line.address)]}, filter),
      decorate: (row, line) => {
        shade(row, line);
        row.classList.toggle("unreached", total > 0 && !line.hits && !line.latency);
        row.classList.toggle("related", Boolean(this.related?.has(line)));
      },
    });
    this.table.node.classList.add("instructions");
    this.sourceTable = beside && new Table({
      items: source, decorate: heat(source), onSelect: row => this.selectSource(row),
      columns: [
        {title: "Line", rising: true, value: row => row.line,
         format: (line, row) => listing.files.length > 1 ? placeOf(row) : String(line)},
        textColumn(listing.files.length > 1 ? "Source" : listing.files[0].replace(/.*\//, ""), row => row.text,
                   {code: true, help: listing.files.join("\n")}),
        share],
    });
    this.tables = [this.sourceTable, this.table].filter(Boolean);
  }

  // Picks out an instruction's line of source and what it waits for.
  select(line, reveal) {
    this.related = new Set(line?.waits.map(wait => wait.load));
    this.table.select(line, reveal, true);
    if (this.sourceTable)
      this.sourceTable.select(line?.source, reveal, true);
  }

  // Picks out a line's instructions, and shows the costliest of them.
  selectSource(row) {
    const own = this.lines.filter(line => line.source === row);
    this.related = new Set(own);
    this.sourceTable.select(row);
    this.table.select(null);
    this.table.reveal(own[d3.scan(own, (a, b) => b.latency - a.latency)], true);
  }

  costliest() {
    const line = this.lines[d3.scan(this.lines, (a, b) => b.latency - a.latency)];
    return line?.latency > 0 ? line : null;
  }
}

// Whose figures a listing has, and what it lacks.
function listingCaption(capture, shader, event) {
  const {listingNotes, profiledShare} = capture.data, listing = capture.listings.get(sameCode(shader));
  if (!listing)
    return [shader.shader_id ? `This page has no listing of ${shader.name}; try sqttctl isa.`
                             : `The capture does not hold the code of ${shader.name}.`, ...listingNotes].join(" ");

  const events = capture.all("event").filter(other =>
    other.group && other.shaders.some(stage => sameCode(stage) === sameCode(shader)));
  const whole = profiledShare === 1 && capture.merged.every(bar => bar.of !== "event");
  const waves = counted(listing.waves, "traced wave");
  return [
    listing.waves === 0 ? `${shader.name} has no figures` + (listingNotes.length > 0 ? "." : ", since no wave of it ran on a traced unit.")
    : whole && events.length === 1 ? `The figures are those of event ${events[0].number}, the only one of ${shader.name}: ${waves}.`
    : `The figures are the shader's: ${waves} of ${shader.name} in ${whole ? `all its ${counted(events.length, "event")}` : "many events"}`
      + (event ? `, not in event ${event.number} alone.` : ", whatever the stretch."),
    listing.lines.length < listing.length && `${formatCount(listing.lines.length)} of ${formatCount(listing.length)} `
      + "instructions fit on this page; sqttctl isa has them all.",
    profiledShare < 1 && `They cover the first ${Math.round(100 * profiledShare)}% of the trace; sqttctl isa covers all.`,
    ...listing.notes ?? [], ...listingNotes,
  ].filter(Boolean).join(" ");
}
