import { select } from "../../components/fields.js";
import { get, succession } from "../../lib/api.js";
import { setQuery } from "../../lib/router.js";
import { section } from "./section.js";

export function heatChoice(viewer, state, signal) {
  const types = viewer.layout.cell_types.length > 1 ? viewer.layout.cell_types : [];
  const maps = new Map([
    ["density", { label: "Density of all cells", route: "density" }],
    ...types.map(({ name }, index) => [`density-${index}`, { label: `Density of ${name}`, route: "density", query: { type: name } }]),
  ]);
  if (types.length) maps.set("uncertainty", { label: "Uncertainty of the types", route: "uncertainty" });
  const options = [["", "None"], ...[...maps].map(([value, { label }]) => [value, label])];
  const choice = select(options, { value: state.heat, "aria-label": "Heat map", onchange: show });
  const nextMap = succession(signal);

  async function show() {
    const [wanted, signal] = [maps.get(choice.value), nextMap()];
    setQuery({ heat: choice.value });
    const map = wanted && (await get(`${viewer.path}/${wanted.route}`, { query: wanted.query, signal }));
    viewer.setHeat(wanted ? { ...map, label: wanted.label } : null);
  }
  show();
  return section("Heat map", { open: true }, choice);
}
