// The call and its reasons. Each part shows only if the report has it.

import { advice, checkReasons } from "../../components/advice.js";
import { badge } from "../../components/badge.js";
import { gauge } from "../../components/gauge.js";
import { notice } from "../../components/notice.js";
import { h } from "../../lib/dom.js";
import { moment, number, percent, words } from "../../lib/format.js";
import { facts } from "./section.js";

export function resultSection(report, readouts, version, actions) {
  const places = readouts.find((each) => each.gauge)?.gauge;
  const { pathotype, plasma, aggregates, quality } = report;
  const call = pathotype ?? (report.evaluable ? null : "not_evaluable");
  const overruled = report.model_pathotype !== pathotype && ` The model’s result was ${words(report.model_pathotype).toLowerCase()}.`;
  return h(
    "section",
    { class: "stack result", "aria-label": "Result" },
    h(
      "div",
      { class: "headline" },
      call && figure("Result", h("span", { "data-code": call }, words(call))),
      plasma?.call && figure("Plasma cells", percent(plasma.percent)),
    ),
    plasma?.call && gauge(places, plasma),
    advice(report),
    facts([
      plasma?.call && ["Plasma check", plasmaBadge(plasma)],
      aggregates?.call && ["Aggregate rule", badge(aggregates.call)],
      plasma?.call && ["Raw plasma calls", percent(plasma.counted_percent)],
      report.cells.total > 0 && ["Cells", number(report.cells.total)],
      ["Tissue", `${number(report.tissue_area_mm2, 2)} mm²`],
    ]),
    plasma?.call && h("details", {}, h("summary", {}, "What the checks found"), checkReasons(report)),
    quality.findings.filter(({ blocking }) => !blocking).map(({ message }) => notice(message, "warning")),
    report.review?.counts.some(({ status }) => status === "void") && plasma?.basis !== "count" && notice("A guided count is void: its cells have changed.", "warning"),
    version.signed_by && notice([`Signed by ${version.signed_by}, ${moment(version.signed_at)}.`, overruled]),
    report.review?.signature?.comment && h("p", {}, `The signer’s comment: ${report.review.signature.comment}`),
    actions,
  );
}

const plasmaBadge = ({ call, decisive }) => (decisive ? badge(call, call === "lymphoid" ? "Lymphoid" : "Not lymphoid") : badge("undecided", "Not decisive"));

const figure = (label, content) => h("div", {}, h("p", { class: "eyebrow" }, label), h("p", { class: "figure" }, content));
