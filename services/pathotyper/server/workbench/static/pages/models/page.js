// The study's own models, and beginning one.

import { badge } from "../../components/badge.js";
import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { field, select } from "../../components/fields.js";
import { table } from "../../components/table.js";
import { get, post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { moment, number, words } from "../../lib/format.js";
import { link, navigate, setTitle } from "../../lib/router.js";
import { outdatedBiopsies } from "../model/outdated.js";
import { inUseCard } from "./in-use.js";

const columns = (inUse) => [
  { label: "Name", cell: ({ id, name }) => [h("a", { href: link(`/models/${id}`) }, name), " ", inUse.has(id) && badge("diffuse", "In use")] },
  { label: "Assay", cell: ({ assay }) => assay },
  { label: "Learns from", cell: ({ site }) => site ?? "The whole study" },
  { label: "Labels", numeric: true, cell: ({ labels }) => number(labels) },
  { label: "Begun", cell: ({ created_at }) => moment(created_at) },
];
const EMPTY = "No model yet. Name the cell types, label a few of each, and it will ask about the cells that it is least sure of.";

export async function render(root, params, signal) {
  setTitle("Models");
  const [{ items, presets, in_use: inUse }, study] = await Promise.all([get("/v1/models", { signal }), get("/v1/study", { signal })]);
  const recipes = new Map([study.pin, ...study.other_pins].map(({ assay }) => [assay.name, assay.models.cells]));
  const assays = inUse.map(({ assay }) => assay);
  const outdated = assays.map((assay) => outdatedBiopsies({ model: { assay }, signal, reload: () => {} }));
  fill(
    root,
    h("div", { class: "page-head" }, h("h1", {}, "Models"), button("New model", () => begin(presets, assays), { kind: "primary" })),
    inUse.map((each) => inUseCard(each, items, recipes.get(each.assay))),
    h(
      "div",
      { class: "stack" },
      h("div", { class: "card" }, table(columns(new Set(inUse.map((each) => each.model_id))), items, { label: "Models", empty: EMPTY })),
      outdated.map(({ element }) => element),
    ),
  );
  await Promise.all(outdated.map(({ load }) => load()));
}

async function begin(presets, assays) {
  const types = h("textarea", { name: "types", rows: 8, required: true });
  const usePreset = () => (types.value = (presets[preset.value] ?? []).join("\n"));
  const options = Object.keys(presets).map((name) => [name, `${words(name)} synovium (Bell et al.)`]);
  const preset = select([...options, ["", "My own"]], { onchange: usePreset });
  usePreset();
  const model = await dialog({
    title: "New model",
    submit: "Begin",
    body: [
      field("Name", h("input", { name: "name", required: true, maxlength: 200 })),
      assays.length > 1 && field("Assay", select(assays.map((name) => [name, name]), { name: "assay" })),
      field("Start from", preset),
      field("Cell types", types, "One on each line. A pathotype needs the types lymphocyte and plasma."),
    ],
    onSubmit: (fields) => post("/v1/models", { ...fields, types: fields.types.split("\n").filter((line) => line.trim()) }),
  });
  if (model) navigate(`/models/${model.id}`);
}
