// Changing a model's name, types and measure of uncertainty, and deleting it.

import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { field, select } from "../../components/fields.js";
import { del, patch } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { may } from "../../lib/holder.js";
import { navigate, refresh } from "../../lib/router.js";
import { forgetBatches } from "./shelf.js";

const STRATEGIES = [
  ["margin", "Margin: torn between two types"],
  ["entropy", "Entropy: spread over many types"],
  ["least_confidence", "Least confidence: no type is likely"],
];

export async function editModel({ model, path }) {
  const inputs = model.types.map(({ name }) => h("input", { value: name, maxlength: 64, "aria-label": `Type ${name}` }));
  const given = () => model.types.map(({ name }, index) => [name, inputs[index].value.trim()]);
  const saved = await dialog({
    title: "Settings",
    submit: "Save",
    body: [
      field("Name", h("input", { name: "name", value: model.name, required: true })),
      h("div", { class: "field" }, h("b", {}, "Types"), h("div", { class: "type-names" }, inputs), h("small", {}, "Labels follow a new name. Clear a name to remove its type.")),
      field("More types", h("textarea", { name: "added", rows: 2 }), "One on each line."),
      field("Measure of doubt", select(STRATEGIES, { name: "strategy", value: model.strategy })),
      may("admin") && h("div", {}, button("Delete the model…", () => deleteModel(model, path))),
    ],
    onSubmit: ({ name, strategy, added }) =>
      patch(path, {
        name,
        strategy,
        rename_types: Object.fromEntries(given().filter(([old, now]) => now && now !== old)),
        remove_types: given().filter(([, now]) => !now).map(([old]) => old),
        add_types: added.split("\n").filter((line) => line.trim()),
      }),
  });
  if (saved) refresh();
}

async function deleteModel({ id, name, labels }, path) {
  const body = h("p", {}, `“${name}” and its ${counted(labels, "label")} will be gone for good. A study that is pinned to it stays so.`);
  if (!(await dialog({ title: "Delete the model?", body, submit: "Delete", kind: "danger", onSubmit: () => del(path) }))) return;
  forgetBatches(id);
  navigate("/models");
}
