// Things that layers draw. Each has a white casing, so that it shows on any stain.

const RING_UM = 9;

/** Stroke a path that is in level-0 pixels, with a width in screen pixels. */
export function trace(context, frame, path, { colour, width = 1.5, dash = [], wash = 0 }) {
  const shown = new Path2D();
  shown.addPath(path, frame.matrix);
  if (wash) {
    Object.assign(context, { globalAlpha: wash, fillStyle: colour });
    context.fill(shown, "evenodd");
    context.globalAlpha = 1;
  }
  if (width) cased(context, shown, colour, width, dash);
}

export function ring(context, frame, { x, y }, colour = "#1d1b22") {
  const path = new Path2D();
  path.arc(...frame.toScreen(x, y), Math.max(8, RING_UM / frame.mpp), 0, 2 * Math.PI);
  cased(context, path, colour, 2, []);
}

export function tag(context, frame, { x, y }, text, colour) {
  const [left, top] = frame.toScreen(x, y);
  Object.assign(context, { font: "600 12px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  const width = Math.max(20, context.measureText(text).width + 12);
  const pill = new Path2D();
  pill.roundRect(left - width / 2, top - 10, width, 20, 10);
  cased(context, pill, colour, 0.5, []);
  context.fillStyle = colour;
  context.fill(pill);
  context.fillStyle = "#fff";
  context.fillText(text, left, top + 0.5);
}

/** A GeoJSON polygon or multipolygon as a `path`, with its `box`. */
export function shapeOf({ type, coordinates }) {
  const path = new Path2D();
  const box = { left: Infinity, top: Infinity, right: -Infinity, bottom: -Infinity };
  for (const corners of type === "Polygon" ? coordinates : coordinates.flat()) {
    path.moveTo(...corners[0]);
    for (const [x, y] of corners) {
      path.lineTo(x, y);
      [box.left, box.right] = [Math.min(box.left, x), Math.max(box.right, x)];
      [box.top, box.bottom] = [Math.min(box.top, y), Math.max(box.bottom, y)];
    }
  }
  return { path, box };
}

export const isInView = ({ box }, frame) => box.right > frame.left && box.left < frame.right && box.bottom > frame.top && box.top < frame.bottom;

function cased(context, path, colour, width, dash) {
  context.lineJoin = "round";
  context.setLineDash(dash);
  for (const [strokeStyle, lineWidth] of [["#fffc", width + 2], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth });
    context.stroke(path);
  }
  context.setLineDash([]);
}
