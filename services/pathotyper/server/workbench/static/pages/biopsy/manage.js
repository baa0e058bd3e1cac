// Correcting, re-analysing, withdrawing and deleting a biopsy.

import { isUnderWay } from "../../components/analysis.js";
import { biopsyFields, fieldInput, pixelSizeInput, withoutBlanks } from "../../components/biopsy-fields.js";
import { button, linkButton } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { field, reasonField } from "../../components/fields.js";
import { toast } from "../../components/toast.js";
import { del, get, patch, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { biopsyName } from "../../lib/format.js";
import { may } from "../../lib/holder.js";
import { link, navigate } from "../../lib/router.js";
import { hasUnsaved } from "../../lib/unsaved.js";
import { section } from "./section.js";
import { turnToLatest } from "./status.js";

export function manageSection(biopsy, report) {
  if (!may("submitter")) return null;
  const path = `/v1/biopsies/${biopsy.id}`;
  const ask = (label, options, done = turnToLatest) =>
    button(label, async () => {
      // Each of these makes a version, to which the changes could no longer be applied.
      if (hasUnsaved()) toast("Apply or discard your changes to the tissue first.");
      else if (await dialog(await options())) done();
    });
  const correct = () => ({
    title: `Correct the details of ${biopsyName(biopsy)}`,
    body: [biopsyFields(biopsy), reasonField()],
    submit: "Correct",
    // The fields that were left alone may have been corrected elsewhere since the page was opened.
    onSubmit: (fields) => patch(path, Object.fromEntries(Object.entries(withoutBlanks(fields)).filter(([name, value]) => value !== biopsy[name]))),
  });
  async function resize() {
    const { items: slides } = await get(`${path}/slides`);
    const inputs = slides.map(({ mpp }) => pixelSizeInput({ placeholder: "As in the file", value: mpp }));
    const fields = inputs.map((input, index) => field(slides.length > 1 ? `Pixel size of slide ${index + 1}, in µm` : "Pixel size, in µm", input));
    const about = "The scanner’s software shows it. The slide is analysed again: regions and decisions on fragments are kept, and a guided count becomes void.";
    return {
      title: `Correct the pixel size of ${biopsyName(biopsy)}`,
      body: [h("p", {}, about), h("div", { class: "field-grid" }, fields), reasonField()],
      submit: "Correct",
      onSubmit: ({ reason }) => patch(path, { mpp: inputs.map(({ value }) => (value ? Number(value) : null)), reason, latest_version: biopsy.latest_version }),
    };
  }
  async function regroup() {
    const { items: slides } = await get(`${path}/slides`);
    const inputs = slides.map(({ block }) => fieldInput("block", { value: block }));
    const about = "Slides of one block are levels of the same tissue, and different blocks add up. The result is decided again from the same cells.";
    return {
      title: `Correct the blocks of ${biopsyName(biopsy)}`,
      body: [h("p", {}, about), h("div", { class: "field-grid" }, inputs.map((input, index) => field(`Block of slide ${index + 1}`, input))), reasonField()],
      submit: "Correct",
      onSubmit: ({ reason }) => patch(path, { block: inputs.map(({ value }) => value), reason, latest_version: biopsy.latest_version }),
    };
  }
  const reanalyse = () => ({
    title: `Re-analyse ${biopsyName(biopsy)}`,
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
    inUse && ask("Correct pixel size…", resize),
    inUse && ask("Correct blocks…", regroup),
    inUse && may("reviewer") && !isUnderWay(biopsy) && ask("Re-analyse…", reanalyse),
    may(biopsy.signed ? "reviewer" : "submitter") && (inUse ? ask("Withdraw…", withdraw) : ask("Reinstate…", reinstate)),
    may("admin") && linkButton("Audit trail", link(`/biopsies/${biopsy.id}/audit`)),
    may("admin") && ask("Delete…", remove, () => navigate("/")),
  ];
  const isMendedHere = ({ code }) => ["wrong_pixel_size", "too_coarse", "unlike_levels"].includes(code);
  return section("Manage", { open: !report || report.quality.findings.some(isMendedHere) }, h("div", { class: "row" }, buttons));
}
