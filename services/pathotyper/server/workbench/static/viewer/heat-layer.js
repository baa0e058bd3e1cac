// One heat map at a time, with its key.

import { fill, h } from "../lib/dom.js";
import { number } from "../lib/format.js";

/** Viridis, which rises steadily in lightness for any colour vision. */
const RAMP = ["#440154", "#3b528b", "#21918c", "#5ec962", "#fde725"];
const OPACITY = 0.72;

export function heatLayer(redraw) {
  const key = h("div", { class: "heat-key floating", hidden: true });
  let [map, sheet] = [null, null];

  function set(next) {
    map = next;
    key.hidden = !map;
    if (map) {
      const highest = map.values.reduce((most, value) => Math.max(most, value ?? 0), 0);
      sheet = paint(map, highest);
      const ends = [0, `${number(highest, highest < 10 && highest % 1 ? 2 : 0)}${map.unit ?? ""}`];
      const ramp = h("i", { style: { background: `linear-gradient(90deg, ${RAMP})` } });
      fill(key, h("b", {}, map.label), ramp, ends.map((end) => h("span", {}, end)));
    }
    redraw();
  }

  function draw(context, frame) {
    if (!map) return;
    const { a, d, e, f } = frame.matrix;
    context.transform(a * map.bin_px[0], 0, 0, d * map.bin_px[1], e, f);
    context.drawImage(sheet, 0, 0);
  }
  return { key, set, draw, isShown: () => Boolean(map) };
}

function paint({ columns, rows, values }, highest) {
  const [colours, image] = [rampColours(), new ImageData(columns, rows)];
  values.forEach((value, bin) => {
    if (!value) return;
    const share = value / highest;
    const at = 4 * Math.round(255 * share);
    image.data.set(colours.subarray(at, at + 3), 4 * bin);
    image.data[4 * bin + 3] = 255 * OPACITY * Math.min(1, 12 * share);
  });
  const sheet = new OffscreenCanvas(columns, rows);
  sheet.getContext("2d").putImageData(image, 0, 0);
  return sheet;
}

function rampColours() {
  const context = new OffscreenCanvas(256, 1).getContext("2d");
  context.fillStyle = context.createLinearGradient(0, 0, 256, 0);
  RAMP.forEach((colour, index) => context.fillStyle.addColorStop(index / (RAMP.length - 1), colour));
  context.fillRect(0, 0, 256, 1);
  return context.getImageData(0, 0, 256, 1).data;
}
