// The read-outs' headlines and tables, as the server words them.

import { typeLabel } from "../../components/palette.js";
import { table } from "../../components/table.js";
import { h } from "../../lib/dom.js";
import { facts, section } from "./section.js";

/** The pathotype heads the panel, and has lists of fragments and aggregates that lead to the slide. */
export function readoutSections(readouts) {
  const others = readouts.filter(({ name }) => name !== "pathotype");
  const heading = others.find(({ headlines }) => headlines.length);
  return [heading && headlineSection(heading), others.flatMap(({ tables }) => tables.map(tableSection))];
}

function headlineSection({ headlines, remarks }) {
  const pairs = headlines.map(({ name, value, note }) => [name, [value, note && [" ", h("small", {}, `(${note})`)]]]);
  return section("Summary", { open: true }, facts(pairs), remarks.map((remark) => h("small", {}, remark)));
}

function tableSection({ title, columns: [first, ...others], rows, note, is_finding }) {
  const columns = [
    { label: first, cell: (row) => (row.colour ? typeLabel(row) : row.name) },
    ...others.map((label, index) => ({ label, numeric: true, cell: (row) => row.values[index] })),
  ];
  return section(title, { open: is_finding }, h("div", { class: "readout" }, table(columns, rows, { label: title })), note && h("small", {}, note));
}
