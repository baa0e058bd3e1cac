import { scenePath, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";

const MARK_UM = 18;

/**
 * A square, as wide as its container, of one cell at the scan's full resolution, with a mark around it.
 * A cell is `{biopsy, slide, scene, x, y}`, in level-0 pixels. The class `unmarked` on it, or above it,
 * hides the mark.
 */
export function closeup(cell, { sideUm = 48, label = "A cell" } = {}) {
  const src = withQuery(`${scenePath(cell)}/closeup`, { x: cell.x, y: cell.y, side_um: sideUm });
  const image = h("img", { src, alt: label, draggable: "false" });
  const element = h("span", { class: "closeup", style: { "--mark": `${(100 * MARK_UM) / sideUm}%` } }, image);
  image.addEventListener("error", () => element.replaceChildren("The picture could not be loaded."));
  return element;
}
