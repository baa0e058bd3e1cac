// The biopsies whose reports are older than the study's pin, and re-analysing them.

import { button } from "../../components/button.js";
import { table } from "../../components/table.js";
import { toast, toastFailure } from "../../components/toast.js";
import { pause, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { biopsyName, counted } from "../../lib/format.js";
import { poll } from "../../lib/retries.js";
import { link } from "../../lib/router.js";

const POLL_MS = 1000;
const REASON = "The study's models have changed";

export function outdatedBiopsies({ model: { assay }, signal, reload }) {
  const [heading, list] = [h("h2", {}), h("div", { class: "scrolling" })];
  const all = button("Re-analyse all", () => post("/v1/study/reanalyse", { assay, reason: REASON }).then(load), { kind: "primary" });
  const about = h("p", {}, "A new classifier reuses their stored nuclei and features. Each gets a new version; a signed one stays current.");
  const element = h("div", { class: "card stack", hidden: true }, h("div", { class: "page-head" }, heading, all), about, list);
  const one = (biopsy) =>
    button("Re-analyse", () => post(`/v1/biopsies/${biopsy.id}/reanalyse`, { reason: REASON }).then(load), { "aria-label": `Re-analyse ${biopsyName(biopsy)}` });
  const columns = [
    { label: "Biopsy", cell: (biopsy) => h("a", { href: link(`/biopsies/${biopsy.id}`) }, biopsyName(biopsy)) },
    { label: "Analysis", numeric: true, cell: (biopsy) => (biopsy.under_way ? "Under way" : [biopsy.error && h("small", {}, `${biopsy.error} `), one(biopsy)]) },
  ];
  let [shown, isWatching] = ["", false];

  /** Resolves to whether any is under way. */
  async function update() {
    const { items } = await poll("/v1/study/outdated", { query: { assay }, signal });
    heading.textContent = `${counted(items.length, "biopsy was", "biopsies were")} analysed with earlier models`;
    // Redrawing would take the keyboard's focus.
    if (shown !== (shown = JSON.stringify(items))) fill(list, table(columns, items, { label: "Outdated biopsies" }));
    element.hidden = !items.length;
    return items.some((biopsy) => biopsy.under_way);
  }

  async function watch() {
    isWatching = true;
    do await pause(POLL_MS, signal);
    while (await update());
    if (element.hidden) toast("Every biopsy has been re-analysed.");
    await reload();
  }

  async function load() {
    if ((await update()) && !isWatching) watch().catch(toastFailure).finally(() => (isWatching = false));
  }
  return { element, load };
}
