// One model: its types and its round at the side, and one of its views.

import { Problem } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { link, setTitle } from "../../lib/router.js";
import { openLesson } from "./lesson.js";
import { sidebar } from "./sidebar.js";

/** Each view's module exports `async show(root, lesson, params)`. */
const VIEWS = {
  slides: ["Slides", "slides.js"],
  uncertain: ["Least sure", "batch.js"],
  random: ["Random", "batch.js"],
  gallery: ["Gallery", "gallery.js"],
  map: ["Map", "map.js"],
  publish: ["Publish", "publish.js"],
};

export async function render(root, params, signal) {
  const [lesson] = await Promise.all([openLesson(params.id, signal), useStyles(import.meta.resolve("./page.css"))]);
  const view = params.view ?? (lesson.canGuess() ? "uncertain" : "slides");
  if (!Object.hasOwn(VIEWS, view)) throw new Problem({ status: 404, detail: "There is no such page." });
  const tabs = Object.entries(VIEWS).map(([name, [label]]) =>
    h("a", { href: link(`/models/${params.id}/${name}`), "aria-current": name === view && "page" }, label),
  );
  const body = h("section", { class: `view ${view}`, "aria-label": VIEWS[view][0] });
  setTitle(lesson.model.name);
  root.className = "full model";
  fill(root, h("nav", { "aria-label": "Views" }, tabs), body, sidebar(lesson));
  const { show } = await import(`./${VIEWS[view][1]}`);
  signal.throwIfAborted();
  await show(body, lesson, { ...params, view });
}
