// Cells as outlines.

import { STEPS_PER_PX } from "./cell-data.js";

/** On a coarser view, lines are one pixel wide, which a browser draws several times as fast. */
const BOLD_UP_TO_MPP = 0.4;
/** A corner that is nearer than this to the last one drawn is passed over. */
const LEAST_EDGE_PX = 2;

/** `colours` has one for each type, or false for a type that is hidden. */
export function paintOutlines(context, frame, cells, colours) {
  const { a, d, e, f } = frame.matrix;
  const [across, down] = [a / STEPS_PER_PX, d / STEPS_PER_PX];
  context.lineWidth = frame.mpp > BOLD_UP_TO_MPP ? 1 : Math.min(2.2, 0.9 + 0.2 / frame.mpp);
  context.lineJoin = "bevel";
  colours.forEach((colour, index) => {
    if (!colour) return;
    context.strokeStyle = colour;
    for (const { x, y, type, steps } of cells) {
      if (type !== index) continue;
      const [left, top] = [x * a + e, y * d + f];
      let [lastX, lastY] = [Infinity, Infinity];
      context.beginPath();
      for (let at = 0; at < steps.length; at += 2) {
        const nextX = left + steps[at] * across;
        const nextY = top + steps[at + 1] * down;
        if (Math.abs(nextX - lastX) + Math.abs(nextY - lastY) < LEAST_EDGE_PX && at + 2 < steps.length) continue;
        context.lineTo((lastX = nextX), (lastY = nextY));
      }
      context.stroke();
    }
  });
}

const probe = new OffscreenCanvas(1, 1).getContext("2d");

/** Whether a point lies inside a cell's outline. */
export function encloses({ x, y, steps }, point) {
  probe.beginPath();
  for (let at = 0; at < steps.length; at += 2) probe.lineTo(steps[at], steps[at + 1]);
  return probe.isPointInPath((point.x - x) * STEPS_PER_PX, (point.y - y) * STEPS_PER_PX);
}
