// One slide in the upload dialog: its picture, its place among the user's folders, and what is its own.

import { fieldInput, fieldLabel, pixelSizeInput } from "../components/biopsy-fields.js";
import { button } from "../components/button.js";
import { fill, h } from "../lib/dom.js";
import { size } from "../lib/format.js";
import { inTurn, sendSlide } from "./transfer.js";

/** Biopsies that are uploaded together do not share these. */
export const OWN_FIELDS = ["subject", "name", "accession", "collected"];

/** With `onRemove`, the row has a button that calls it with the row. */
export function slideRow(slide, onRemove) {
  const about = (label) => ({ "aria-label": `${label} of ${slide.name}` });
  const labelled = (label, input) => h("div", { class: "field" }, h("small", { "aria-hidden": true }, label), input);
  const own = Object.fromEntries(OWN_FIELDS.map((name) => [name, fieldInput(name, about(fieldLabel(name)))]));
  const ownFields = OWN_FIELDS.map((name) => labelled(fieldLabel(name), own[name]));
  const block = h("input", { ...about("Block"), maxlength: 200, value: slide.block });
  const mpp = pixelSizeInput({ ...about("Pixel size"), placeholder: "As in the file", value: slide.mpp });
  const picture = h("div", { class: "thumbnail" }, h("small", {}, "Sending…"));
  const remove = onRemove && button("Remove", () => onRemove(row), { kind: "quiet", "aria-label": `Remove ${slide.name}` });
  const row = {
    slide,
    own,
    mpp,
    picture,
    element: h(
      "li",
      {},
      picture,
      h("p", { class: "row" }, h("b", {}, slide.name), h("small", {}, size(slide.size)), remove),
      h("div", { class: "inputs" }, ownFields, labelled("Block", block), labelled("Pixel size, µm", mpp)),
    ),
    showOwnFields: (shown) => ownFields.forEach((element) => (element.hidden = !shown)),
    read: () => ({
      slide: Object.assign(slide, { mpp: mpp.value ? Number(mpp.value) : null, block: block.value.trim() || null }),
      own: Object.fromEntries(OWN_FIELDS.map((name) => [name, own[name].value])),
    }),
  };
  row.showOwnFields(false);
  return row;
}

/** Only the server can read a slide, so each is sent while the user types. None is begun once `signal` aborts. */
export async function showThumbnails(rows, signal) {
  for (const { slide, picture, element } of rows) {
    const image = h("img", { alt: `A view of ${slide.name}` });
    const isWanted = () => !signal.aborted && element.parentNode;
    try {
      await inTurn(async () => {
        if (isWanted()) await sendSlide(slide);
        if (!isWanted()) return;
        image.src = `/v1/uploads/${slide.upload}/thumbnail`;
        await image.decode();
        fill(picture, image);
      });
    } catch {
      // Whatever is wrong with the slide is said when it is submitted.
      fill(picture, h("small", {}, "No picture"));
    }
  }
}
