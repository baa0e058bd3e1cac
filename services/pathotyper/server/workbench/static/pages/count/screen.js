// One screenful of cells to answer. A cell that is left unmarked is an "other cell".

import { button } from "../../components/button.js";
import { closeup } from "../../components/closeup.js";
import { toast } from "../../components/toast.js";
import { fill, h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { guardUnsaved } from "../../lib/unsaved.js";
import { shortcuts } from "../../lib/keys.js";

export const ANSWERS = { plasma: "Plasma", other: "Other cell", not_a_cell: "Not a cell", cannot_tell: "Cannot tell" };
const COLUMNS = 5;

export function cellScreen(biopsy, screen, { send, back }, signal) {
  const backButton = back && button("Back", back, { key: "B" });
  const backKeys = back && { b: back };
  if (!screen) {
    shortcuts({ ...backKeys }, signal);
    return h("div", { class: "cells" }, h("p", { class: "empty" }, "There is no cell left to draw."), h("div", {}, backButton));
  }

  const cells = screen.cells.map((cell) => ({ biopsy, ...cell }));
  const answers = cells.map((_, index) => screen.answers[index] ?? "other");
  const saved = String(answers);
  guardUnsaved(() => String(answers) !== saved && "Your marks on this screen are not saved.", signal);
  const context = h("figure", { class: "context" });
  let cursor = 0;

  const tiles = cells.map((cell, index) => {
    const onclick = () => answer(index, answers[index] === "plasma" ? "other" : "plasma");
    return h("div", { class: "tile", role: "option", onclick }, closeup(cell, { sideUm: 36, label: `Cell ${screen.start + index + 1}` }), h("b", {}));
  });
  const grid = h("div", { class: "tiles", role: "listbox", "aria-label": "Cells", style: { "--columns": COLUMNS } }, tiles);

  function moveTo(index) {
    if (!tiles[index]) return;
    cursor = index;
    tiles.forEach((tile, each) => (tile.ariaSelected = String(each === cursor)));
    tiles[cursor].scrollIntoView({ block: "nearest" });
    fill(context, closeup(cells[cursor], { sideUm: 120, label: "The chosen cell among its neighbours" }));
  }

  function answer(index, name) {
    // The answers have been sent, so a mark now would show and not count.
    if (next.ariaBusy) return;
    answers[index] = tiles[index].dataset.answer = name;
    tiles[index].lastChild.textContent = name === "other" ? "" : ANSWERS[name];
    moveTo(index);
  }

  function answerAndAdvance(name) {
    answer(cursor, name);
    moveTo(cursor + 1);
  }

  // Otherwise a cell that nobody saw would count as an other cell.
  const allShown = () => tiles.every((tile) => tile.querySelector("img")?.naturalWidth);
  const submit = () => (allShown() ? send(answers) : toast("Wait for every picture. If one has failed, reload the page."));
  const next = button(screen.answers.length ? "Save" : "Next", submit, { kind: "primary", key: "Enter" });
  const toggleMarks = () => grid.classList.toggle("unmarked");
  const names = Object.keys(ANSWERS);
  shortcuts(
    {
      ...Object.fromEntries(names.map((name, index) => [index + 1, () => answerAndAdvance(name)])),
      ...backKeys,
      ArrowLeft: () => moveTo(cursor - 1),
      ArrowRight: () => moveTo(cursor + 1),
      ArrowUp: () => moveTo(cursor - COLUMNS),
      ArrowDown: () => moveTo(cursor + COLUMNS),
      Enter: () => next.click(),
      m: toggleMarks,
    },
    signal,
  );
  answers.forEach((name, index) => answer(index, name));
  moveTo(0);

  const choices = names.map((name, index) => button(ANSWERS[name], () => answerAndAdvance(name), { key: String(index + 1) }));
  const bar = h("div", { class: "row" }, choices, button("Marks", toggleMarks, { key: "M" }), h("span", { class: "gap" }), backButton, next);
  const hint = `Cells ${number(screen.start + 1)} to ${number(screen.start + cells.length)}. Judge the nucleus at the centre; unmarked ones are other cells. Keep “cannot tell” for one that may be a plasma cell: it widens the interval.`;
  return [h("div", { class: "cells" }, grid), h("div", { class: "bar" }, bar, h("small", {}, hint)), context];
}
