// The labelled cells, to be checked, moved to another type, or ignored.

import { button, linkButton } from "../../components/button.js";
import { select } from "../../components/fields.js";
import { toast, toastFailure } from "../../components/toast.js";
import { get, succession } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, moment, number } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { setQuery } from "../../lib/router.js";
import { cellGrid, keyHints, labelOf } from "./grid.js";

const PAGE = 48;
const SUBSETS = { disputed: "Labellers disagree", drawn: "Drawn at random", ignored: "Ignored" };
const SOURCES = { viewer: "clicked", uncertain: "was asked", random: "at random", review: "in review", file: "imported" };

export async function show(root, lesson, params) {
  const filters = [
    ["All labels", {}],
    ...lesson.model.types.map(({ name }) => [name, { type: name }]),
    ...Object.entries(SUBSETS).map(([only, label]) => [label, { only }]),
  ];
  const start = Math.max(0, filters.findIndex(([, { type, only }]) => type === params.type && only === params.only));
  const filter = select(filters.map(([label], index) => [index, label]), { value: start, "aria-label": "Show", onchange: () => load(0) });
  const [picked, range] = [new Set(), h("span", { class: "soft", role: "status" })];
  const grid = cellGrid(lesson, { caption, details, isChosen: (index) => picked.has(index), onClick: toggle });
  const [newer, older] = [-1, 1].map((by) => button(by < 0 ? "Newer" : "Older", () => load(offset + by * PAGE)));
  const nextPage = succession(lesson.signal);
  let [cells, offset] = [[], 0];

  function caption({ type, disputed }) {
    return [labelOf(lesson, type), disputed && h("b", { class: "disputed" }, "Disputed")];
  }

  function details({ history }) {
    const entry = ({ labeller, type, source, at }) => h("li", {}, labelOf(lesson, type), h("small", {}, `${labeller}, ${SOURCES[source]} · ${moment(at)}`));
    return h("ul", { class: "history", "aria-label": "Labels given" }, history.toReversed().map(entry));
  }

  function toggle(index) {
    if (!picked.delete(index) && cells[index]) picked.add(index);
    grid.redraw();
  }

  async function load(from, cursor = 0) {
    const [, wanted] = filters[filter.value];
    setQuery({ type: null, only: null, ...wanted });
    const page = await get(`${lesson.path}/labels`, { query: { ...wanted, offset: from, limit: PAGE }, signal: nextPage() });
    if (!page.items.length && from) return load(from - PAGE);
    [cells, offset] = [page.items, from];
    picked.clear();
    grid.show(cells, cursor);
    range.textContent = cells.length ? `${number(offset + 1)} to ${number(offset + cells.length)} of ${number(page.total)}` : "No such labels";
    [newer.disabled, older.disabled] = [!offset, offset + PAGE >= page.total];
  }

  async function move(type) {
    const moved = (picked.size ? [...picked] : [grid.cursor()]).map((index) => cells[index]).filter(Boolean);
    if (!moved.length) return;
    await lesson.label("review", moved.map((cell) => [cell, type]));
    toast(`${counted(moved.length, "cell")} ${type === null ? "ignored" : `labelled ${type}`}.`);
    await load(offset, grid.cursor());
    grid.focus();
  }

  lesson.on("type", (type) => move(type).catch(toastFailure));
  lesson.on("undone", () => load(offset, grid.cursor()));
  shortcuts({ " ": () => toggle(grid.cursor()) }, lesson.signal);
  fill(
    root,
    h("header", {}, h("div", { class: "row" }, filter, range), newer, older, linkButton("Export table", `${lesson.path}/labels.csv`, { download: true })),
    grid.element,
    keyHints(["Space", "select"], ["1–9", "move to a type"], ["X", "ignore"], ["Arrows", "move"], ["M", "hide the marks"]),
  );
  await load(0);
  grid.focus();
}
