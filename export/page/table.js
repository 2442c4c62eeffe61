// SPDX-License-Identifier: MIT
// A sortable table that shows a page of its rows at a time.
//
// A column has a `title` and a `value` to sort by, and is either `text` or has a `format`. Columns
// in which nothing is known are left out.

const PAGE_ROWS = 500;

class Table {
  constructor({columns, items, sortBy, onSelect, decorate}) {
    Object.assign(this, {items, onSelect, decorate, filter: "", first: 0});
    this.columns = columns.filter(column => items.some(item => column.value(item) != null));
    this.column = this.columns.find(column => column.title === sortBy);
    this.descending = !this.column?.rising;
    this.body = element("tbody", {onkeydown: event => this.press(event)});
    this.headers = this.columns.map(column => element("th", {className: column.text ? "text" : ""},
      element("button", {title: column.help ?? "", onclick: () => this.sortBy(column)}, column.title)));
    this.earlier = element("button", {className: "more", onclick: () => this.turn(-1)});
    this.later = element("button", {className: "more", onclick: () => this.turn(1)});
    this.node = element("div", {}, this.earlier,
      element("table", {}, element("thead", {}, element("tr", {}, ...this.headers)), this.body),
      this.later);
    this.arrange();
  }

  sortBy(column) {
    this.descending = column === this.column ? !this.descending : !column.text && !column.rising;
    this.column = column;
    this.arrange();
  }

  setFilter(text) {
    if (text.toLowerCase() === this.filter)
      return;
    this.filter = text.toLowerCase();
    this.arrange();
  }

  arrange() {
    const texts = this.columns.filter(column => column.text), sign = this.descending ? -1 : 1;
    this.sorted = this.items.filter(item => !this.filter
      || texts.some(column => column.value(item)?.toLowerCase().includes(this.filter)));
    if (this.column)
      this.sorted.sort((left, right) => {
        const a = this.column.value(left), b = this.column.value(right);
        return (a == null) - (b == null) || sign * d3.ascending(a, b) || 0;
      });
    this.headers.forEach((header, i) => d3.select(header).attr("aria-sort",
      this.columns[i] === this.column ? this.descending ? "descending" : "ascending" : null));
    this.first = 0;
    this.render();
  }

  turn(pages) {
    this.first += pages * PAGE_ROWS;
    this.render();
    (pages > 0 ? this.body.firstChild : this.body.lastChild).focus();
  }

  cell(column, item) {
    const value = column.value(item), colour = column.colour?.(item);
    if (!column.text)
      return element("td", {}, column.format(value));
    return element("td", {className: "text", title: value ?? ""}, colour ? swatch(colour) : null, value);
  }

  render() {
    const page = this.sorted.slice(this.first, this.first + PAGE_ROWS);
    const later = this.sorted.length - this.first - page.length;
    this.body.replaceChildren(...page.map((item, i) => {
      const row = element("tr", {item, tabIndex: i ? -1 : 0, onclick: () => this.onSelect?.(item)},
                          ...this.columns.map(column => this.cell(column, item)));
      this.decorate?.(row, item);
      return row;
    }));
    Object.assign(this.earlier, {hidden: !this.first, textContent: `${formatCount(this.first)} before`});
    Object.assign(this.later, {hidden: !later, textContent: `${formatCount(later)} more`});
    this.mark();
  }

  mark() {
    const rows = [...this.body.children], chosen = rows.find(row => row.item === this.selection);
    for (const row of rows) {
      d3.select(row).attr("aria-current", row === chosen || null);
      row.tabIndex = row === (chosen ?? rows[0]) ? 0 : -1;
    }
    return chosen;
  }

  select(item) {
    const index = this.sorted.indexOf(item), first = index - index % PAGE_ROWS;
    this.selection = item;
    if (index >= 0 && first !== this.first) {
      this.first = first;
      this.render();
    }
    this.mark()?.scrollIntoView({block: "nearest"});
  }

  press(event) {
    const row = {ArrowUp: event.target.previousSibling, ArrowDown: event.target.nextSibling,
                 Enter: event.target, " ": event.target}[event.key];
    if (!row)
      return;
    event.preventDefault();
    row.focus();
    this.onSelect?.(row.item);
  }
}
