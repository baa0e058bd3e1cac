import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";

/** The pathotypes that a pathologist may give. */
export const RULINGS = ["lymphoid", "diffuse", "pauci_immune", "not_evaluable"].map((code) => [code, words(code)]);

/** One of a few, as a row of radio buttons. `options` are pairs of a value and its label. */
export function choices(legend, name, options, { value, required } = {}) {
  const radios = options.map(([own, label]) =>
    h("label", { class: "button" }, h("input", { type: "radio", name, value: own, required, checked: own === value }), label),
  );
  return h("fieldset", { class: "choices" }, h("legend", {}, legend), h("div", { class: "row" }, radios));
}
