import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";

/** A plasma check. The server gives its `places`, in percent of the length of the report's own scale. */
export function gauge(places, { interval: [low, high], threshold_percent: threshold }) {
  const style = Object.fromEntries(["threshold", "estimate", "low", "high"].map((name) => [`--${name}`, `${places[name]}%`]));
  return h(
    "div",
    {},
    h("div", { class: "plasma-gauge", style }, h("small", {}, `Threshold ${percent(threshold)}`), h("i", {}), h("b", {})),
    h("small", {}, `95% interval ${number(low, 2)}–${percent(high)}`),
  );
}
