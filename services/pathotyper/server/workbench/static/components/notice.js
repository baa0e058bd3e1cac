import { h } from "../lib/dom.js";

/** A message that stays in the page. `kind` may be "warning" or "failure". */
export const notice = (content, kind = "") => h("div", { class: `notice ${kind}`, role: kind === "failure" && "alert" }, content);
