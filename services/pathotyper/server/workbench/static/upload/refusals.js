// What a user sees of an upload that the server has refused.

import { pixelSizeInput } from "../components/biopsy-fields.js";
import { button } from "../components/button.js";
import { field } from "../components/fields.js";
import { notice } from "../components/notice.js";
import { h } from "../lib/dom.js";

/** The frame shows this above every page. */
export const refusedUploads = h("div", { class: "refused-uploads", role: "log" });

/** Returns the function that takes the announcement down. */
export function announceRefusal(files) {
  const element = refusedUploads.appendChild(notice([`The upload of ${files} was refused. `, h("a", { href: "#/" }, "See why")], "warning"));
  return () => element.remove();
}

/** Returns `{element, slide}`: the cause with its remedies, and the slide at fault if one is. */
export function refusal({ message, code }, slides, { again, edit, leaveOut }) {
  const [, number, cause] = message.match(/^(?:Slide (\d+): )?(.*)/s);
  const slide = number ? slides[number - 1] : slides.length === 1 ? slides[0] : null;
  const remove = slide && slides.length > 1 && button(`Remove ${slide.name}`, () => leaveOut(slide));
  if (slide && code === "slide_rejected" && cause.includes("`mpp`")) {
    return { slide, element: askPixelSize(slide, cause.match(/states (.*?)\. /)?.[1], again, remove) };
  }
  const remedies = h("div", { class: "row" }, remove, button("Try again", again), button("Edit", edit));
  return { slide, element: [notice(slide ? `${slide.name}: ${cause}` : message, "failure"), remedies] };
}

function askPixelSize(slide, stated, onGiven, remove) {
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
    h("div", { class: "row" }, field("Pixel size, in µm", input), h("button", { class: "button primary" }, "Analyse"), remove),
    h("small", {}, hint),
  );
}
