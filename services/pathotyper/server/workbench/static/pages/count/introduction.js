// What a count is, and how long it is likely to take.

import { button } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { table } from "../../components/table.js";
import { h } from "../../lib/dom.js";
import { counted, number } from "../../lib/format.js";

export function introduction(state, begin) {
  const { threshold_percent: threshold, most_cells: most } = state;
  const columns = [
    { label: "If plasma cells are", cell: (row) => `${row.percent}%` },
    { label: "Confirms", cell: (row) => (row.percent >= threshold ? "Lymphoid" : "Not lymphoid") },
    { label: "Cells", numeric: true, cell: (row) => (row.cells ? number(row.cells) : `Over ${number(most)}`) },
    { label: "Minutes", numeric: true, cell: (row) => number(row.cells && Math.ceil(row.cells / 60)) },
  ];
  const about = h(
    "section",
    { class: "card stack" },
    h("h2", {}, "How it works"),
    h("p", {}, `You are shown cells drawn at random from the ${number(state.population)} that were found, a screenful at a time, and you mark the plasma cells. The result holds however poor the model is.`),
    h(
      "ul",
      {},
      h("li", {}, "Likely plasma cells come up more often, which the result allows for. So the screens look richer in them than the tissue is."),
      h("li", {}, `Stop when the check is decisive, or at any time after ${state.least_cells} cells. You can leave and come back.`),
      h("li", {}, "Exclude any fragment that is not synovium first. If the cells change, the count is void."),
      h("li", {}, "Cells are drawn once, and every count is listed in later reports."),
      h("li", {}, "The count cannot see nuclei that were never detected."),
    ),
    state.others.map((count) => notice(`An earlier count of ${counted(count.answered, "cell")} is void: the cells that it was drawn from have changed.`, "warning")),
    h("div", {}, button("Begin the count", begin, { kind: "primary" })),
  );
  const effort = h(
    "section",
    { class: "card stack" },
    h("h2", {}, "Likely effort"),
    table(columns, state.effort, { label: "Likely effort" }),
    h("small", {}, `Medians of simulated counts of this biopsy, against the threshold of ${threshold}%. They assume a second a cell, and that the model knows where the plasma cells lie. A share close to the threshold may never be decisive.`),
  );
  return h("div", { class: "count-introduction" }, about, effort);
}
