// The whole study at a glance: every biopsy's read-out, against the threshold.

import { badge } from "../../components/badge.js";
import { field, select } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { table } from "../../components/table.js";
import { succession } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { counted, number, words } from "../../lib/format.js";
import { setQuery, setTitle } from "../../lib/router.js";
import { createChart } from "./chart.js";
import { addressOf, GROUPINGS, lanesOf, loadResults, measureName, mixedOrigins, nameOf, PLASMA, valueText } from "./results.js";

const NEAREST = 10;

export async function render(root, params, signal) {
  setTitle("Cohort");
  let measure = params.measure ?? PLASMA;
  let grouping = Object.hasOwn(GROUPINGS, params.by) ? params.by : null;
  let [results] = await Promise.all([loadResults(measure, signal), useStyles(import.meta.resolve("./page.css"))]);
  if (results.measures.length && !results.measures.includes(measure)) {
    results = await loadResults((measure = results.measures[0]), signal);
  }
  grouping ??= results.items.some((item) => item.pathotype) ? "pathotype" : "assay";
  const [body, nextMeasure] = [h("div", { class: "stack" }), succession(signal)];
  const show = () => fill(body, view(results.items, measure, grouping, params, signal));

  async function chooseMeasure({ target }) {
    [measure, results] = [target.value, await loadResults(target.value, nextMeasure())];
    setQuery({ measure });
    show();
  }
  function chooseGrouping({ target }) {
    setQuery({ by: (grouping = target.value) });
    show();
  }
  const controls = results.measures.length > 0 && [
    field("Read-out", select(results.measures.map((name) => [name, measureName(name)]), { value: measure, onchange: chooseMeasure })),
    field("Rows by", select(Object.entries(GROUPINGS), { value: grouping, onchange: chooseGrouping })),
  ];
  fill(root, h("header", { class: "page-head" }, h("h1", {}, "Cohort"), controls), body);
  show();
}

function view(items, measure, grouping, params, signal) {
  const isShown = (item) => item.evaluable && typeof item[measure] === "number";
  const points = items.filter(isShown);
  const others = notShown(items.filter((item) => !isShown(item)));
  if (!points.length) return [h("p", { class: "card empty" }, "No biopsy has a result to show yet."), others];
  const thresholds = measure === PLASMA ? [...new Set(points.map((item) => item.threshold_percent))] : [];
  const detail = h("p", { class: "cohort-detail", role: "status" }, h("span", { class: "soft" }, "Point at a biopsy, or use the arrow keys. A click or Enter opens its slide."));
  const chart = createChart(lanesOf(points, measure, grouping), {
    measure,
    thresholds,
    signal,
    chosen: params.biopsy,
    onChoose: (item) => fill(detail, describe(item, measure)),
    onOpen(item) {
      // Coming back then finds the same point chosen.
      setQuery({ biopsy: item.biopsy });
      location.hash = addressOf(item);
    },
  });
  const mixed = mixedOrigins(points);
  return [
    mixed.length > 0 && notice(`These results differ in ${mixed.join(" and in ")}, so they may not be comparable.`, "warning"),
    tallies(items, points, measure),
    h("section", { class: "card" }, chart, detail),
    measure === PLASMA && nearest(points),
    others,
  ];
}

function tallies(items, points, measure) {
  const above = points.filter((item) => item[PLASMA] >= item.threshold_percent).length;
  const subjects = new Set(points.map((item) => item.subject).filter(Boolean)).size;
  const figures = [
    ["Shown", points.length, subjects ? `from ${counted(subjects, "subject")}` : "biopsies"],
    measure === PLASMA && ["At or above the threshold", above, `${number((100 * above) / points.length)}% of those shown`],
    measure === PLASMA && ["Not decisive", points.filter((item) => !item.plasma_decisive).length, "the interval spans the threshold"],
    ["Not shown", items.length - points.length, "not evaluable, or without this read-out"],
  ];
  const tally = ([label, count, note]) => h("div", { class: "card" }, h("p", { class: "eyebrow" }, label), h("p", { class: "figure" }, number(count)), h("small", {}, note));
  return h("div", { class: "cohort-tallies" }, figures.filter(Boolean).map(tally));
}

const interval = (item) => `${valueText(item.plasma_low_percent, PLASMA)} to ${valueText(item.plasma_high_percent, PLASMA)}`;

/** With enough digits to show on which side of the threshold a percentage lies. */
function ownValue(item, measure) {
  const side = (value) => measure === PLASMA && value >= item.threshold_percent;
  const digits = [3, 4, 5, 6].find((count) => side(Number(item[measure].toPrecision(count))) === side(item[measure]));
  return valueText(item[measure], measure, digits ?? 8);
}

const opener = (item) => h("a", { href: addressOf(item) }, nameOf(item));

const describe = (item, measure) => [
  opener(item),
  h("b", {}, ownValue(item, measure)),
  measure === PLASMA && h("span", { class: "soft" }, `95% interval ${interval(item)}`),
  item.pathotype && badge(item.pathotype),
];

function notShown(items) {
  const why = ({ status, evaluable }) => (evaluable ? "It has no such read-out" : evaluable === false ? "Not evaluable" : `No report: ${words(status).toLowerCase()}`);
  const columns = [
    { label: "Biopsy", cell: opener },
    { label: "Why", cell: why },
  ];
  const label = "Biopsies not shown";
  return items.length > 0 && h("section", { class: "card stack" }, h("h2", {}, label), table(columns, items, { label }));
}

function nearest(points) {
  const distance = (item) => Math.abs(item[PLASMA] - item.threshold_percent);
  const rows = points.toSorted((a, b) => distance(a) - distance(b)).slice(0, NEAREST);
  const columns = [
    { label: "Biopsy", cell: opener },
    { label: "Result", cell: (item) => badge(item.pathotype) },
    { label: "Rests on", cell: (item) => (item.plasma_basis === "count" ? "A guided count" : "The classifier") },
    { label: "Plasma cells", numeric: true, cell: (item) => ownValue(item, PLASMA) },
    { label: "95% interval", numeric: true, cell: interval },
  ];
  const label = "Nearest the threshold";
  return h("section", { class: "card stack" }, h("h2", {}, label), table(columns, rows, { label }));
}
