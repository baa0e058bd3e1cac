// From labels to a bundle: what is still needed, the versions, and using one in the study.

import { button } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { fill, h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { poll } from "../../lib/retries.js";
import { jobPanel } from "./job.js";
import { isUnderWay } from "./lesson.js";
import { drawnCells, needsList, unmetNeeds } from "./needs.js";
import { outdatedBiopsies } from "./outdated.js";
import { versionCard } from "./version.js";

export async function show(root, lesson) {
  const [readiness, versions] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  const [job, outdated] = [jobPanel(lesson, "publish", load), outdatedBiopsies(lesson)];
  const start = button("Publish a version", job.start, { kind: "primary", disabled: true });

  function showReadiness() {
    const { model } = lesson;
    const [isShort, lacking] = [unmetNeeds(model).length > 0, model.needs_for_pathotype];
    start.disabled = isShort || !model.may_change || isUnderWay(model.jobs.publish) || isUnderWay(model.jobs.round);
    fill(
      readiness,
      h("p", {}, `${counted(model.labels - model.ignored - model.stray, "label")}, ${drawnCells(model)} of them drawn at random. Publishing trains the full model, and tests it on subjects that it has not seen.`),
      isShort && notice([h("b", {}, "Still needed"), needsList(model)], "warning"),
      lacking.length > 0 && notice(`Without labels of ${lacking.join(" and ")}, by that name, it cannot give a pathotype, so the study cannot use it.`, "warning"),
      !model.may_change && notice("This model is the whole study's, so publishing needs a key for all of it."),
    );
  }

  async function load() {
    const [{ items }] = await Promise.all([poll(`${lesson.path}/versions`, { signal: lesson.signal }), outdated.load()]);
    await lesson.reload();
    fill(versions, items.map((version) => versionCard(lesson, version, load)));
  }

  lesson.on("model", showReadiness);
  lesson.on("job", ({ kind, job: { state } }) => kind === "publish" && state === "failed" && lesson.reload());
  fill(root, h("div", { class: "card stack" }, h("div", { class: "page-head" }, h("h2", {}, "The next version"), start), readiness, job.element), outdated.element, versions);
  await load();
}
