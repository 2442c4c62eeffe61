// SPDX-License-Identifier: MIT
// A shader's instructions beside their source, with each wait linked to what it waits for.

const formatAddress = d3.format("04x");

const CONTEXT_LINES = 4;
const inTwos = values => d3.range(0, values.length, 2).map(i => values.slice(i, i + 2));
const narrowIndent = text => text?.replace(/^ +/, spaces => " ".repeat(Math.ceil(spaces.length / 4)));
const placeOf = source => source && `${source.file.name}:${source.number}`;

// An instruction's `places` are its line of source and those that it was inlined at. It counts
// toward each of them. The kernel's own file comes first.
function readListing(listing, sourceFiles) {
  const files = new Map();
  const fileOf = index => {
    const file = sourceFiles.find(file => file.index === index);
    return files.set(index, {...file, name: file.path.replace(/.*\//, ""), texts: new Map(file.lines), rows: new Map()}).get(index);
  };
  const rowOf = (file, number) => file.rows.get(number)
    ?? file.rows.set(number, {file, number, text: file.texts.get(number), latency: 0, exposed: 0}).get(number);

  const lines = listing.lines.map(([address, text, hits, latency, stall, exposed, waits, places]) => ({
    address, text, hits, latency, stall, exposed, waits: inTwos(waits),
    places: inTwos(places).reverse().map(([index, number]) => rowOf(files.get(index) ?? fileOf(index), number)).reverse(),
  }));
  const byAddress = new Map(lines.map(line => [line.address, line]));
  for (const line of lines) {
    line.waits = line.waits.map(([address, stall]) => ({load: byAddress.get(address), stall})).filter(wait => wait.load);
    line.source = line.places.find(row => row.text != null) ?? line.places[0];
    for (const row of new Set(line.places)) {
      row.latency += line.latency;
      row.exposed += line.exposed;
    }
  }
  for (const file of files.values())
    for (const number of [...file.rows.keys()])
      d3.range(number - CONTEXT_LINES, number + CONTEXT_LINES + 1).filter(near => file.texts.has(near))
        .forEach(near => rowOf(file, near));
  return {
    lines, files: [...files.values()], total: d3.sum(lines, line => line.exposed),
    source: [...files.values()].flatMap(file =>
      [{file, heading: file.name}, ...[...file.rows.values()].sort((a, b) => a.number - b.number)]),
  };
}

// Rows are redder the more time they cost.
function heat(rows) {
  const worst = d3.max(rows, row => row.exposed);
  return (node, row) => node.style.background =
    row.exposed > worst / 200 ? `rgba(var(--heat), ${0.5 * Math.sqrt(row.exposed / worst)})` : "";
}

// Two of them side by side have no room for source, and only their shares can be compared.
class Listing {
  constructor(listing, sourceFiles, {filter, sort, alone, onSelect, onSort}) {
    const {lines, source, total} = listing.read ??= readListing(listing, sourceFiles);
    const beside = alone && source.some(row => row.text != null);
    const cost = (title, help, value, format = formatLarge) => ({
      title, help, value: row => row.hits || row.latency ? value(row) : null,
      format: figure => isKnown(figure) ? format(figure) : "",
    });
    const share = help => cost("Share", "Of the shader's latency that no other work hid" + help,
                               row => 100 * row.exposed / total, formatPercent);
    const choose = line => {
      this.select(line, true);
      onSelect(line);
    };
    const waitLink = (line, {load, stall}) => link(formatAddress(load.address), () => choose(load),
      [load.text, placeOf(load.source), line.stall > 0 && `${formatShare(stall / line.stall)} of the stall`].filter(Boolean).join("\n"));
    const columns = [
      {title: "PC", code: true, rising: true, value: line => line.address, format: formatAddress},
      textColumn("Instruction", line => line.text, {code: true}),
      textColumn("Waits for", line => line.waits.map(({load}) => formatAddress(load.address)).join(" ") || null,
                 {code: true, most: alone && !beside ? 150 : 82, content: line => line.waits.map(wait => waitLink(line, wait))}),
      alone && cost("Hits", "Executions on the traced units", line => line.hits),
      alone && !beside && cost("Latency", "Cycles from ready to issued, over all hits", line => line.latency),
      alone && cost("Stall", "The cycles of the latency in which the wave waited", line => line.stall),
      alone && !beside && cost("Exposed", "The cycles of the latency that no other work hid", line => line.exposed),
      share(""),
      !beside && textColumn("Line", line => placeOf(line.source)),
    ].filter(Boolean);
    const decorate = shade => (node, row) => {
      shade(node, row);
      node.classList.toggle("unreached", total > 0 && !row.hits && !row.latency);
      node.classList.toggle("related", this.related.has(row));
    };

    Object.assign(this, {lines, related: new Set()});
    this.table = new Table({
      columns, sort: sort ?? "PC", onSelect: choose, onSort, decorate: decorate(heat(lines)),
      items: matching({all: lines, columns, words: line => [formatAddress(line.address), ...line.places.map(placeOf)]}, filter),
    });
    this.table.node.classList.add("instructions");
    this.sourceTable = beside && new Table({
      items: source, fixed: true, decorate: decorate(heat(source)), onSelect: row => this.selectSource(row),
      columns: [
        {title: "Line", rising: true, code: true, value: row => row.number, format: number => String(number ?? "")},
        textColumn("Source", row => row.heading ?? narrowIndent(row.text), {code: true, tone: row => row.heading && "file",
          content: row => row.heading && [element("span", {title: row.file.path}, row.heading)]}),
        share(", with what is inlined there")],
    });
    this.tables = [this.sourceTable, this.table].filter(Boolean);
  }

  // Picks out an instruction's lines of source, and what it waits for with their lines.
  select(line, reveal) {
    this.related = new Set([...line?.places ?? [], ...line?.waits.flatMap(({load}) => [load, load.source]) ?? []]);
    this.table.select(line, reveal, true);
    if (this.sourceTable)
      this.sourceTable.select(line?.source, reveal, true);
  }

  // Picks out a line's instructions, and shows the costliest of them.
  selectSource(row) {
    const own = this.lines.filter(line => line.places.includes(row));
    this.related = new Set(own);
    this.sourceTable.select(row);
    this.table.select(null);
    this.table.reveal(own[d3.scan(own, (a, b) => b.exposed - a.exposed)], true);
  }

  costliest() {
    const line = this.lines[d3.scan(this.lines, (a, b) => b.exposed - a.exposed)];
    return line?.exposed > 0 ? line : null;
  }
}

// Whose figures a listing has, and what it lacks.
function listingCaption(capture, shader, event) {
  const {listingNotes, profiledShare} = capture.data, listing = capture.listings.get(sameCode(shader));
  const name = brief(shader.name);
  if (!listing)
    return [shader.shader_id ? `This page has no listing of ${name}; try sqttctl isa --shader ${shader.shader_id}.`
      : `The capture does not hold the code of ${name}. Without it, sqttctl isa sums instructions by class.`, ...listingNotes].join(" ");

  const events = capture.all("event").filter(other =>
    other.group && other.shaders.some(stage => sameCode(stage) === sameCode(shader)));
  const whole = profiledShare === 1 && capture.merged.every(bar => bar.of !== "event");
  const waves = counted(listing.waves, "traced wave");
  return [
    listing.waves === 0 ? `${name} has no figures` + (listingNotes.length > 0 ? "." : ", since no wave of it ran on a traced unit.")
    : whole && events.length === 1 ? `The figures are those of event ${events[0].number}, the only one of ${name}: ${waves}.`
    : `The figures are the shader's: ${waves} of ${name} in ${whole ? `all its ${counted(events.length, "event")}` : "many events"}`
      + (event ? `, not in event ${event.number} alone.` : ", whatever the stretch."),
    listing.lines.length < listing.length && `${formatCount(listing.lines.length)} of ${formatCount(listing.length)} `
      + "instructions fit on this page; sqttctl isa has them all.",
    profiledShare < 1 && `They cover the first ${Math.round(100 * profiledShare)}% of the trace; sqttctl isa covers all.`,
    ...(listing.read?.files ?? []).filter(file => file.withheld).map(file =>
      `The text of ${file.name} is left out, since it is not named like source code.`),
    ...listingNotes,
  ].filter(Boolean).join(" ");
}
