// The whole scene in a corner, with the view's place on it.
// OpenSeadragon's own navigator would fetch the tiles of the whole slide.

import { h } from "../lib/dom.js";

const LONGEST_SIDE_PX = 150;

export function locator(picture, { width_px, height_px, pixel_size_um: [xUm, yUm] }) {
  const [widthUm, heightUm] = [width_px * xUm, height_px * yUm];
  const style = { width: `${(LONGEST_SIDE_PX * widthUm) / Math.max(widthUm, heightUm)}px`, "aspect-ratio": widthUm / heightUm };
  const mark = h("i", {});
  const element = h("div", { class: "locator floating", style, "aria-hidden": true, onpointerdown: go, onpointermove: go }, picture.overview, mark);

  function go(event) {
    if (!event.buttons) return;
    event.preventDefault();
    element.setPointerCapture(event.pointerId);
    picture.goTo({ x: (width_px * event.offsetX) / element.clientWidth, y: (height_px * event.offsetY) / element.clientHeight });
  }

  function update({ left, top, right, bottom }) {
    const insets = [top / height_px, 1 - right / width_px, 1 - bottom / height_px, left / width_px];
    element.hidden = insets.every((share) => share <= 0);
    mark.style.inset = insets.map((share) => `${100 * Math.max(0, share)}%`).join(" ");
  }
  return { element, update };
}
