// The labels on a slide: a pin in the type's colour, with its key for those who cannot tell colours apart.

const INK = "#1d1b22";
const IGNORED = { colour: "#d9d6dd", key: "X" };
/** On a coarser view, a pin is only a dot. */
const KEYS_FROM_MPP = 1;

export function drawPins(context, frame, labels, types) {
  const looks = new Map(types.map(({ name, colour, key }) => [name, { colour, key: key.toUpperCase() }]));
  const isNear = frame.mpp < KEYS_FROM_MPP;
  Object.assign(context, { font: "700 11px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
  for (const { x, y, type } of labels) {
    if (x < frame.left || x > frame.right || y < frame.top || y > frame.bottom) continue;
    const [{ colour, key }, [left, top]] = [looks.get(type) ?? IGNORED, frame.toScreen(x, y)];
    const head = new Path2D();
    // From near, it has a square corner on the cell's centre, and leaves most of the nucleus in sight.
    if (isNear) head.roundRect(left, top - 17, 17, 17, [9, 9, 9, 0]);
    else head.arc(left, top, 4, 0, 2 * Math.PI);
    Object.assign(context, { fillStyle: colour, strokeStyle: INK, lineWidth: 1.2 });
    context.fill(head);
    context.stroke(head);
    if (!isNear) continue;
    Object.assign(context, { fillStyle: INK, strokeStyle: "#fff", lineWidth: 3 });
    context.strokeText(key, left + 8.5, top - 8);
    context.fillText(key, left + 8.5, top - 8);
  }
}
