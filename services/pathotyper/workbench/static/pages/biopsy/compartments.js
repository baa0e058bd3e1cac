import { table } from "../../components/table.js";
import { number } from "../../lib/format.js";
import { section } from "./section.js";

export function compartmentSection({ compartments, cells }) {
  if (!compartments) return null;
  const columns = [
    { label: "Tissue", cell: ([name]) => name },
    { label: "mm²", numeric: true, cell: ([, own]) => number(own.area_mm2, 3) },
    cells.total > 0 && { label: "Cells", numeric: true, cell: ([, own]) => number(own.cells) },
  ];
  return section("Compartments", { open: true }, table(columns.filter(Boolean), Object.entries(compartments), { label: "Compartments" }));
}
