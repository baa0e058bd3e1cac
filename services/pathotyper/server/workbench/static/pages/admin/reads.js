// Every reader's blind reads beside the model's results, and how well they agree.

import { badge } from "../../components/badge.js";
import { field, select } from "../../components/fields.js";
import { table } from "../../components/table.js";
import { get } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { moment, number, percent } from "../../lib/format.js";
import { link, setQuery, setTitle } from "../../lib/router.js";
import { KRENN } from "../blind/form.js";
import { loadResults, namesOf } from "../cohort/results.js";
import { agreementOfPairs } from "./agreement.js";

const FINDINGS = { pathotype: "Pathotype", ...KRENN };

export async function render(root, params, signal) {
  setTitle("Blind reads");
  const [{ items: reads }, { items: results }] = await Promise.all([get("/v1/reads", { signal }), loadResults("model_pathotype", signal)]);
  const model = { name: "The model", ratings: new Map(results.filter((row) => row.model_pathotype).map((row) => [row.biopsy, row.model_pathotype])) };
  const pairs = h("div", { class: "scrolls" });
  const chooser = select(Object.entries(FINDINGS), { value: params.finding, onchange: showPairs });

  function showPairs() {
    const finding = chooser.value;
    setQuery({ finding });
    const readers = [...Map.groupBy(reads, ({ reader }) => reader)].map(([name, own]) => ({
      name,
      ratings: new Map(own.filter((read) => read[finding] !== null).map((read) => [read.biopsy_id, read[finding]])),
    }));
    fill(pairs, pairTable(agreementOfPairs(finding === "pathotype" ? [...readers, model] : readers)));
  }

  const about = ["A kappa of 1 is full agreement, and 0 what chance gives. For intervals and weighted kappas, run ", h("code", {}, "pathotyper cohort agreement"), "."];
  fill(
    root,
    h("header", { class: "page-head" }, h("h1", {}, "Blind reads")),
    h(
      "div",
      { class: "stack" },
      h("section", { class: "card stack" }, h("div", { class: "page-head" }, h("h2", {}, "Agreement"), field("Finding", chooser)), pairs, h("small", {}, about)),
      h("section", { class: "card stack" }, h("h2", {}, "Reads"), h("div", { class: "scrolls" }, readTable(reads, model.ratings, namesOf(results)))),
    ),
  );
  showPairs();
}

function pairTable(pairs) {
  const columns = [
    { label: "Between", cell: ({ names }) => names.join(" and ") },
    { label: "Biopsies", numeric: true, cell: ({ shared }) => number(shared) },
    { label: "The same", numeric: true, cell: ({ same, shared }) => percent((100 * same) / shared, 0) },
    { label: "Cohen’s kappa", numeric: true, cell: ({ kappa }) => number(kappa, 2) },
  ];
  return table(columns, pairs, { label: "Agreement", empty: "No biopsy has two ratings of this yet." });
}

function readTable(reads, calls, names) {
  const nameOf = (read) => names.get(read.biopsy_id);
  const columns = [
    { label: "Biopsy", cell: (read) => h("a", { href: link(`/biopsies/${read.biopsy_id}`) }, nameOf(read)) },
    { label: "Reader", cell: (read) => read.reader },
    { label: "Pathotype", cell: (read) => badge(read.pathotype) },
    { label: "The model", cell: (read) => calls.has(read.biopsy_id) && badge(calls.get(read.biopsy_id)) },
    { label: "Grades", cell: (read) => read.aggregate_grades.join(" ") },
    { label: "Krenn: lining, resident cells, infiltrate", cell: (read) => Object.keys(KRENN).map((name) => number(read[name])).join(", ") },
    { label: "Read", cell: (read) => h("small", {}, moment(read.read_at), read.amended_at && `, changed ${moment(read.amended_at)}`) },
  ];
  const inOrder = reads.toSorted((one, other) => nameOf(one).localeCompare(nameOf(other), "en", { numeric: true }));
  return table(columns, inOrder, { label: "Reads", empty: "Nobody has recorded a blind read yet. It takes a key with the role reader." });
}
