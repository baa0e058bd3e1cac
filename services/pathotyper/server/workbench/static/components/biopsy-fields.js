import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { holder } from "../lib/holder.js";
import { field } from "./fields.js";

const NAMES = ["subject", "visit", "site", "joint", "batch", "name", "accession", "collected"];

export const fieldLabel = (name) => (name === "name" ? "Biopsy code" : words(name));

export const fieldInput = (name, attributes) => h("input", { type: name === "collected" ? "date" : "text", maxlength: 200, ...attributes });

export const pixelSizeInput = (attributes) => h("input", { type: "number", step: "any", min: 0.02, max: 40, ...attributes });

/** An input for each of a biopsy's fields, and then `more`. A site's key cannot name another site. */
export function biopsyFields(values, more) {
  const fixed = { site: holder().site };
  const input = (name) => fieldInput(name, { name, value: fixed[name] ?? values[name], readonly: Boolean(fixed[name]) });
  return h("div", { class: "field-grid" }, NAMES.map((name) => field(fieldLabel(name), input(name))), more);
}

/** The API takes null for what is not given. */
export const withoutBlanks = (fields) => Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value.trim() || null]));
