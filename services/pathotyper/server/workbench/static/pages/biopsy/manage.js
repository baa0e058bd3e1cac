// Correcting, re-analysing and deleting a biopsy.

import { isUnderWay } from "../../components/analysis.js";
import { biopsyFields, withoutBlanks } from "../../components/biopsy-fields.js";
import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { reasonField } from "../../components/fields.js";
import { del, patch, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { biopsyName } from "../../lib/format.js";
import { may } from "../../lib/holder.js";
import { navigate } from "../../lib/router.js";
import { section } from "./section.js";
import { turnToLatest } from "./status.js";

export function manageSection(biopsy) {
  if (!may("submitter")) return null;
  const path = `/v1/biopsies/${biopsy.id}`;
  const ask = (label, options, done = turnToLatest) => button(label, async () => (await dialog(options())) && done());
  const correct = () => ({
    title: "Correct the details",
    body: [biopsyFields(biopsy), reasonField()],
    submit: "Correct",
    // The fields that were left alone may have been corrected elsewhere since the page was opened.
    onSubmit: (fields) => patch(path, Object.fromEntries(Object.entries(withoutBlanks(fields)).filter(([name, value]) => value !== biopsy[name]))),
  });
  const reanalyse = () => ({
    title: "Re-analyse",
    body: [h("p", {}, "This makes a new version, with the study’s present models and settings."), reasonField({ required: false })],
    submit: "Re-analyse",
    onSubmit: (fields) => post(`${path}/reanalyse`, { ...withoutBlanks(fields), latest_version: biopsy.latest_version }),
  });
  const remove = () => ({
    title: `Delete ${biopsyName(biopsy)}?`,
    body: [h("p", {}, "Its slides, cells and reports are removed for good. Only its audit trail stays."), reasonField()],
    submit: "Delete",
    kind: "danger",
    onSubmit: (query) => del(path, { query }),
  });
  const buttons = [
    ask("Correct details…", correct),
    may("reviewer") && !isUnderWay(biopsy) && ask("Re-analyse…", reanalyse),
    may("admin") && ask("Delete…", remove, () => navigate("/")),
  ];
  return section("Manage", { open: !biopsy.version }, h("div", { class: "row" }, buttons));
}
