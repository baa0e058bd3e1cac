// The dialog in which a user says what the slides are.

import { biopsyFields } from "../components/biopsy-fields.js";
import { dialog } from "../components/dialog.js";
import { field, select } from "../components/fields.js";
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted, size } from "../lib/format.js";

/** Biopsies that are uploaded together do not share these. */
const OWN_FIELDS = ["subject", "name", "accession", "collected"];

export const pixelSizeInput = (attributes) => h("input", { type: "number", step: "any", min: 0.02, max: 40, ...attributes });

/** Resolves to the biopsies to send, each as `{slides, fields}`, or to null. */
export async function describeSlides(slides, earlier = {}) {
  const { items: assays } = await get("/v1/assays");
  const rows = slides.map((slide) => ({
    slide,
    subject: h("input", { "aria-label": `Subject of ${slide.name}`, placeholder: "Subject", maxlength: 200, hidden: true }),
    mpp: pixelSizeInput({ "aria-label": `Pixel size of ${slide.name}`, placeholder: "As in the file", value: slide.mpp }),
  }));
  const list = rows.map(({ slide, subject, mpp }) =>
    h("li", {}, h("span", {}, slide.name, " ", h("small", {}, size(slide.size))), subject, mpp, h("small", {}, "µm/px")),
  );
  const assay = field("Assay", select(assays.map((name) => [name, name]), { name: "assay", value: earlier.assay }));
  const panel = h("input", { type: "file", accept: ".toml" });
  const fields = biopsyFields(earlier, [assay, field("Panel, for fluorescence", panel)]);

  // Neither is chosen beforehand, since to pool two patients' slides would give a wrong result.
  const grouping = Object.entries({ one: "Levels of one biopsy", each: "A biopsy each" }).map(([value, label]) => {
    const onchange = () => {
      rows.forEach(({ subject }) => (subject.hidden = value === "one"));
      for (const name of OWN_FIELDS) fields.querySelector(`.field:has([name=${name}])`).hidden = value === "each";
    };
    return h("label", { class: "check" }, h("input", { type: "radio", name: "grouping", required: true, value, onchange }), label);
  });

  return dialog({
    title: `Upload ${counted(slides.length, "slide")}`,
    submit: "Upload",
    body: [
      slides.length > 1 && h("div", { class: "row grouping", role: "radiogroup", "aria-label": "These slides are" }, h("b", {}, "These are"), grouping),
      fields,
      h("ul", { class: "slide-list" }, list),
      h("small", {}, "Use the trial’s codes, never a name. File names stay on this computer."),
    ],
    async onSubmit({ grouping: chosen, ...given }) {
      given.panel = (await panel.files[0]?.text()) ?? earlier.panel ?? "";
      rows.forEach(({ slide, mpp }) => (slide.mpp = mpp.value ? Number(mpp.value) : null));
      if (chosen !== "each") return [{ slides, fields: given }];
      for (const name of OWN_FIELDS) given[name] = "";
      return rows.map(({ slide, subject }) => ({ slides: [slide], fields: { ...given, subject: subject.value } }));
    },
  });
}
