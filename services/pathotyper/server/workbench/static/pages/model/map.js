// A UMAP of the cells, in the colours of their labels or of the model's guesses.

import { button } from "../../components/button.js";
import { toastFailure } from "../../components/toast.js";
import { get } from "../../lib/api.js";
import { fill, h, svg } from "../../lib/dom.js";
import { shortcuts } from "../../lib/keys.js";
import { keyHints, labelOf, surroundings } from "./grid.js";
import { jobPanel } from "./job.js";
import { isUnderWay } from "./lesson.js";

const SIDE = 1000;
const UNKNOWN_COLOUR = "#a39eac";
const ABOUT = "Cells that look alike lie together, in a UMAP of a sample. Large dots are labelled, and small ones are the model's guess.";
const STALE = "This map is out of date: labels or biopsies have changed since its guesses were made. Draw it again.";
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export async function show(root, lesson) {
  const [dots, cursor] = [svg("g", {}), svg("circle", { class: "cursor", r: 15, visibility: "hidden" })];
  const label = "The cells, with those that look alike near each other";
  const plot = svg("svg", { role: "img", "aria-label": label, onclick }, dots, cursor);
  const only = h("select", { "aria-label": "Highlight", onchange: draw });
  const about = h("p", { role: "status" });
  const side = h("div", { class: "surroundings stack", role: "status" });
  const job = jobPanel(lesson, "map", () => lesson.reload().then(load));
  let [points, chosen] = [[], null];

  function listTypes() {
    const { value } = only;
    const option = ({ number, name }) => h("option", { value: number, selected: String(number) === value }, `Only ${name}`);
    fill(only, h("option", { value: "" }, "All types"), lesson.model.types.map(option));
  }

  function describe() {
    const stale = points.length > 0 && lesson.model.stale_map && !isUnderWay(lesson.model.jobs.map);
    about.classList.toggle("stale", stale);
    about.textContent = stale ? STALE : ABOUT;
  }

  function draw() {
    const dot = ({ u, v, type, guess }) => {
      const name = type ?? guess;
      const isFaint = only.value && String(lesson.type(name)?.number) !== only.value;
      const fillColour = (!isFaint && lesson.type(name)?.colour) || UNKNOWN_COLOUR;
      return svg("circle", { cx: SIDE * u, cy: SIDE * v, r: type ? 7 : 4, fill: fillColour, class: isFaint ? "faint" : type && "labelled" });
    };
    fill(dots, points.toSorted((a, b) => Boolean(a.type) - Boolean(b.type)).map(dot));
  }

  function choose(point) {
    if (!point) return;
    chosen = point;
    Object.entries({ cx: SIDE * point.u, cy: SIDE * point.v, visibility: "visible" }).forEach((pair) => cursor.setAttribute(...pair));
    const name = point.type ?? point.guess;
    fill(side, surroundings(lesson, point, name && h("p", {}, point.type ? "Labelled " : "The model guessed ", labelOf(lesson, name))));
  }

  const nearest = ({ u, v }, among) => among.reduce((best, p) => (!best || Math.hypot(p.u - u, p.v - v) < Math.hypot(best.u - u, best.v - v) ? p : best), null);

  function onclick({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
    choose(nearest({ u: x / SIDE, v: y / SIDE }, points));
  }

  function walk({ key }) {
    const [du, dv] = DIRECTIONS[key];
    const isAhead = ({ u, v }) => (u - chosen.u) * du + (v - chosen.v) * dv > 0.02;
    if (chosen) choose(nearest({ u: chosen.u + 0.03 * du, v: chosen.v + 0.03 * dv }, points.filter(isAhead)));
  }

  async function load() {
    points = (await get(`${lesson.path}/map`, { signal: lesson.signal })).items;
    const [width, height] = ["u", "v"].map((axis) => SIDE * Math.max(0.5, ...points.map((point) => point[axis])));
    plot.setAttribute("viewBox", `-20 -20 ${width + 40} ${height + 40}`);
    draw();
    describe();
    choose(nearest(chosen ?? { u: 0.5, v: 0.5 }, points));
  }

  lesson.on("type", (type) => chosen && lesson.label("viewer", [[chosen, type]]).then(load, toastFailure));
  lesson.on("undone", load);
  lesson.on("model", describe);
  lesson.on("types", () => {
    listTypes();
    load();
  });
  listTypes();
  shortcuts(Object.fromEntries(Object.keys(DIRECTIONS).map((key) => [key, walk])), lesson.signal);
  fill(
    root,
    h("header", {}, about, only, button("Draw again", job.start)),
    job.element,
    h("div", { class: "cell-grid" }, plot, side),
    keyHints(["Arrows", "move"], ["1–9", "label the cell"]),
  );
  await load();
  if (!lesson.model.jobs.map) await job.start();
}
