// A published version: its scores beside the model that the study had, its files, and pinning it.

import { badge } from "../../components/badge.js";
import { button, linkButton } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { reasonField } from "../../components/fields.js";
import { table } from "../../components/table.js";
import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, moment, number } from "../../lib/format.js";
import { holder, may } from "../../lib/holder.js";
import { labelOf } from "./grid.js";

export function versionCard(lesson, { version, pinned, published_by, created_at, assessment }, onPinned) {
  const [path, { comparison }] = [`${lesson.path}/versions/${version}`, assessment];
  const figure = (label, cell) => ({ label, cell, numeric: true });
  const columns = [
    { label: "Type", cell: ({ name }) => labelOf(lesson, name) },
    figure("Labels", ({ labels }) => number(labels)),
    figure("F1", ({ f1 }) => number(f1, 2)),
    figure("Drawn at random", ({ random_labels }) => number(random_labels)),
    figure("F1 on those", ({ random_f1 }) => h("b", {}, number(random_f1, 2))),
  ];
  const mayPin = may("admin") && !holder().site && !pinned;
  return h(
    "article",
    { class: "card stack", "aria-label": `Version ${version}` },
    h(
      "div",
      { class: "page-head" },
      h("div", {}, h("h2", {}, `Version ${version} `, pinned && badge("diffuse", "In use")), h("small", {}, `${moment(created_at)} · ${published_by}`)),
      linkButton("Full assessment", `${path}/assessment.html`, { target: "_blank" }),
      linkButton("Download bundle", `${path}/bundle.zip`, { download: true }),
      mayPin && button("Pin the study to it…", () => pin(path, version, comparison).then((done) => done && onPinned())),
    ),
    headline(assessment),
    comparison && verdictOf(comparison),
    table(columns, assessment.types, { label: `Scores of version ${version}` }),
  );
}

function headline({ random_macro_f1, macro_f1, subjects }) {
  const cells = random_macro_f1 === null ? "on all labels" : "on the random cells";
  const figure = h("span", { class: "figure" }, number(random_macro_f1 ?? macro_f1, 2));
  return h("p", {}, figure, ` macro F1 ${cells}. Each of the ${counted(subjects, "subject")} was scored by a model that had not seen it.`);
}

const verdictOf = ({ verdict, grounds }) => h("p", {}, h("b", {}, verdict), ` ${grounds}`);

function pin(path, version, comparison) {
  return dialog({
    title: `Pin the study to version ${version}?`,
    submit: "Pin",
    body: [
      comparison && verdictOf(comparison),
      h("p", {}, "New analyses will use it, with its own provisional threshold unless the study sets one. No report changes until its biopsy is re-analysed."),
      reasonField(),
    ],
    onSubmit: (fields) => post(`${path}/pin`, fields),
  });
}
