// Close-ups in rows, with a cursor that the arrows move, and the surroundings of the cell under it.

import { closeup } from "../../components/closeup.js";
import { typeLabel } from "../../components/palette.js";
import { fill, h } from "../../lib/dom.js";
import { shortcuts } from "../../lib/keys.js";
import { link } from "../../lib/router.js";

const TILE_UM = 32;
const SURROUNDINGS_UM = 112;

/** A type's name with its colour, or the word for a cell that is ignored. */
export const labelOf = (lesson, type) => (type === null ? h("span", { class: "type soft" }, "Ignored") : typeLabel(lesson.type(type) ?? { name: type }));

export function surroundings(lesson, cell, ...more) {
  const { biopsy, slide, scene, x, y } = cell;
  return [
    closeup(cell, { sideUm: SURROUNDINGS_UM, label: "The cell's surroundings" }),
    h("a", { href: link(`/models/${lesson.model.id}/slides`, { biopsy, slide, scene, x, y }) }, "Show on the slide"),
    more,
  ];
}

/** `caption(cell, index)` and `details(cell)` give content, and `isChosen(index)` marks a tile. `onMove()` follows an arrow. */
export function cellGrid(lesson, { caption, isChosen, details = () => null, onClick, onMove }) {
  const list = h("div", { class: "tiles", role: "listbox", "aria-multiselectable": true, "aria-label": "Cells", tabindex: 0 });
  const side = h("div", { class: "surroundings stack" });
  const element = h("div", { class: "cell-grid" }, list, side);
  let [cells, cursor] = [[], 0];

  function redraw() {
    [...list.children].forEach((tile, index) => {
      tile.ariaSelected = String(isChosen(index));
      tile.classList.toggle("cursor", index === cursor);
      fill(tile.lastChild, caption(cells[index], index));
    });
  }

  function moveTo(index) {
    cursor = Math.max(0, Math.min(cells.length - 1, index));
    list.setAttribute("aria-activedescendant", `cell-${cursor}`);
    list.children[cursor]?.scrollIntoView({ block: "nearest" });
    fill(side, cells[cursor] && surroundings(lesson, cells[cursor], details(cells[cursor])));
    redraw();
  }

  function tile(cell, index) {
    const onclick = (event) => {
      moveTo(index);
      onClick?.(index, event);
    };
    return h("div", { id: `cell-${index}`, class: "tile", role: "option", onclick }, closeup(cell, { sideUm: TILE_UM, label: `Cell ${index + 1}` }), h("div", { class: "caption" }));
  }

  const columns = () => getComputedStyle(list).gridTemplateColumns.split(" ").length;
  const step = (by) => () => {
    onMove?.();
    moveTo(cells[cursor + by()] ? cursor + by() : cursor);
  };
  shortcuts(
    {
      ArrowLeft: step(() => -1),
      ArrowRight: step(() => 1),
      ArrowUp: step(() => -columns()),
      ArrowDown: step(columns),
      m: () => element.classList.toggle("unmarked"),
    },
    lesson.signal,
  );
  return {
    element,
    redraw,
    moveTo,
    cursor: () => cursor,
    focus: () => list.focus({ preventScroll: true }),
    show(next, at = 0) {
      cells = next;
      fill(list, cells.map(tile));
      moveTo(at);
    },
  };
}

/** Pairs of a key and what it does. */
export const keyHints = (...pairs) => h("small", { class: "hints" }, pairs.map(([key, what]) => h("span", {}, h("kbd", {}, key), ` ${what}`)));
