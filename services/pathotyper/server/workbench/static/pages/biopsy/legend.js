// The switches for cell types and for areas.

import { checkbox } from "../../components/fields.js";
import { typeLabel } from "../../components/palette.js";
import { h } from "../../lib/dom.js";
import { number, words } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { setQuery } from "../../lib/router.js";
import { areaLayer } from "../../viewer/area-layer.js";
import { section } from "./section.js";

export function typeSwitches({ cells }, state, signal) {
  const hidden = new Set(state.hide?.split(",").map(Number));
  const rows = cells.types.map((type, index) => {
    cells.show(type.name, !hidden.has(index));
    return checkbox([typeLabel(type), h("small", {})], !hidden.has(index), (shown) => {
      cells.show(type.name, shown);
      hidden[shown ? "delete" : "add"](index);
      setQuery({ hide: [...hidden].join() });
    });
  });
  cells.counts().then((counts) => rows.forEach((row, index) => (row.lastChild.textContent = number(counts[index]))));
  shortcuts(Object.fromEntries(rows.slice(0, 9).map((row, index) => [index + 1, () => row.firstChild.click()])), signal);
  return section("Cells", { open: true }, h("div", { class: "switches" }, rows));
}

/** Tissue classes start hidden, and the rest shown. The address lists those that are `switched` from that. */
export function areaSwitches(viewer, { areas, fragments }, fragmentLayer, state) {
  const groups = [...Map.groupBy(areas, ({ kind }) => kind)].map(([name, own]) => ({
    name: own[0].is_tissue ? name : `${words(name)}s`,
    colour: own[0].colour,
    usual: !own[0].is_tissue,
    layer: areaLayer(own),
  }));
  if (fragments.length) groups.push({ name: "Fragments", colour: "#1d1b22", usual: true, layer: fragmentLayer });
  const switched = new Set(new URLSearchParams(state.switched).keys());
  const isShown = ({ name, usual }) => usual !== switched.has(name);
  viewer.addLayer({ draw: (...given) => groups.filter(isShown).forEach(({ layer }) => layer.draw(...given)) });

  const rows = groups.map((group) =>
    checkbox(typeLabel({ ...group, name: words(group.name) }), isShown(group), (shown) => {
      switched[shown === group.usual ? "delete" : "add"](group.name);
      setQuery({ switched: [...switched].map(encodeURIComponent).join("&") });
      viewer.redraw();
    }),
  );
  return rows.length > 0 && section("Areas", { open: true }, h("div", { class: "switches areas" }, rows));
}
