import { analysisButton, analysisProgress, isUnderWay } from "../../components/analysis.js";
import { badge } from "../../components/badge.js";
import { linkButton } from "../../components/button.js";
import { table } from "../../components/table.js";
import { h, morph } from "../../lib/dom.js";
import { biopsyName, moment, percent } from "../../lib/format.js";
import { link } from "../../lib/router.js";

export function biopsyTable(onChange) {
  const element = h("div", { class: "card biopsies" });
  const columns = [
    { label: "Biopsy", cell: (biopsy) => h("a", { href: link(`/biopsies/${biopsy.id}`) }, biopsyName(biopsy)) },
    { label: "Details", cell: ({ name, accession, site, joint, batch, assay }) => h("small", {}, [assay, name, accession, site, joint, batch].filter(Boolean).join(" · ")) },
    { label: "Plasma cells", numeric: true, cell: (biopsy) => percent(biopsy.plasma_percent) },
    { label: "Result", cell: result },
    { label: "Review", cell: (biopsy) => h("small", {}, review(biopsy)) },
    { label: "Received", cell: (biopsy) => h("small", {}, moment(biopsy.created_at)) },
    { label: "Actions", numeric: true, cell: (biopsy) => actions(biopsy, onChange) },
  ];
  return { element, show: (biopsies, empty) => morph(element, table(columns, biopsies, { label: "Biopsies", empty })) };
}

function result(biopsy) {
  if (isUnderWay(biopsy)) return analysisProgress(biopsy);
  const { pathotype, status, error, evaluable, main_reason: reason, doubt } = biopsy;
  const reported = biopsy.version && (pathotype ? badge(pathotype) : evaluable ? badge("succeeded", "Analysed") : badge("not_evaluable"));
  return [reported, " ", status !== "succeeded" && badge(status), cause(error ?? reason), !error && cause(doubt, "doubt")];
}

const cause = (text, kind = "") => text && h("small", { class: `cause ${kind}` }, text);

function review({ version, latest_version, signed, synovium_confirmed, withdrawn_at }) {
  if (withdrawn_at) return badge("cancelled", "Withdrawn");
  if (!version) return signed === false && "Hidden until it is signed";
  const signature = !signed ? "Unsigned" : latest_version > version ? "Signed, with a later version" : "Signed";
  return synovium_confirmed === false ? `${signature} · tissue unconfirmed` : signature;
}

function actions(biopsy, onChange) {
  const { id, version } = biopsy;
  const about = (verb) => ({ kind: "quiet", "aria-description": `${verb} of ${biopsyName(biopsy)}`, "data-biopsy": id });
  return [
    analysisButton(biopsy, onChange, about("The analysis")),
    version && linkButton("PDF", `/v1/biopsies/${id}/report.pdf`, { ...about("The report"), download: true }),
  ];
}
