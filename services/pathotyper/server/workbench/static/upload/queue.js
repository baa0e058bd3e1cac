// Biopsies on their way to the server, one at a time. They go on while the user looks at other pages.

import { withoutBlanks } from "../components/biopsy-fields.js";
import { button } from "../components/button.js";
import { progressBar } from "../components/progress.js";
import { toast } from "../components/toast.js";
import { del, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { biopsyName, counted, size } from "../lib/format.js";
import { may } from "../lib/holder.js";
import { patiently } from "../lib/retries.js";
import { guardUnsaved } from "../lib/unsaved.js";
import { describeSlides } from "./form.js";
import { announceRefusal, refusal } from "./refusals.js";
import { dropSlides, inTurn, newIdempotencyKey, sendSlide } from "./transfer.js";

/** It fires `accepted` for each biopsy that the server takes. */
export const uploads = h("div", { class: "uploads stack", "aria-label": "Uploads", role: "group" });

guardUnsaved(() => uploads.childElementCount && `${counted(uploads.childElementCount, "upload has", "uploads have")} not been accepted yet.`);

/** Ask what the slides are, and send them. With `earlier` fields, to back out keeps the slides. Resolves to whether the user went ahead. */
export async function offerSlides(slides, earlier) {
  const biopsies = await describeSlides(slides, earlier);
  biopsies?.forEach(enqueue);
  const kept = biopsies?.flatMap((biopsy) => biopsy.slides) ?? (earlier ? slides : []);
  dropSlides(slides.filter((slide) => !kept.includes(slide)));
  return Boolean(biopsies);
}

function enqueue({ slides, fields }) {
  const [title, state] = [h("div", {}), h("div", { class: "stack" })];
  const card = h("div", { class: "card upload" }, title, state, button("Discard", discard, { kind: "quiet" }));
  const headers = newIdempotencyKey();
  const files = () => (slides.length > 3 ? counted(slides.length, "slide") : slides.map(({ name }) => name).join(", "));
  const name = () => (fields.subject.trim() || fields.name.trim() ? biopsyName(withoutBlanks(fields)) : files());
  const total = (measure) => slides.reduce((sum, slide) => sum + (slide[measure] ?? 0), 0);
  const show = (share, text) => fill(state, progressBar(share, `Upload of ${name()}`), h("small", {}, text));
  const showSent = () => show(total("sent") / total("size"), `${size(total("sent"))} of ${size(total("size"))}`);
  let [isDiscarded, endAnnouncement] = [false, () => {}];

  function start() {
    endAnnouncement();
    fill(title, h("b", {}, name()), name() !== files() && h("p", {}, h("small", {}, files())));
    show(0, "Waiting");
    slides.forEach((slide) => (slide.onProgress = showSent));
    inTurn(send).catch((error) => isDiscarded || refused(error));
  }

  async function send() {
    showSent();
    for (const slide of slides) if (!isDiscarded) await sendSlide(slide);
    if (isDiscarded) return;
    show(null, "Checking the slides");
    const body = { ...withoutBlanks(fields), slides: slides.map(({ upload, mpp, block }) => ({ upload, mpp, block })) };
    // Never aborted: only the answer tells whether a discard came in time.
    const biopsy = await patiently(() => post("/v1/biopsies", body, { headers }));
    close();
    if (isDiscarded) await takeBack(biopsy).catch(({ message }) => toast(`${name()} was accepted before you discarded it. ${message}`, "failure"));
    else toast(`${name()} is uploaded.`);
    uploads.dispatchEvent(new Event("accepted"));
  }

  function refused(error) {
    if (error.status === 404) slides.forEach((slide) => Object.assign(slide, { upload: null, sent: 0 })); // they have expired
    const edit = async () => (await offerSlides(slides, fields)) && close();
    const { element, slide } = refusal(error, slides, { again: start, edit, leaveOut });
    fill(state, element);
    endAnnouncement = announceRefusal(slide?.name ?? files());
  }

  function leaveOut(slide) {
    slides = slides.filter((each) => each !== slide);
    dropSlides([slide]);
    start();
  }

  function close() {
    endAnnouncement();
    card.remove();
  }

  async function discard() {
    isDiscarded = true;
    close();
    await dropSlides(slides);
  }

  uploads.append(card);
  start();
}

async function takeBack({ id }) {
  if (may("admin")) return del(`/v1/biopsies/${id}`, { query: { reason: "The upload was discarded" } });
  await post(`/v1/biopsies/${id}/cancel`);
  throw new Error("Its analysis is cancelled, and an admin can delete it.");
}
