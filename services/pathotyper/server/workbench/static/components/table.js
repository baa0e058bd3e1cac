import { h } from "../lib/dom.js";

/** Each column is `{label, cell: (row) => content, numeric}`. `empty` stands in for a table of no rows. */
export function table(columns, rows, { label, empty = "Nothing yet." } = {}) {
  if (!rows.length) return h("p", { class: "empty" }, empty);
  const cells = (tag, content) => columns.map((column) => h(tag, { class: column.numeric && "numeric" }, content(column)));
  return h(
    "table",
    { "aria-label": label },
    h("thead", {}, h("tr", {}, cells("th", (column) => column.label))),
    h("tbody", {}, rows.map((row) => h("tr", {}, cells("td", (column) => column.cell(row))))),
  );
}
