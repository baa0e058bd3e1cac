// A blind read: the bare slide beside a form.

import { linkButton } from "../../components/button.js";
import { select } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { toast } from "../../components/toast.js";
import { get, post, succession } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { biopsyName, sceneNames } from "../../lib/format.js";
import { patiently } from "../../lib/retries.js";
import { link, navigate, setTitle } from "../../lib/router.js";
import { guardForm } from "../../lib/unsaved.js";
import { createViewer } from "../../viewer/viewer.js";
import { readForm } from "./form.js";

export async function render(root, { id }, signal) {
  const path = `/v1/biopsies/${id}/read`;
  const [{ version, scenes, read }] = await Promise.all([get(path, { signal }), useStyles(import.meta.resolve("./page.css"))]);
  setTitle("Blind read");
  if (!version) return fill(root, notice("This biopsy can be read once it has been analysed."));

  async function save(findings) {
    await patiently(() => post(path, findings, { signal }), signal);
    markSaved();
    toast("Your read is recorded.");
    const [next] = (await get("/v1/reads/queue", { signal })).biopsy_ids;
    navigate(next ? `/biopsies/${next}/blind` : "/reads");
  }

  const form = readForm(read, save);
  const markSaved = guardForm(form, "Your read is not recorded.", signal);
  const stage = h("div", { class: "scene" });
  const chooser = select([...sceneNames(scenes).entries()], { "aria-label": "Slide", hidden: scenes.length < 2, onchange: open });
  const nextScene = succession(signal);
  function open() {
    return createViewer(stage, { biopsy: id, version, ...scenes[chooser.value], cells: "none", signal: nextScene() });
  }

  const head = h("header", { class: "row" }, h("h1", {}, biopsyName({ id })), linkButton("Queue", link("/reads"), { kind: "quiet" }));
  root.className = "full blind";
  fill(root, stage, h("aside", { class: "stack", "aria-label": "Blind read" }, head, chooser, form));
  const viewer = await open();
  // The reader may have begun on the form while the slide was opening.
  if (!root.querySelector("aside").contains(document.activeElement)) viewer.focus();
}
