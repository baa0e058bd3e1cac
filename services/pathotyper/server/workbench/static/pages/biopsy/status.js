import { analysisButton, analysisProgress, isUnderWay } from "../../components/analysis.js";
import { notice } from "../../components/notice.js";
import { pause } from "../../lib/api.js";
import { h, morph } from "../../lib/dom.js";
import { poll } from "../../lib/retries.js";
import { refresh, setQuery } from "../../lib/router.js";

const POLL_MS = 700;

/** The latest analysis, unless it has succeeded. When one does, the page turns to its report. */
export function statusBanner(biopsy, signal) {
  const element = h("div", {});
  const show = (state) => morph(element, h("div", { class: "status" }, describe(state), analysisButton(state, turnToLatest)));

  async function follow(state) {
    while (isUnderWay(state)) {
      show(state);
      await pause(POLL_MS, signal);
      state = await poll(`/v1/biopsies/${biopsy.id}`, { signal });
    }
    if (state.status !== "succeeded") show(state);
    else if (state !== biopsy) turnToLatest();
  }
  follow(biopsy);
  return [biopsy.withdrawn_at && notice(`Withdrawn, and left out of the results: ${biopsy.withdrawn_reason}`, "warning"), element];
}

/** Also for an analysis that has just been started, which may or may not be over by then. */
export function turnToLatest() {
  setQuery({ version: "latest", cell: null });
  refresh();
}

function describe(biopsy) {
  if (isUnderWay(biopsy)) return h("div", {}, biopsy.version && h("b", {}, "A new version is being made."), analysisProgress(biopsy));
  return biopsy.status === "failed" ? notice(`The analysis failed. ${biopsy.error}`, "failure") : notice("The analysis was cancelled.");
}
