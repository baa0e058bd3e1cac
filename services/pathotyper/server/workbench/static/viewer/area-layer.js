// Areas of one kind: a tissue class as a wash, or aggregates as labelled outlines.

import { isInView, shapeOf, tag, trace } from "./marks.js";

/** A label needs its area to be this many screen pixels wide, or it would hide it. */
const LEAST_LABELLED_PX = 28;

export function areaLayer(areas) {
  let shapes = null;
  return {
    draw(context, frame) {
      shapes ??= areas.map((area) => ({ ...area, ...shapeOf(area.outline) }));
      for (const { path, box, colour, label, is_tissue } of shapes.filter((shape) => isInView(shape, frame))) {
        trace(context, frame, path, is_tissue ? { colour, width: 0, wash: 0.4 } : { colour, width: 2 });
        if (label && (box.right - box.left) * frame.matrix.a >= LEAST_LABELLED_PX) {
          tag(context, frame, { x: (box.left + box.right) / 2, y: box.top - 12 / frame.matrix.d }, label, colour);
        }
      }
    },
  };
}
