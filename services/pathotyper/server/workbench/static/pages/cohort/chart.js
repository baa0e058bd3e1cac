// A lane of points for each group. The points are on a canvas, since there may be tens of thousands.

import { h } from "../../lib/dom.js";
import { number } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { measureName, valueText } from "./results.js";
import { createScale } from "./scale.js";

const REACH_PX = 14;
const MOVES = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];
const GOLDEN = 0.618034;
const at = (share) => `${100 * share}%`;

/** `chosen` is the id of the biopsy to start on. `onChoose` and `onOpen` get a biopsy. */
export function createChart(lanes, { measure, thresholds, chosen, onChoose, onOpen, signal }) {
  const { place, ticks } = createScale(lanes.flatMap(({ items }) => items.map((item) => item[measure])), thresholds);
  // Steps of the golden ratio keep neighbouring values far apart within their lane.
  const rows = lanes.map(({ items }, lane) =>
    items.map((item, rank) => ({ item, lane, rank, x: place(item[measure]), y: (lane + 0.14 + 0.72 * ((0.5 + rank * GOLDEN) % 1)) / lanes.length })),
  );
  const points = rows.flat();
  const canvas = h("canvas");
  const ring = h("div", { class: "cohort-ring", hidden: true });
  const lines = [
    ticks.map((tick) => h("div", { class: "cohort-tick", style: { left: at(place(tick)) } }, h("span", {}, valueText(tick, measure)))),
    thresholds.map((cut) => h("div", { class: "cohort-threshold", style: { left: at(place(cut)) } }, h("span", {}, `Threshold ${valueText(cut, measure)}`))),
  ];
  const label = `${measureName(measure)} of each biopsy. Arrow keys choose one, and Enter opens its slide.`;
  const plot = h("div", { class: "cohort-plot", tabindex: 0, role: "application", "aria-label": label }, lines, canvas, ring);

  let current = null;
  function choose(point) {
    if (!point || point === current) return;
    current = point;
    ring.hidden = false;
    Object.assign(ring.style, { left: at(point.x), top: at(point.y) });
    onChoose(point.item);
  }
  function under({ clientX, clientY }) {
    const box = plot.getBoundingClientRect();
    const distance = ({ x, y }) => Math.hypot(box.x + x * box.width - clientX, box.y + y * box.height - clientY);
    const point = least(points, distance);
    return distance(point) <= REACH_PX ? point : null;
  }
  plot.addEventListener("pointermove", (event) => {
    const point = under(event);
    plot.classList.toggle("pointing", Boolean(point));
    choose(point);
  });
  plot.addEventListener("click", (event) => under(event) && onOpen(under(event).item));
  plot.addEventListener("focus", () => current ?? choose(least(points, ({ x }) => Math.abs(x - place(thresholds[0] ?? 0)))));
  const move = ({ key }) => choose(moved(rows, current, key));
  shortcuts({ ...Object.fromEntries(MOVES.map((key) => [key, move])), Enter: () => onOpen(current.item) }, signal, plot);
  choose(points.find(({ item }) => item.biopsy === chosen));

  const observer = new ResizeObserver(() => draw(canvas, points));
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  const names = lanes.map(({ name, items }) => h("div", {}, h("b", { title: name }, name), h("small", {}, number(items.length))));
  const height = `${Math.max(15, 4.5 * lanes.length)}rem`;
  return h("div", { class: "cohort-chart", style: { "--height": height } }, h("div", { class: "cohort-lanes" }, names), plot, h("p", { class: "soft" }, measureName(measure)));
}

function least(items, score) {
  let [best, lowest] = [null, Infinity];
  for (const item of items) {
    const own = score(item);
    if (own < lowest) [best, lowest] = [item, own];
  }
  return best;
}

/** Where a key leads: along a lane by value, or to the nearest value in the lane above or below. */
function moved(rows, { lane, rank, x }, key) {
  const row = rows[lane];
  const leap = Math.ceil(row.length / 10);
  const along = { ArrowLeft: -1, ArrowRight: 1, PageDown: -leap, PageUp: leap, Home: -Infinity, End: Infinity }[key];
  if (along) return row[Math.max(0, Math.min(row.length - 1, rank + along))];
  const across = { ArrowUp: -1, ArrowDown: 1 }[key];
  return least(rows[lane + across] ?? [row[rank]], (point) => Math.abs(point.x - x));
}

function draw(canvas, points) {
  const { width, height } = canvas.getBoundingClientRect();
  Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
  const pen = canvas.getContext("2d");
  const [radius, alpha] = points.length <= 300 ? [4.5, 0.8] : points.length <= 3000 ? [3, 0.6] : [1.8, 0.45];
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.globalAlpha = alpha;
  for (const [code, own] of Map.groupBy(points, ({ item }) => item.pathotype ?? "")) {
    // The style sheet holds each result's colour.
    canvas.dataset.code = code;
    pen.fillStyle = getComputedStyle(canvas).getPropertyValue("--tone");
    for (const { x, y } of own) {
      pen.beginPath();
      pen.arc(x * width, y * height, radius, 0, 2 * Math.PI);
      pen.fill();
    }
  }
}
