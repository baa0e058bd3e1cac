// A screenful of cells to label: those that the model is least sure of, or those drawn at random.

import { button } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { toast } from "../../components/toast.js";
import { get, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, percent } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { patiently } from "../../lib/retries.js";
import { link } from "../../lib/router.js";
import { cellGrid, keyHints, labelOf } from "./grid.js";
import { randomProgress } from "./needs.js";
import { batchShelf } from "./shelf.js";

const ABOUT = {
  uncertain: "The model is least sure of these. Leave out any that you are unsure of too.",
  random: "These were drawn at random, and the model's opinion is hidden: they measure its errors. Answer every one, and ignore only what is no cell.",
};

export async function show(root, lesson, { view: kind }) {
  const shelf = batchShelf(lesson.model.id, kind);
  let [batch, submitted] = [{ cells: [], answers: {} }, null];
  const isAnswered = (index) => index in batch.answers;
  const grid = cellGrid(lesson, { caption, isChosen: isAnswered });
  const [message, tally] = [h("div", {}), h("span", { class: "soft", role: "status" })];
  const submit = button("Submit", () => root.ariaBusy || whileBusy(send), { kind: "primary", key: "Enter" });

  function caption({ guess, probability }, index) {
    if (isAnswered(index)) return labelOf(lesson, batch.answers[index]);
    return h("span", { class: "soft" }, lesson.type(guess) ? `${lesson.type(guess).name}? ${percent(100 * probability, 0)}` : "–");
  }

  function keep() {
    shelf.put(batch);
    tally.textContent = batch.cells.length ? `${Object.keys(batch.answers).length} of ${batch.cells.length} labelled` : "";
  }

  function open(next) {
    const known = Object.entries(next.answers).filter(([, type]) => type === null || lesson.type(type));
    const lost = Object.keys(next.answers).length - known.length;
    batch = { ...next, answers: Object.fromEntries(known) };
    grid.show(batch.cells, Math.max(0, batch.cells.findIndex((_, index) => !isAnswered(index))));
    fill(
      message,
      lost > 0 && notice(`Someone has removed a type that you gave to ${counted(lost, "cell")}. Your other answers are kept.`, "warning"),
      kind === "random" && randomProgress(lesson.model),
      !batch.cells.length && nothingLeft(lesson, kind),
    );
    grid.focus();
    keep();
  }

  /** The cursor stays where it is, unless an answer has to be given again. */
  const followTypes = () => (Object.values(batch.answers).every((type) => type === null || lesson.type(type)) ? grid.redraw() : open(batch));

  /** The keys rest meanwhile, as the cells are about to change. */
  async function whileBusy(work) {
    root.ariaBusy = "true";
    await work().finally(() => (root.ariaBusy = null));
  }

  async function takeNext() {
    // Random cells do not depend on the labels, so they wait for a round only if none is left.
    let cells = kind === "random" ? await take() : [];
    if (!cells.length) cells = await lesson.finished("round").then(take);
    open({ cells, answers: {} });
  }

  async function take() {
    const { cells } = await patiently(() => post(`${lesson.path}/batches`, { kind }, { signal: lesson.signal }), lesson.signal);
    if (cells.some(({ guess }) => guess !== null && !lesson.type(guess))) await lesson.reload();
    return cells.map((cell) => ({ ...cell, guess: lesson.type(cell.guess)?.number }));
  }

  function answer(type) {
    if (root.ariaBusy || !batch.cells.length) return;
    if (type === undefined) delete batch.answers[grid.cursor()];
    else batch.answers[grid.cursor()] = type;
    grid.moveTo(grid.cursor() + (type === undefined ? 0 : 1));
    grid.focus();
    keep();
  }

  async function send() {
    const gap = batch.cells.findIndex((_, index) => !isAnswered(index));
    if (kind === "random" && gap >= 0) {
      grid.moveTo(gap);
      return toast("Label every cell of a random batch.");
    }
    const pairs = pairsOf(batch).filter(hasAnswer);
    try {
      if (pairs.length) submitted = { batch, act: await lesson.label(kind, pairs) };
    } catch (error) {
      // A deleted biopsy's cells can never be labelled, and would block the batch for good.
      if (error.status === 404) open(await withoutDeleted(lesson, batch));
      throw error;
    }
    shelf.clear();
    await takeNext();
  }

  lesson.on("type", answer);
  lesson.on("types", followTypes);
  lesson.on("undone", ({ id }) => id === submitted?.act.id && open(withAnswered(submitted.batch, batch)));
  const agree = () => lesson.type(batch.cells[grid.cursor()]?.guess) && answer(batch.cells[grid.cursor()].guess);
  shortcuts({ Enter: () => submit.click(), Backspace: () => answer(undefined), " ": agree }, lesson.signal);
  const hints = [["1–9", "label"], kind === "uncertain" && ["Space", "agree"], ["Backspace", "clear"], ["Arrows", "move"], ["M", "hide the marks"]];
  fill(root, h("header", {}, h("p", {}, ABOUT[kind]), tally, submit), message, grid.element, keyHints(...hints.filter(Boolean)));

  const kept = shelf.get();
  if (kept?.cells.length) open(kept);
  else await whileBusy(takeNext);
}

const pairsOf = ({ cells, answers }) => cells.map((cell, index) => [cell, answers[index]]);
const hasAnswer = ([, name]) => name !== undefined;

const batchOf = (pairs) => ({
  cells: pairs.map(([cell]) => cell),
  answers: Object.fromEntries(pairs.map(([, name], index) => [index, name]).filter(hasAnswer)),
});

/** The batch that was taken back, and then what has been answered of the one that it displaces. */
function withAnswered(earlier, displaced) {
  const keyOf = ({ biopsy, slide, scene, x, y }) => [biopsy, slide, scene, x, y].join();
  const pairs = [...pairsOf(earlier), ...pairsOf(displaced).filter(hasAnswer)];
  // A cell that was left out of the one can come again in the other.
  return batchOf([...new Map(pairs.map((pair) => [keyOf(pair[0]), pair])).values()]);
}

async function withoutDeleted({ path }, batch) {
  const remaining = new Set((await get(`${path}/scenes`)).items.map(({ biopsy }) => biopsy));
  return batchOf(pairsOf(batch).filter(([{ biopsy }]) => remaining.has(biopsy)));
}

function nothingLeft(lesson, kind) {
  const to = (view, text) => h("a", { href: link(`/models/${lesson.model.id}/${view}`) }, text);
  if (kind === "random" || lesson.canGuess()) return notice("No cell is left to hand out. Other people may be holding the rest, or no biopsy has cells to learn from.");
  return notice(["The model needs labels of two types first. Click some cells on the ", to("slides", "slides"), ", or label a ", to("random", "random batch"), "."]);
}
