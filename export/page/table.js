// SPDX-License-Identifier: MIT
// A sortable table of any length, which holds only the rows near those in sight.
//
// A column has a `title` and a `value` to sort by, and is either `text` or has a `format`. Columns
// in which nothing is known are left out. A `fixed` table keeps its order.

const ROW_HEIGHT = 20, SPARE_ROWS = 60, CELL_PADDING = 13, NARROWEST_TEXT = 90;
const ruler = document.createElement("canvas").getContext("2d");

class Table {
  constructor({columns, items, sort, ...handlers}) {
    Object.assign(this, {items, sorted: [], ...handlers});
    this.columns = columns.filter(column => items.some(item => isKnown(column.value(item))));
    this.body = element("tbody", {});
    this.headers = this.columns.map(column => element("th", {className: column.text ? "text" : ""},
      element("button", {title: column.help ?? "", onclick: () => this.sortBy(column), disabled: this.fixed}, column.title)));
    this.table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.body);
    this.node = element("div", {className: "table", tabIndex: 0, onscroll: () => this.render(),
                                onkeydown: event => this.press(event)}, this.table);
    this.arrange(sort);
    new ResizeObserver(() => requestAnimationFrame(() => this.layOut())).observe(this.node);
  }

  sortBy(column) {
    const descending = column === this.column ? !this.descending : !column.text && !column.rising;
    this.arrange((descending ? "-" : "") + column.title);
    this.onSort?.(this.sort);
    this.node.scrollTop = 0;
    this.render();
  }

  // The order is a column's title, with a minus before it for the largest first.
  arrange(sort) {
    Object.assign(this, {sort, descending: sort?.startsWith("-"), sorted: this.items, first: null});
    this.column = this.columns.find(column => column.title === sort?.replace(/^-/, ""));
    if (this.column)
      this.sorted = this.items.map(item => [this.column.value(item), item])
        .sort(([a], [b]) => isKnown(b) - isKnown(a) || (this.descending ? -1 : 1) * d3.ascending(a, b) || 0)
        .map(([, item]) => item);
    this.headers.forEach((header, i) => d3.select(header).attr("aria-sort",
      this.columns[i] === this.column ? this.descending ? "descending" : "ascending" : null));
  }

  text(column, item) {
    const value = column.value(item);
    return column.format ? column.format(value, item) : value ?? "";
  }

  // Widths are set from a sample of the rows, so that scrolling moves no column. Text gives way first.
  layOut() {
    if (!this.node.isConnected)
      return;
    const stride = Math.ceil(this.items.length / 200);
    const sample = [...this.sorted.slice(0, 50), ...this.items.filter((_, i) => i % stride === 0), ...this.items.slice(-1)];
    const measure = (font, texts) => {
      ruler.font = font;
      return Math.ceil(d3.max(texts, text => ruler.measureText(text.replace(/\d/g, "0")).width) ?? 0) + CELL_PADDING;
    };
    const wanted = this.columns.map(column => Math.max(
      measure("600 12px system-ui, sans-serif", [column.title + " ▾"]), (column.colour ? 15 : 0) + 2 + measure(
        column.code ? "11px ui-monospace, monospace" : "12px system-ui, sans-serif",
        sample.map(item => this.text(column, item)))));
    const room = this.node.offsetWidth - 12;
    const capped = cap => wanted.map((width, i) => this.columns[i].text ? Math.min(width, cap, this.columns[i].most ?? cap) : width);
    let cap = room;
    while (cap > NARROWEST_TEXT && d3.sum(capped(cap)) > room)
      cap -= 2;
    const widths = capped(cap), spare = Math.max(0, room - d3.sum(widths));
    this.headers.forEach((header, i) => header.style.width = widths[i] + spare / widths.length + "px");
    this.table.style.width = d3.sum(widths) + spare + "px";
    this.render();
  }

  cell(column, item) {
    const text = this.text(column, item), colour = column.colour?.(item);
    const className = [column.text && "text", column.code && "code", column.tone?.(item)].filter(Boolean).join(" ");
    return element("td", {className, title: column.text ? text : ""}, colour && swatch(colour),
                   ...column.content?.(item) ?? [text]);
  }

  // The margins of the table stand for the rows that it does not hold.
  render(scrollTop = this.node.scrollTop) {
    const count = this.sorted.length, top = Math.floor(scrollTop / ROW_HEIGHT);
    const bottom = Math.min(count, top + Math.ceil(this.node.clientHeight / ROW_HEIGHT));
    if (this.first == null || top < this.first || bottom > this.first + this.body.children.length) {
      const end = Math.min(count, bottom + SPARE_ROWS);
      this.first = clamp(top - SPARE_ROWS, 0, end);
      this.table.style.margin = `${this.first * ROW_HEIGHT}px 0 ${(count - end) * ROW_HEIGHT}px`;
      this.body.replaceChildren(...this.sorted.slice(this.first, end).map(item =>
        element("tr", {item, onclick: event => void (event.target.closest("a") ?? this.onSelect?.(item)),
                       ondblclick: () => this.onOpen?.(item)},
                ...this.columns.map(column => this.cell(column, item)))));
    }
    for (const row of this.body.children) {
      d3.select(row).attr("aria-current", row.item === this.selection || null);
      this.decorate?.(row, row.item);
    }
  }

  // Scrolls as little as shows an item, or else so that it stands in the middle.
  reveal(item, centred) {
    const top = this.sorted.indexOf(item) * ROW_HEIGHT, room = this.node.clientHeight - 2 * ROW_HEIGHT;
    const near = clamp(this.node.scrollTop, top - room, top);
    const scrollTop = top < 0 ? this.node.scrollTop : centred && near !== this.node.scrollTop ? top - room / 2 : near;
    this.render(Math.max(scrollTop, 0));
    this.node.scrollTop = scrollTop;
  }

  select(item, reveal, centred) {
    this.selection = item;
    if (reveal)
      this.reveal(item, centred);
    else
      this.render();
  }

  press(event) {
    const here = this.sorted.indexOf(this.selection), page = Math.floor(this.node.clientHeight / ROW_HEIGHT) - 2;
    const index = {ArrowUp: here - 1, ArrowDown: here + 1, PageUp: here - page, PageDown: here + page,
                   Home: 0, End: Infinity}[event.key];
    if (event.key === "Enter" && event.target === this.node && here >= 0)
      this.onOpen?.(this.selection);
    if (index == null || this.sorted.length === 0)
      return;
    event.preventDefault();
    const item = this.sorted[clamp(index, 0, this.sorted.length - 1)];
    this.node.focus();
    this.select(item, true);
    this.onSelect?.(item);
  }

  // All its rows, with tabs between the cells.
  toText() {
    return [this.columns.map(column => column.title), ...this.sorted.map(item => this.columns.map(column =>
      column.text ? spreadsheetText(this.text(column, item)) : this.text(column, item)))]
      .map(cells => cells.join("\t") + "\n").join("");
  }
}
