// The types with their keys and counts, and how the round is getting on.

import { button } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { typeLabel } from "../../components/palette.js";
import { progressBar } from "../../components/progress.js";
import { fill, h } from "../../lib/dom.js";
import { counted, number } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { link } from "../../lib/router.js";
import { isUnderWay, KEYS } from "./lesson.js";
import { editModel } from "./settings.js";

export function sidebar(lesson) {
  const [heading, round, notes] = [h("h1", {}), h("div", { class: "round", role: "status" }), h("div", { class: "stack" })];
  const types = h("div", { class: "types", role: "group", "aria-label": "Cell types" });
  const undo = button("Undo", lesson.undo, { key: "Z" });
  let [rows, pressed] = [[], undefined];

  function build() {
    const named = lesson.model.types.map((type, index) => [type.name, typeLabel(type), KEYS[index]]);
    rows = [...named, [null, h("span", { class: "type soft" }, "Ignore"), "x"]].map(([name, label, key]) => {
      const count = h("small", {});
      const choose = () => lesson.emit("type", name);
      return { name, key, count, choose, element: button([label, count], choose, { key: key.toUpperCase() }) };
    });
    fill(types, rows.map(({ element }) => element));
  }

  function update() {
    const { id, name, ignored, disputed, stray, outdated_biopsies: outdated } = lesson.model;
    const shown = rows.slice(0, -1).map((row) => row.name);
    if (JSON.stringify(shown) !== JSON.stringify(lesson.model.types.map((type) => type.name))) build();
    heading.textContent = name;
    for (const row of rows) {
      row.count.textContent = number(row.name === null ? ignored : lesson.type(row.name).labels);
      if (pressed !== undefined) row.element.ariaPressed = String(row.name === pressed);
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

  lesson.on("model", update);
  lesson.on("job", ({ kind, job }) => kind === "round" && showRound(job));
  lesson.on("armed", (name) => {
    pressed = name;
    update();
  });
  const press = (key) => () => rows.find((row) => row.key === key)?.choose();
  shortcuts({ ...Object.fromEntries([...KEYS, "x"].map((key) => [key, press(key)])), z: () => undo.click() }, lesson.signal);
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
