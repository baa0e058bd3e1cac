// The dialog in which a user says what the slides are.

import { biopsyFields } from "../components/biopsy-fields.js";
import { dialog } from "../components/dialog.js";
import { field, select } from "../components/fields.js";
import { notice } from "../components/notice.js";
import { get } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { confirmLoss, guardUnsaved } from "../lib/unsaved.js";
import { OWN_FIELDS, showThumbnails, slideRow } from "./rows.js";

const UNSENT = "These slides are not uploaded yet, so what you entered about them is not kept.";

/** Resolves to the biopsies to send, each as `{slides, fields}`, or to null. */
export async function describeSlides(slides, earlier = {}) {
  const { items: assays } = await get("/v1/assays");
  let rows = slides.map((slide) => slideRow(slide, slides.length > 1 && remove));
  const assay = field("Assay", select(assays.map((name) => [name, name]), { name: "assay", value: earlier.assay }));
  const panel = h("input", { type: "file", accept: ".toml" });
  const fields = biopsyFields(earlier, [assay, field("Panel, for fluorescence", panel)]);
  const shared = (name) => fields.querySelector(`[name=${name}]`);
  const warning = h("div", { role: "status" });
  let [isEach, isEdited] = [false, false];

  function warn() {
    const bySubject = Map.groupBy(rows, (row) => (isEach ? row.own.subject : shared("subject")).value.trim());
    const files = (own) => (own.length > 3 ? counted(own.length, "slide") : own.map((row) => row.slide.name).join(", "));
    const doubt = (subject, own) =>
      subject
        ? isEach && own.length > 1 && `${own.length} biopsies have the subject ${subject}. Check that they are one patient’s.`
        : `There is no subject${isEach ? ` for ${files(own)}` : ""}, so the result cannot be matched to a patient.`;
    const doubts = [...bySubject].map(([subject, own]) => doubt(subject, own)).filter(Boolean);
    fill(warning, doubts.length > 0 && notice(doubts.join(" "), "warning"));
  }

  function oninput() {
    isEdited = true;
    warn();
  }

  function remove(row) {
    const index = rows.indexOf(row);
    rows = rows.filter((each) => each !== row);
    row.element.remove();
    if (rows.length === 1) rows[0].element.querySelector("button").remove();
    (rows[index] ?? rows.at(-1)).mpp.focus();
    warn();
  }

  /** What was typed moves to where the user can see it. */
  function regroup({ target }) {
    isEach = target.value === "each";
    for (const name of OWN_FIELDS) {
      const [common, own] = [shared(name), rows.map((row) => row.own[name])];
      const typed = new Set(own.map(({ value }) => value).filter(Boolean));
      if (isEach) own.forEach((input) => (input.value ||= common.value));
      else if (typed.size === 1) [common.value] = typed;
      common.closest(".field").hidden = isEach;
    }
    rows.forEach((row) => row.showOwnFields(isEach));
    warn();
  }

  // Neither is chosen beforehand, since to pool two patients' slides would give a wrong result.
  const grouping = Object.entries({ one: "Levels of one biopsy, or its blocks", each: "A biopsy each" }).map(([value, label]) =>
    h("label", { class: "check" }, h("input", { type: "radio", name: "grouping", required: true, value, onchange: regroup }), label),
  );
  const closed = new AbortController();
  guardUnsaved(() => isEdited && UNSENT, closed.signal);
  warn();
  showThumbnails(rows, closed.signal);

  return dialog({
    title: `Upload ${counted(slides.length, "slide")}`,
    submit: "Upload",
    mayEscape: () => !isEdited || confirmLoss(UNSENT),
    body: h(
      "div",
      { class: "stack slide-form", oninput },
      slides.length > 1 && h("div", { class: "row grouping", role: "radiogroup", "aria-label": "These slides are" }, h("b", {}, "These are"), grouping),
      fields,
      h("ul", { class: "slide-list" }, rows.map((row) => row.element)),
      warning,
      h("small", {}, "Use the trial’s codes, never a name. File names stay on this computer."),
    ),
    async onSubmit({ grouping: _, ...given }) {
      given.panel = (await panel.files[0]?.text()) ?? earlier.panel ?? "";
      const read = rows.map((row) => row.read());
      if (!isEach) return [{ slides: read.map(({ slide }) => slide), fields: given }];
      return read.map(({ slide, own }) => ({ slides: [slide], fields: { ...given, ...own } }));
    },
  }).finally(() => closed.abort());
}
