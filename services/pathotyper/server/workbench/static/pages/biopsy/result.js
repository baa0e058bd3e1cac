// The call and its reasons. Each part shows only if the report has it.

import { advice, checkReasons, tissueLeftOut } from "../../components/advice.js";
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
    version.signed_by && signature(report, version),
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
    actions,
  );
}

function signature(report, { signed_by, signed_at }) {
  const { reason, comment } = report.review?.signature ?? {};
  const sentences = [
    report.model_pathotype !== report.pathotype && `The model’s result was ${words(report.model_pathotype).toLowerCase()}.`,
    reason && `Reason for the result: ${reason}`,
    comment && `The signer’s comment: ${comment}`,
    ...tissueLeftOut(report),
  ];
  const lines = [h("b", {}, `Signed by ${signed_by}, ${moment(signed_at)}.`), ...sentences.filter(Boolean)];
  return notice(lines.map((line) => h("p", {}, line)), "signature user-text");
}

const plasmaBadge = ({ call, decisive }) => (decisive ? badge(call, call === "lymphoid" ? "Lymphoid" : "Not lymphoid") : badge("undecided", "Not decisive"));

const figure = (label, content) => h("div", {}, h("p", { class: "eyebrow" }, label), h("p", { class: "figure" }, content));
