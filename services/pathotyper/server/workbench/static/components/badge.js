import { h } from "../lib/dom.js";
import { words } from "../lib/format.js";

/** A pathotype or a status, in its colour. */
export const badge = (code, label = words(code)) => h("span", { class: "badge", "data-code": code }, label);
