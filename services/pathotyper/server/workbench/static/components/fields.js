import { h } from "../lib/dom.js";

/** A control under its label. */
export const field = (label, control, hint) =>
  h("div", { class: "field" }, h("label", {}, h("span", {}, label), control), hint && h("small", {}, hint));

/** `options` are pairs of a value and its label. */
export const select = (options, { value, ...attributes } = {}) =>
  h("select", attributes, options.map(([own, label]) => h("option", { value: own, selected: String(own) === String(value) }, label)));

export const checkbox = (label, checked, onChange) =>
  h("label", { class: "check" }, h("input", { type: "checkbox", checked, onchange: (event) => onChange(event.target.checked) }), label);

export const reasonField = ({ required = true, hint = "It goes into the audit trail." } = {}) =>
  field(required ? "Reason" : "Reason (optional)", h("input", { name: "reason", maxlength: 1000, required }), hint);
