// One biopsy: its result beside its slides.

import { isUnderWay } from "../../components/analysis.js";
import { linkButton } from "../../components/button.js";
import { countNotice } from "../../components/count-notice.js";
import { select } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { get, succession } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { biopsyName, sceneNames } from "../../lib/format.js";
import { may } from "../../lib/holder.js";
import { link, setQuery, setTitle } from "../../lib/router.js";
import { aggregateSection } from "./aggregates.js";
import { manageSection } from "./manage.js";
import { readoutSections } from "./readouts.js";
import { recordSections, versionLink } from "./record.js";
import { resultSection } from "./result.js";
import { showScene } from "./scene.js";
import { statusBanner } from "./status.js";
import { tissueReview } from "./tissue.js";

export async function render(root, params, signal) {
  const path = `/v1/biopsies/${params.id}`;
  const [biopsy] = await Promise.all([get(path, { signal }), useStyles(import.meta.resolve("./page.css"))]);
  setTitle(biopsyName(biopsy));
  const heading = h("h1", {}, biopsyName(biopsy));
  if (!biopsy.version) {
    const hidden = biopsy.signed === false && notice("It has been analysed. This study shows a site its result once that is signed.");
    fill(root, h("div", { class: "unreported card stack" }, heading, statusBanner(biopsy, signal), hidden, manageSection(biopsy)));
    return;
  }

  const version = params.version === "latest" ? biopsy.latest_version : (params.version ?? biopsy.version);
  const ofVersion = (name) => get(`${path}/${name}`, { query: { version }, signal });
  const [report, { items: readouts }, { items: versions }] = await Promise.all([ofVersion("report"), ofVersion("readouts"), get(`${path}/versions`, { signal })]);
  setQuery({ version: report.version });
  const scenes = report.provenance.slides.flatMap((own, slide) => own.scenes.map((_, scene) => ({ slide, scene })));
  const indexOf = ({ slide = 0, scene = 0 }) => Math.max(0, scenes.findIndex((each) => each.slide === +slide && each.scene === +scene));
  const chooser = select([...sceneNames(scenes).entries()], { "aria-label": "Slide", hidden: scenes.length < 2, onchange: () => turnTo(scenes[chooser.value]) });
  const links = reviewLinks(biopsy, report);
  const tissue = tissueReview(biopsy, report, links, signal);
  const [stage, panel, recounted] = [h("div", { class: "scene" }), h("div", {}), h("div", {})];
  countNotice(biopsy.id, report, signal).then((warning) => fill(recounted, warning));
  const nextScene = succession(signal);
  let [viewer, index] = [null, null];

  /** `state` is as the address has it. */
  function open(state) {
    chooser.value = index = indexOf(state);
    const place = { biopsy: biopsy.id, version: report.version, ...scenes[index] };
    viewer = showScene({ stage, panel, tissue, place, state, signal: nextScene() });
    return viewer;
  }

  /** Go to a scene, or to a view of one. */
  async function turnTo({ slide, scene, x, y, mpp }) {
    const current = indexOf({ slide, scene }) === index && (await viewer.catch(() => null));
    if (current) return mpp && current.goTo({ x, y, mpp });
    if (!(await tissue.settleDrawing())) return (chooser.value = index);
    return open(setQuery({ slide, scene, x, y, mpp, cell: null }));
  }

  root.className = "full biopsy";
  fill(
    root,
    h(
      "aside",
      { "aria-label": "Report" },
      h("header", { class: "stack" }, heading, details(biopsy, report), statusBanner(biopsy, signal), otherVersion(biopsy, report), recounted),
      resultSection(report, readouts, versions.find((each) => each.version === report.version), links),
      readoutSections(readouts),
      tissue.element,
      aggregateSection(report, turnTo),
      recordSections(biopsy, report, versions),
      manageSection(biopsy, report),
    ),
    stage,
    h("aside", { "aria-label": "Layers" }, chooser, panel),
  );
  await open(params);
}

function details({ id, name, accession, site, joint, batch, collected, assay }, { version }) {
  const whole = h("a", { href: `/v1/biopsies/${id}/report.html?version=${version}`, target: "_blank" }, "Whole report");
  return h("small", {}, [assay, name, accession, site, joint, batch, collected, `Version ${version}`].filter(Boolean).join(" · "), " · ", whole);
}

function otherVersion({ id, version, latest_version }, report) {
  if (report.version < version) return notice([versionLink(id, version), " is the current one."], "warning");
  if (report.version < latest_version) return notice([versionLink(id, latest_version), " is later, and is not signed."]);
  return report.version > version && notice([versionLink(id, version), " is signed, and stays current until this one is."]);
}

function reviewLinks(biopsy, report) {
  const { id, withdrawn_at } = biopsy;
  if (withdrawn_at || !may("reviewer")) return null;
  return h(
    "div",
    // The version on its way may be the very count or signature that these would ask for again.
    { class: "row", inert: isUnderWay(biopsy) },
    report.plasma?.call && linkButton("Guided count", link(`/biopsies/${id}/count`)),
    linkButton("Sign…", link(`/biopsies/${id}/sign`, { version: report.version }), { kind: report.review?.signature ? "" : "primary" }),
  );
}
