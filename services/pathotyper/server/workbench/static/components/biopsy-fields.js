import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";
import { holder } from "../lib/holder.js";
import { field } from "./fields.js";

const NAMES = ["subject", "visit", "site", "joint", "batch", "name", "accession", "collected"];

/** An input for each of a biopsy's fields, and then `more`. A site's key cannot name another site. */
export function biopsyFields(values, more) {
  const fixed = { site: holder().site };
  const input = (name) => h("input", { name, type: name === "collected" ? "date" : "text", maxlength: 200, value: fixed[name] ?? values[name], readonly: Boolean(fixed[name]) });
  return h("div", { class: "field-grid" }, NAMES.map((name) => field(name === "name" ? "Biopsy code" : words(name), input(name))), more);
}

/** The API takes null for what is not given. */
export const withoutBlanks = (fields) => Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, value.trim() || null]));
