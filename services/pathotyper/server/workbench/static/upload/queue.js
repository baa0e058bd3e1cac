// Biopsies on their way to the server, one at a time. They go on while the user looks at other pages.

import { withoutBlanks } from "../components/biopsy-fields.js";
import { button } from "../components/button.js";
import { field } from "../components/fields.js";
import { notice } from "../components/notice.js";
import { progressBar } from "../components/progress.js";
import { toast } from "../components/toast.js";
import { del, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { counted, size } from "../lib/format.js";
import { patiently } from "../lib/retries.js";
import { guardUnsaved } from "../lib/unsaved.js";
import { describeSlides, pixelSizeInput } from "./form.js";
import { sendSlide } from "./transfer.js";

/** It fires `accepted` for each biopsy that the server takes. */
export const uploads = h("div", { class: "uploads stack", "aria-label": "Uploads", role: "group" });
let turn = Promise.resolve();

guardUnsaved(() => uploads.childElementCount && `${counted(uploads.childElementCount, "upload has", "uploads have")} not been accepted yet.`);

/** Ask what the slides are, and send them. Resolves to whether the user went ahead. */
export async function offerSlides(slides, earlier) {
  const biopsies = await describeSlides(slides, earlier);
  biopsies?.forEach(enqueue);
  return Boolean(biopsies);
}

function enqueue({ slides, fields }) {
  const [stopping, state] = [new AbortController(), h("div", { class: "stack" })];
  const { signal } = stopping;
  const name = fields.subject.trim() || (slides.length > 1 ? counted(slides.length, "slide") : slides[0].name);
  const card = h("div", { class: "card upload" }, h("b", {}, name), state, button("Discard", discard, { kind: "quiet" }));
  const headers = { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const total = (measure) => slides.reduce((sum, slide) => sum + (slide[measure] ?? 0), 0);
  const show = (share, text) => fill(state, progressBar(share, `Upload of ${name}`), h("small", {}, text));
  const showSent = () => show(total("sent") / total("size"), `${size(total("sent"))} of ${size(total("size"))}`);

  function start() {
    show(0, "Waiting");
    turn = turn.then(send).catch((error) => signal.aborted || refused(error));
  }

  async function send() {
    showSent();
    for (const slide of slides) await sendSlide(slide, signal, showSent);
    show(null, "Checking the slides");
    const body = { ...withoutBlanks(fields), slides: slides.map(({ upload, mpp }) => ({ upload, mpp })) };
    await patiently(() => post("/v1/biopsies", body, { headers, signal }), signal);
    card.remove();
    toast(`${name} is uploaded.`);
    uploads.dispatchEvent(new Event("accepted"));
  }

  function refused({ message, code, status }) {
    if (status === 404) slides.forEach((slide) => Object.assign(slide, { upload: null, sent: 0 })); // they have expired
    if (code === "slide_rejected" && message.includes("`mpp`")) {
      const slide = slides[(message.match(/^Slide (\d+):/)?.[1] ?? 1) - 1];
      return fill(state, askPixelSize(slide, message.match(/states (.*?)\. /)?.[1], start));
    }
    const edit = async () => (await offerSlides(slides, fields)) && card.remove();
    fill(state, notice(message, "failure"), h("div", { class: "row" }, button("Try again", start), button("Edit", edit)));
  }

  async function discard() {
    stopping.abort();
    card.remove();
    await Promise.allSettled(slides.filter(({ upload }) => upload).map(({ upload }) => del(`/v1/uploads/${upload}`)));
  }

  uploads.append(card);
  start();
}

function askPixelSize(slide, stated, onGiven) {
  const input = pixelSizeInput({ required: true });
  function onsubmit(event) {
    event.preventDefault();
    slide.mpp = Number(input.value);
    onGiven();
  }
  const hint = "The scanner’s software shows it. A guess gives a wrong result. The slide need not be sent again.";
  return h(
    "form",
    { class: "stack", onsubmit },
    notice(`${slide.name} states ${stated ?? "no usable pixel size"}, and every measurement depends on it.`, "warning"),
    h("div", { class: "row" }, field("Pixel size, in µm", input), h("button", { class: "button primary" }, "Analyse")),
    h("small", {}, hint),
  );
}
