// The classifier that an assay's new analyses use, and the way back to the starter.

import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { reasonField } from "../../components/fields.js";
import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { link, refresh } from "../../lib/router.js";
import { mayPin } from "../model/version.js";

const KINDS = {
  starter: "the starter model",
  other: "a model that is not listed here, such as an earlier release's starter",
  none: "no model, so its cells are untyped",
};

/** `recipe` is what the assay's recipe names as its classifier. */
export function inUseCard({ assay, kind, model_id: id, version }, models, recipe) {
  const own = models.find((model) => model.id === id);
  const name = own ? h("a", { href: link(`/models/${id}/publish`) }, `${own.name}, version ${version}`) : KINDS[kind];
  const way = recipe === "optional" ? "Go back to untyped cells" : "Go back to the starter";
  const canReturn = mayPin() && recipe !== "required" && (kind === "published" || kind === "other");
  return h(
    "section",
    { class: "card page-head", "aria-label": `In use for ${assay}` },
    h("p", {}, `The assay ${assay} uses `, h("b", {}, name), "."),
    canReturn && button(`${way}…`, () => goBack(assay, way)),
  );
}

async function goBack(assay, way) {
  const body = [h("p", {}, "This holds for new analyses. No report changes until its biopsy is re-analysed, and your own models stay."), reasonField()];
  if (await dialog({ title: `${way}?`, submit: "Go back", body, onSubmit: (fields) => post("/v1/study/starter", { assay, ...fields }) })) refresh();
}
