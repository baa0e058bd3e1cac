// Which tissue counts. Changes gather over a biopsy's slides, and one re-analysis applies them all.

import { isUnderWay } from "../../components/analysis.js";
import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { reasonField } from "../../components/fields.js";
import { post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { biopsyName, counted } from "../../lib/format.js";
import { refresh } from "../../lib/router.js";
import { confirmLoss, guardUnsaved } from "../../lib/unsaved.js";
import { fragmentList } from "./fragments.js";
import { regionTool } from "./region.js";
import { section } from "./section.js";
import { turnToLatest } from "./status.js";

const UNFINISHED = "The region that you are drawing is not finished. F finishes it.";

/** `reviewLinks` is null if the user may not review this biopsy. */
export function tissueReview(biopsy, report, reviewLinks, signal) {
  /** Of `{slide, number, decision}` and `{slide, region}`, each under a key of its own. */
  const changes = { fragments: new Map(), regions: new Map() };
  const editable = Boolean(reviewLinks) && report.version === biopsy.latest_version && !isUnderWay(biopsy);
  const [body, pending] = [h("div", { class: "stack" }), h("div", { class: "row pending" })];
  const countChanges = () => changes.fragments.size + changes.regions.size;
  let region = null;
  guardUnsaved(() => countChanges() && `${counted(countChanges(), "change to the tissue has", "changes to the tissue have")} not been applied.`, signal);
  guardUnsaved(() => region?.isDrawing() && UNFINISHED, signal);

  /** Resolves to whether no outline is half drawn any more. */
  async function settleDrawing() {
    if (region?.isDrawing() && (await confirmLoss(UNFINISHED))) region.stopDrawing();
    return !region?.isDrawing();
  }

  function forget(then) {
    Object.values(changes).forEach((some) => some.clear());
    region = null;
    then();
  }

  function onChange() {
    const count = countChanges();
    // A count or a signature would be of the tissue as it was.
    reviewLinks.inert = count > 0;
    const buttons = [button("Discard", () => forget(refresh), { kind: "quiet" }), button("Apply…", apply, { kind: "primary" })];
    fill(pending, count > 0 && [h("span", {}, counted(count, "change")), buttons]);
  }

  async function apply() {
    if (!(await settleDrawing())) return;
    const given = { version: report.version, fragments: [...changes.fragments.values()], regions: [...changes.regions.values()] };
    const sent = await dialog({
      title: `Re-analyse ${biopsyName(biopsy)} with these changes`,
      body: [h("p", {}, "This makes a new version. Later versions keep these decisions."), reasonField({ required: false })],
      submit: "Re-analyse",
      onSubmit: ({ reason }) => post(`/v1/biopsies/${biopsy.id}/tissue-decisions`, { ...given, reason: reason.trim() || null }),
    });
    if (sent) forget(turnToLatest);
  }

  /** Turn to a scene. Returns the layer of its fragments. */
  function attach(viewer, fragments, signal) {
    const slide = report.provenance.slides[viewer.place.slide];
    const confirms = "synovium_confirmed" in report ? "Synovium" : "Confirm";
    const list = fragmentList(viewer, fragments, { changes: changes.fragments, editable, confirms, onChange });
    // A region does not say which scene it lies on.
    region = regionTool(viewer, slide.region, { changes: changes.regions, editable: editable && slide.scenes.length === 1, onChange, signal });
    fill(body, list.element, region.element);
    return list.layer;
  }

  const note = { true: "Confirmed as synovium", false: "Not confirmed as synovium" }[report.synovium_confirmed];
  return { element: section("Tissue", { open: true, note }, body, pending), attach, settleDrawing };
}
