// The scale bar, and the buttons for magnification.

import { button } from "../components/button.js";
import { h } from "../lib/dom.js";
import { number } from "../lib/format.js";

const LONGEST_BAR_PX = 150;
/** By the convention that 40× is 0.25 µm to a pixel. */
const MPP_AT_1X = 10;

export function controls(picture) {
  const bar = h("div", { class: "scale-bar" });
  const power = h("output", { "aria-label": "Magnification", "aria-live": "off" });
  const steps = [2, 5, 10, 20, 40].map((times) => button(`${times}×`, () => picture.goTo({ mpp: MPP_AT_1X / times }), { kind: "quiet" }));
  const zoom = h("div", { class: "zoom floating" }, button("Fit", () => picture.fit(), { kind: "quiet" }), steps, power);

  function update({ mpp }) {
    const longestUm = LONGEST_BAR_PX * mpp;
    const decade = 10 ** Math.floor(Math.log10(longestUm));
    const lengthUm = decade * [5, 2, 1].find((digit) => digit * decade <= longestUm);
    bar.style.width = `${lengthUm / mpp}px`;
    bar.textContent = lengthUm < 1000 ? `${lengthUm} µm` : `${lengthUm / 1000} mm`;
    power.textContent = `${number(MPP_AT_1X / mpp, mpp > 1 ? 1 : 0)}×`;
  }
  return { elements: [zoom, bar, h("div", { class: "crosshair" })], update };
}
