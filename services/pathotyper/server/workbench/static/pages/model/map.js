// A UMAP of the cells, in the colours of their labels or of the model's guesses.

import { button } from "../../components/button.js";
import { select } from "../../components/fields.js";
import { toastFailure } from "../../components/toast.js";
import { get } from "../../lib/api.js";
import { fill, h, svg } from "../../lib/dom.js";
import { shortcuts } from "../../lib/keys.js";
import { keyHints, labelOf, surroundings } from "./grid.js";
import { jobPanel } from "./job.js";

const SIDE = 1000;
const UNKNOWN_COLOUR = "#b9b5c0";
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export async function show(root, lesson) {
  const [dots, cursor] = [svg("g", {}), svg("circle", { class: "cursor", r: 15, visibility: "hidden" })];
  const label = "The cells, with those that look alike near each other";
  const plot = svg("svg", { role: "img", "aria-label": label, onclick }, dots, cursor);
  const options = lesson.model.types.map(({ name }) => [name, `Only ${name}`]);
  const only = select([["", "All types"], ...options], { "aria-label": "Highlight", onchange: draw });
  const side = h("div", { class: "surroundings stack", role: "status" });
  const job = jobPanel(lesson, "map", load);
  let [points, chosen] = [[], null];

  function draw() {
    const dot = ({ u, v, type, guess }) => {
      const name = type ?? guess;
      const isFaint = only.value && name !== only.value;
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
    choose(nearest(chosen ?? { u: 0.5, v: 0.5 }, points));
  }

  lesson.on("type", (name) => chosen && lesson.label("viewer", [[chosen, name]]).then(load, toastFailure));
  lesson.on("undone", load);
  shortcuts(Object.fromEntries(Object.keys(DIRECTIONS).map((key) => [key, walk])), lesson.signal);
  fill(
    root,
    h("header", {}, h("p", {}, "A UMAP of a sample of the cells. Large dots are labelled, and small ones are the model's guess."), only, button("Draw again", job.start)),
    job.element,
    h("div", { class: "cell-grid" }, plot, side),
    keyHints(["Arrows", "move"], ["1–9", "label the cell"]),
  );
  await load();
  if (!lesson.model.jobs.map) await job.start();
}
