import { h } from "../../lib/dom.js";

/** A part of a side panel that folds away. */
export const section = (title, { open = false, note } = {}, ...content) =>
  h("details", { open }, h("summary", {}, h("h2", { class: "eyebrow" }, title), h("small", {}, note)), h("div", { class: "stack" }, content));

/** Pairs of a name and its value. */
export const facts = (pairs) => h("dl", { class: "facts" }, pairs.filter(Boolean).map(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));
