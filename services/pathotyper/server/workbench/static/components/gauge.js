import { h } from "../lib/dom.js";
import { number, percent } from "../lib/format.js";

/** A plasma check. The scale is a square root, as in the report, which shows both 0 and a threshold far below the estimate. */
export function gauge({ percent: estimate, interval: [low, high], threshold_percent: threshold }) {
  const end = Math.max(1.15 * high, 4 * threshold);
  const at = (value) => `${100 * Math.sqrt(value / end)}%`;
  const style = { "--threshold": at(threshold), "--estimate": at(estimate), "--low": at(low), "--high": at(high) };
  return h(
    "div",
    {},
    h("div", { class: "plasma-gauge", style }, h("small", {}, `Threshold ${percent(threshold)}`), h("i", {}), h("b", {})),
    h("small", {}, `95% interval ${number(low, 2)}–${percent(high)}`),
  );
}
