// Where a link to a report or a file leads someone who was signed out. By now they have signed in.

import { Problem } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";

export function render(root, { path }) {
  if (!path?.startsWith("/v1/")) throw new Problem({ status: 404, code: "not_found", detail: "There is no such page." });
  fill(root, h("p", { class: "empty" }, "Your link is opening, or its file is being downloaded. ", h("a", { href: "#/" }, "Go to the workbench")));
  location.replace(path);
}
