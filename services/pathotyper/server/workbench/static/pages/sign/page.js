// Signing a version, or overruling it.

import { advice, checkReasons, tissueLeftOut } from "../../components/advice.js";
import { badge } from "../../components/badge.js";
import { linkButton } from "../../components/button.js";
import { countNotice } from "../../components/count-notice.js";
import { notice } from "../../components/notice.js";
import { table } from "../../components/table.js";
import { get } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { biopsyName, moment } from "../../lib/format.js";
import { link, setTitle } from "../../lib/router.js";
import { signingForm } from "./form.js";

export async function render(root, { id, version }, signal) {
  const path = `/v1/biopsies/${id}`;
  const biopsy = await get(path, { signal });
  const [report, { items: versions }] = await Promise.all([
    get(`${path}/report`, { query: { version: version ?? biopsy.latest_version }, signal }),
    get(`${path}/versions`, { signal }),
    useStyles(import.meta.resolve("./page.css")),
  ]);
  const recounted = await countNotice(id, report, signal);
  setTitle(`Sign ${biopsyName(biopsy)}`);
  const lastSigned = versions.findLast((each) => each.signed_by)?.version ?? 0;
  const address = ({ version }) => link(`/biopsies/${id}/sign`, { version });
  const columns = [
    { label: "Version", cell: (row) => [h("a", { href: address(row) }, row.version), row.version === biopsy.version && h("small", {}, " current")] },
    { label: "Result", cell: (row) => row.pathotype && badge(row.pathotype) },
    { label: "Why it was made", cell: (row) => row.reason ?? "First analysis" },
    { label: "Made", cell: (row) => moment(row.created_at) },
    { label: "Signed by", cell: (row) => row.signed_by },
  ];
  fill(
    root,
    h(
      "header",
      { class: "page-head" },
      h("h1", {}, "Sign ", h("span", { class: "soft" }, biopsyName(biopsy))),
      linkButton("Back to the report", link(`/biopsies/${id}`, { version: report.version }), { kind: "quiet" }),
    ),
    h(
      "div",
      { class: "signing" },
      summary(path, report, biopsy.latest_version, recounted),
      report.version < lastSigned ? notice(`Version ${lastSigned} is signed, so no earlier one can be.`) : signingForm(id, report, biopsy.latest_version, signal),
      h("section", { class: "card versions" }, table(columns, versions.toReversed(), { label: "Versions" })),
    ),
  );
}

function summary(path, report, latest, recounted) {
  const warnings = [
    ...tissueLeftOut(report),
    report.version < latest && `This is not the latest version: that is ${latest}. The signed copy will say so.`,
    report.synovium_confirmed === false && "Not every fragment has been confirmed as synovium or excluded.",
    !report.doubt && report.plasma?.decisive === false && `The plasma check is not decisive. ${report.plasma.basis === "count" ? "A longer" : "A guided"} count may settle it.`,
  ];
  return h(
    "section",
    { class: "card stack" },
    h("p", { class: "eyebrow" }, `Version ${report.version}`),
    report.pathotype && h("p", { class: "verdict" }, badge(report.pathotype)),
    recounted,
    advice(report),
    checkReasons(report),
    warnings.map((warning) => warning && notice(warning, "warning")),
    h("p", {}, h("a", { href: `${path}/report.html?version=${report.version}`, target: "_blank" }, "Open the whole report")),
  );
}
