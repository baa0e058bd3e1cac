import { badge } from "../../components/badge.js";
import { table } from "../../components/table.js";
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { biopsyName, moment } from "../../lib/format.js";

export async function render(root, params, signal) {
  const { items } = await get("/v1/biopsies", { signal });
  const columns = [
    { label: "Biopsy", cell: biopsyName },
    { label: "Result", cell: (biopsy) => badge(biopsy.pathotype ?? biopsy.status) },
    { label: "Received", cell: (biopsy) => moment(biopsy.created_at) },
  ];
  fill(root, h("header", { class: "page-head" }, h("h1", {}, "Biopsies")), h("div", { class: "card" }, table(columns, items)));
}
