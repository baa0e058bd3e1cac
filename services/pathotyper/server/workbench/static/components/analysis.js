// A biopsy's latest analysis: how far it is, and the ways to stop it and take it up.

import { post } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent } from "../lib/format.js";
import { may } from "../lib/holder.js";
import { button } from "./button.js";
import { progressBar } from "./progress.js";

export const isUnderWay = ({ status }) => status === "queued" || status === "running";

export function analysisProgress({ status, progress, tasks_total }) {
  const text = status === "queued" ? "Queued" : tasks_total ? percent(Math.floor(100 * progress), 0) : "Surveying";
  return h("div", { class: "analysis-progress" }, progressBar(tasks_total ? progress : null, "Analysis"), h("small", {}, text));
}

/** Cancel or Retry, where either applies. `onChange` gets the biopsy as it then stands. */
export function analysisButton(biopsy, onChange, options) {
  if (biopsy.status === "succeeded" || !may("submitter")) return null;
  const [label, verb] = isUnderWay(biopsy) ? ["Cancel", "cancel"] : ["Retry", "retry"];
  return button(label, async () => onChange(await post(`/v1/biopsies/${biopsy.id}/${verb}`)), options);
}
