import { h } from "../lib/dom.js";
import { notice } from "./notice.js";

/** A report's first reason, its doubt and its next step. One of format 1 has only reasons. */
export const advice = ({ reasons, doubt, next_step: step, plasma }) => [
  (plasma?.call ? reasons.slice(0, 1) : reasons).map((reason) => h("p", { class: "why" }, reason)),
  doubt && notice(doubt, "warning"),
  step && h("p", { class: "reason" }, h("b", {}, "Next step: "), step),
];

/** What each of the two checks found. */
export const checkReasons = ({ reasons, plasma }) => (plasma?.call ? reasons.slice(1) : []).map((reason) => h("p", { class: "reason" }, reason));

/** A sentence for each way in which the result rests on less than the whole scan. */
export function tissueLeftOut({ provenance: { slides }, review }) {
  const ofSlide = (index) => (slides.length > 1 ? ` of slide ${index + 1}` : "");
  const excluded = (review?.excluded_fragments ?? []).map(({ slide, number }) => `fragment ${number}${ofSlide(slide)}`);
  const regions = slides.map(({ region }, index) => region && `Only a drawn region${ofSlide(index)} was analysed.`);
  return [...regions, excluded.length > 0 && `A reviewer excluded ${excluded.join(", ")}.`].filter(Boolean);
}
