// Correcting, re-analysing, withdrawing and deleting a biopsy.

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
  const withdraw = () => ({
    title: `Withdraw ${biopsyName(biopsy)}?`,
    body: [h("p", {}, "It stays on record with its reports, but leaves the study’s results. You can reinstate it."), reasonField()],
    submit: "Withdraw",
    onSubmit: (body) => post(`${path}/withdraw`, body),
  });
  const reinstate = () => ({
    title: `Reinstate ${biopsyName(biopsy)}?`,
    body: [h("p", {}, "It counts in the study’s results again."), reasonField()],
    submit: "Reinstate",
    onSubmit: (body) => post(`${path}/reinstate`, body),
  });
  const remove = () => ({
    title: `Delete ${biopsyName(biopsy)}?`,
    body: [h("p", {}, "Its slides, cells and reports are removed for good. Only its audit trail stays."), reasonField()],
    submit: "Delete",
    kind: "danger",
    onSubmit: (query) => del(path, { query }),
  });
  const inUse = !biopsy.withdrawn_at;
  const buttons = [
    inUse && ask("Correct details…", correct),
    inUse && may("reviewer") && !isUnderWay(biopsy) && ask("Re-analyse…", reanalyse),
    may(biopsy.signed ? "reviewer" : "submitter") && (inUse ? ask("Withdraw…", withdraw) : ask("Reinstate…", reinstate)),
    may("admin") && ask("Delete…", remove, () => navigate("/")),
  ];
  return section("Manage", { open: !biopsy.version }, h("div", { class: "row" }, buttons));
}
