// The viewer with its panel, for one scene. The address always says what is in view.

import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { toast } from "../../components/toast.js";
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { shortcuts } from "../../lib/keys.js";
import { setQuery } from "../../lib/router.js";
import { createViewer } from "../../viewer/viewer.js";
import { cellCard } from "./cell.js";
import { heatChoice } from "./heat.js";
import { areaSwitches, typeSwitches } from "./legend.js";
import { facts, section } from "./section.js";

const KEYS = [
  ["V", "Go to the slide"],
  ["Arrows, + −, 0", "Move, zoom, fit"],
  ["Enter", "Pick at the centre"],
  ["1 to 9", "Switch a cell type"],
  ["H", "Hide all overlays"],
];

export async function showScene({ stage, panel, tissue, place, state, signal }) {
  const view = { x: Number(state.x), y: Number(state.y), mpp: Number(state.mpp) };
  const viewer = await createViewer(stage, {
    ...place,
    signal,
    view: Number.isFinite(view.x + view.y) && view.mpp > 0 ? view : null,
    onView: keepView,
    onCellClick: (cell) => card.show(cell?.id),
  });
  const [card, areas] = [cellCard(viewer, signal), h("div", {})];
  const bare = button("Hide overlays", () => hideOverlays(bare.ariaPressed === "false"), { key: "H" });
  function hideOverlays(hidden) {
    bare.ariaPressed = String(viewer.element.classList.toggle("bare", hidden));
    setQuery({ bare: hidden ? 1 : null });
  }
  hideOverlays(Boolean(state.bare));
  fill(
    panel,
    h("div", { class: "row tools" }, bare, button("Copy link", () => copyLink(viewer))),
    viewer.cells && typeSwitches(viewer, state, signal),
    areas,
    viewer.cells && [heatChoice(viewer, state, signal), card.element],
    section("Keys", {}, facts(KEYS)),
  );
  shortcuts({ h: () => bare.click(), v: viewer.focus }, signal);
  if (state.cell) card.show(state.cell);
  get(`${viewer.path}/shapes`, { signal }).then((shapes) => {
    fill(areas, areaSwitches(viewer, shapes, tissue.attach(viewer, shapes.fragments, signal), state));
  });
  return viewer;
}

const keepView = ({ x, y, mpp }) => setQuery({ x: x.toFixed(1), y: y.toFixed(1), mpp: mpp.toPrecision(4) });

async function copyLink(viewer) {
  keepView(viewer.view());
  try {
    await navigator.clipboard.writeText(location.href);
    toast("The link to this view is copied.");
  } catch {
    // Only HTTPS and localhost have a clipboard.
    const input = h("input", { readonly: true, value: location.href, "aria-label": "Link", onfocus: () => input.select() });
    dialog({ title: "The link to this view", body: input, submit: null });
  }
}
