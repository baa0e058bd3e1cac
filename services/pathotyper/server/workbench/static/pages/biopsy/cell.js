// The cell that was picked.

import { closeup } from "../../components/closeup.js";
import { typeLabel } from "../../components/palette.js";
import { get, succession } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { number, percent } from "../../lib/format.js";
import { setQuery } from "../../lib/router.js";
import { facts, section } from "./section.js";

const NAMES = { cell_id: "Id", area_um2: "Area, µm²", perimeter_um: "Perimeter, µm", tissue: "Tissue", fragment: "Fragment" };

const label = (name) => NAMES[name] ?? name.replace(/^mean_/, "Mean ").replace(/^distance_to_(.*)_um$/, "To $1, µm");

export function cellCard(viewer, signal) {
  const hint = h("small", {}, "Zoom in to the outlines, and click a cell.");
  const body = h("div", { class: "stack cell", "aria-live": "polite" }, hint);
  const nextCell = succession(signal);

  async function show(id) {
    const signal = nextCell();
    setQuery({ cell: id });
    const cell = id === undefined ? null : await get(`${viewer.path}/cells/${Number(id)}`, { signal });
    viewer.cells.mark(cell);
    fill(body, cell ? describe(cell, viewer) : hint);
  }
  return { element: section("Cell", { open: true }, body), show };
}

function describe(cell, { place, layout }) {
  const types = layout.cell_types.length > 1 ? layout.cell_types : [];
  const bars = types
    .map((type) => ({ type, share: cell.probabilities[type.name] }))
    .sort((one, other) => other.share - one.share)
    .map(({ type, share }) =>
      h("p", { class: "probability", style: { "--share": `${100 * share}%` } }, typeLabel(type), percent(100 * share, 1)),
    );
  const shown = (value) => (typeof value === "number" && !Number.isInteger(value) ? number(value, 1) : (value ?? "–"));
  const others = Object.entries(cell.facts).map(([name, value]) => [label(name), shown(value)]);
  return [
    closeup({ ...place, x: cell.x, y: cell.y }),
    types.length > 0 && h("p", {}, "Called ", h("b", {}, cell.cell_type)),
    h("div", {}, bars),
    facts(others),
  ];
}
