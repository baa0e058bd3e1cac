// What a report rests on, its versions and its files.

import { badge } from "../../components/badge.js";
import { h } from "../../lib/dom.js";
import { moment, size } from "../../lib/format.js";
import { link } from "../../lib/router.js";
import { facts, section } from "./section.js";

export const versionLink = (id, version) => h("a", { href: link(`/biopsies/${id}`, { version }) }, `Version ${version}`);

export function recordSections(biopsy, report, versions) {
  const bundles = Object.entries(report.provenance.bundles).map(([kind, { name, version }]) => [`Model of ${kind}`, `${name} ${version}`]);
  return [
    section("What it rests on", {}, report.limitations.map((text) => h("p", { class: "reason" }, text)), facts(bundles)),
    section("Versions", { note: versions.length }, versions.toReversed().map((version) => versionItem(biopsy, version))),
    section("Downloads", {}, facts(Object.entries(versions.find((each) => each.version === report.version).files).map(([name, bytes]) => [fileLink(biopsy, report, name), size(bytes)]))),
  ];
}

function versionItem(biopsy, { version, pathotype, reason, created_at, signed_by }) {
  const about = [reason ?? "First analysis", signed_by, moment(created_at)].filter(Boolean).join(" · ");
  return h(
    "div",
    {},
    h("p", { class: "row" }, versionLink(biopsy.id, version), pathotype && badge(pathotype), version === biopsy.version && h("small", {}, "Current")),
    h("small", {}, about),
  );
}

function fileLink(biopsy, { version }, name) {
  const href = `/v1/biopsies/${biopsy.id}/versions/${version}/files/${name}`;
  return h("a", name.endsWith(".html") ? { href, target: "_blank" } : { href, download: true }, name);
}
