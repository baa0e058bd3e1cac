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

const ABOUT_F1 = "F1 runs from 0, when no cell of a type is right, to 1, when the model finds them all and takes no other cell for one. Macro F1 is its mean over the types.";
const TONES = { use: "good", unproven: "warning", avoid: "failure" };

export const mayPin = () => may("admin") && !holder().site;

export function versionCard(lesson, { version, pinned, published_by, created_at, assessment, verdict }, onPinned) {
  const path = `${lesson.path}/versions/${version}`;
  const figure = (label, cell) => ({ label, cell, numeric: true });
  const columns = [
    { label: "Type", cell: ({ name }) => labelOf(lesson, name) },
    figure("Labels", ({ labels }) => number(labels)),
    figure("F1", ({ f1 }) => number(f1, 2)),
    figure("Drawn at random", ({ random_labels }) => number(random_labels)),
    figure("F1 on those", ({ random_f1 }) => h("b", {}, number(random_f1, 2))),
  ];
  return h(
    "article",
    { class: "card stack", "aria-label": `Version ${version}` },
    h(
      "div",
      { class: "page-head" },
      h("div", {}, h("h2", {}, `Version ${version} `, pinned && badge("diffuse", "In use")), h("small", {}, `${moment(created_at)} · ${published_by}`)),
      linkButton("Full assessment", `${path}/assessment.html`, { target: "_blank" }),
      linkButton("Download bundle", `${path}/bundle.zip`, { download: true }),
      mayPin() && !pinned && button("Pin the study to it…", () => pin(path, version, verdict).then((done) => done && onPinned())),
    ),
    verdictOf(verdict),
    headline(assessment),
    table(columns, assessment.types, { label: `Scores of version ${version}` }),
    h("small", {}, ABOUT_F1),
  );
}

function headline({ random_macro_f1, macro_f1, subjects }) {
  const cells = random_macro_f1 === null ? "on all labels" : "on the random cells";
  const figure = h("span", { class: "figure" }, number(random_macro_f1 ?? macro_f1, 2));
  return h("p", {}, figure, ` macro F1 ${cells}. Each of the ${counted(subjects, "subject")} was scored by a model that had not seen it.`);
}

function verdictOf({ advice, headline: title, reason, plasma, mistakes }) {
  const wrong = mistakes.length > 0 && h("div", {}, h("b", {}, "Types that it often gets wrong"), h("ul", {}, mistakes.map((text) => h("li", {}, text))));
  return h("div", { class: `notice verdict stack ${TONES[advice]}` }, h("p", {}, h("b", {}, title), ` ${reason}`), plasma && h("p", {}, plasma), wrong);
}

function pin(path, version, verdict) {
  return dialog({
    title: `Pin the study to version ${version}?`,
    ...(verdict.advice === "avoid" ? { submit: "Pin it anyway", kind: "danger" } : { submit: "Pin" }),
    body: [
      verdictOf(verdict),
      h("p", {}, "New analyses will use it, with its own provisional threshold unless the study sets one. No report changes until its biopsy is re-analysed."),
      reasonField(),
    ],
    onSubmit: (fields) => post(`${path}/pin`, fields),
  });
}
