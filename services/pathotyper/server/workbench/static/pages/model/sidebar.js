// The types with their keys and counts, and how the round is getting on.

import { button } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { typeLabel } from "../../components/palette.js";
import { progressBar } from "../../components/progress.js";
import { succession } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { counted, number } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { link } from "../../lib/router.js";
import { isUnderWay } from "./lesson.js";
import { editModel } from "./settings.js";

export function sidebar(lesson) {
  const [heading, round, notes] = [h("h1", {}), h("div", { class: "round", role: "status" }), h("div", { class: "stack" })];
  const types = h("div", { class: "types", role: "group", "aria-label": "Cell types" });
  const undo = button("Undo", lesson.undo, { key: "Z" });
  const nextKeys = succession(lesson.signal);
  let [rows, pressed] = [[], undefined];

  function build() {
    const named = lesson.model.types.map((type) => [type.number, typeLabel(type), type.key]);
    rows = [...named, [null, h("span", { class: "type soft" }, "Ignore"), "x"]].map(([type, label, key]) => {
      const count = h("small", {});
      const choose = () => lesson.emit("type", type);
      return { type, key, count, choose, element: button([label, count], choose, { key: key.toUpperCase() }) };
    });
    fill(types, rows.map(({ element }) => element));
    shortcuts(Object.fromEntries(rows.map(({ key, choose }) => [key, choose])), nextKeys());
  }

  function update() {
    const { id, name, ignored, disputed, stray, outdated_biopsies: outdated } = lesson.model;
    heading.textContent = name;
    for (const row of rows) {
      row.count.textContent = number(row.type === null ? ignored : lesson.type(row.type).labels);
      if (pressed !== undefined) row.element.ariaPressed = String(row.type === pressed);
    }
    const to = (view, query, text) => h("a", { href: link(`/models/${id}/${view}`, query) }, text);
    fill(
      notes,
      disputed > 0 && notice(["Labellers disagree on ", to("gallery", { only: "disputed" }, counted(disputed, "cell")), "."], "warning"),
      stray > 0 && notice(`${counted(stray, "label lies", "labels lie")} on excluded tissue, an unfit slide or no nucleus. The model does not learn from those.`),
      outdated > 0 && notice([to("publish", {}, "Re-analyse"), ` ${counted(outdated, "biopsy", "biopsies")} to learn from again.`], "warning"),
    );
  }

  function showRound(job) {
    if (isUnderWay(job)) fill(round, h("small", {}, job.stage ?? "Waiting for a worker"), progressBar(job.share_done, "Round"));
    else if (job.error) fill(round, notice(`The round failed. ${job.error}`, "failure"));
    else fill(round, h("small", {}, "Up to date with the labels."));
  }

  lesson.on("types", build);
  lesson.on("model", update);
  lesson.on("job", ({ kind, job }) => kind === "round" && showRound(job));
  lesson.on("armed", (type) => {
    pressed = type;
    update();
  });
  shortcuts({ z: () => undo.click() }, lesson.signal);
  build();
  update();
  showRound(lesson.model.jobs.round);
  return h(
    "aside",
    { class: "stack", "aria-label": "Model" },
    h("header", {}, heading, h("small", {}, [lesson.model.assay, lesson.model.site].filter(Boolean).join(" · "))),
    types,
    h("div", { class: "row" }, undo, lesson.model.may_change && button("Settings…", () => editModel(lesson))),
    round,
    notes,
  );
}
