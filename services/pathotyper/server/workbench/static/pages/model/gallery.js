// The labelled cells, to be checked, moved to another type, or ignored.

import { button, linkButton } from "../../components/button.js";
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
  const filter = h("select", { "aria-label": "Show", onchange: () => load(0) });
  const [picked, range] = [new Set(), h("span", { class: "soft", role: "status" })];
  const grid = cellGrid(lesson, { caption, details, isChosen: (index) => picked.has(index), onClick, onMove: dropUsed });
  const [newer, older] = [button("Newer", () => load(Math.max(0, offset - PAGE))), button("Older", loadOlder)];
  const [nextPage, nextRefresh] = [succession(lesson.signal), succession(lesson.signal)];
  const list = (query, signal) => get(`${lesson.path}/labels`, { query, signal });
  const ids = () => cells.map(({ id }) => id).join();
  // A selection that has been given a type stays until the user goes on, so that a slip can be put right.
  let [cells, offset, isUsed] = [[], 0, false];

  /** A filter's value is a type's number, or the name of a subset. */
  function listFilters(value) {
    const filters = [["", "All labels"], ...lesson.model.types.map((type) => [String(type.number), type.name]), ...Object.entries(SUBSETS)];
    fill(filter, filters.map(([own, label]) => h("option", { value: own, selected: own === value }, label)));
  }
  const wanted = () => (Object.hasOwn(SUBSETS, filter.value) ? { only: filter.value } : { type: lesson.type(parseInt(filter.value))?.name });

  function caption({ type, disputed, history }) {
    const label = history.length ? labelOf(lesson, type) : h("span", { class: "soft" }, "No label");
    return [label, disputed && h("b", { class: "disputed" }, "Disputed"), h("i", { class: "tick", title: "Select" })];
  }

  function details({ history }) {
    const entry = ({ labeller, type, source, at }) => h("li", {}, labelOf(lesson, type), h("small", {}, `${labeller}, ${SOURCES[source]} · ${moment(at)}`));
    return h("ul", { class: "history", "aria-label": "Labels given" }, history.toReversed().map(entry));
  }

  function dropUsed() {
    if (isUsed) picked.clear();
    isUsed = false;
  }

  function toggle(index) {
    dropUsed();
    if (!picked.delete(index) && cells[index]) picked.add(index);
    grid.redraw();
  }

  function onClick(index, { target, ctrlKey, metaKey, shiftKey }) {
    if (ctrlKey || metaKey || shiftKey || target.matches(".tick")) return toggle(index);
    picked.clear();
    grid.redraw();
  }

  async function load(from) {
    setQuery({ type: null, only: null, ...wanted() });
    const page = await list({ ...wanted(), offset: from, limit: PAGE }, nextPage());
    if (!page.items.length && from) return load(Math.max(0, from - PAGE));
    [cells, offset] = [page.items, from];
    picked.clear();
    grid.show(cells);
    range.textContent = cells.length ? `${number(offset + 1)} to ${number(offset + cells.length)} of ${number(page.total)}` : "No such labels";
    [newer.disabled, older.disabled] = [!offset, offset + PAGE >= page.total];
  }

  /** Cells that have left the filter still show here, but no longer count towards the next page's start. */
  async function loadOlder() {
    await load(offset + (await list({ ...wanted(), ids: ids(), limit: 1 }, lesson.signal)).total);
  }

  /** Each tile keeps its place, whatever has become of its label. */
  async function refresh() {
    const shown = cells;
    if (!shown.length) return;
    const { items } = await list({ ids: ids() }, nextRefresh());
    for (const cell of shown) Object.assign(cell, items.find(({ id }) => id === cell.id) ?? { disputed: false, history: [] });
    grid.moveTo(grid.cursor());
  }

  async function move(type) {
    const moved = (picked.size ? [...picked] : [grid.cursor()]).map((index) => cells[index]).filter(Boolean);
    if (!moved.length) return;
    isUsed = true;
    grid.focus();
    await lesson.label("review", moved.map((cell) => [cell, type]));
    toast(`${counted(moved.length, "cell")} ${type === null ? "ignored" : `labelled ${lesson.type(type).name}`}.`);
    await refresh();
  }

  lesson.on("type", (type) => move(type).catch(toastFailure));
  lesson.on("undone", refresh);
  lesson.on("types", () => {
    listFilters(filter.value);
    setQuery({ type: null, only: null, ...wanted() });
    refresh();
  });
  shortcuts({ " ": () => toggle(grid.cursor()) }, lesson.signal);
  listFilters(params.only ?? String(lesson.type(params.type)?.number));
  fill(
    root,
    h("header", {}, h("div", { class: "row" }, filter, range), newer, older, linkButton("Export table", `${lesson.path}/labels.csv`, { download: true })),
    grid.element,
    keyHints(["1–9", "give a type"], ["X", "ignore"], ["Space", "select several, or tick their boxes"], ["Arrows", "move"], ["M", "hide the marks"]),
  );
  await load(0);
  grid.focus();
}
