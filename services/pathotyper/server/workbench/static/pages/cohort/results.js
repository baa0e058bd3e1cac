// The study's results, and how they are named and grouped.

import { getAll } from "../../lib/api.js";
import { biopsyName, words } from "../../lib/format.js";
import { link } from "../../lib/router.js";

export const PLASMA = "plasma_percent";
export const GROUPINGS = { pathotype: "Result", visit: "Visit", site: "Site", batch: "Batch", joint: "Joint", assay: "Assay" };

const ORIGINS = {
  model_sha256: "their model",
  tissue_sha256: "their tissue model",
  method_sha256: "their steps’ versions",
  device: "their device",
  threshold_percent: "their threshold",
  infiltrate_cutoff_per_mm2: "their infiltrate cut-off",
};
const OF_PLASMA = ["plasma_low_percent", "plasma_high_percent", "plasma_decisive", "plasma_basis"];
const MOST_LANES = 12;

/** `{items, measures}`: only the columns that the page shows, and the names of all read-outs. */
export async function loadResults(measure, signal) {
  const columns = [measure, "name", "subject", "status", "evaluable", ...Object.keys(GROUPINGS), ...Object.keys(ORIGINS), ...OF_PLASMA].join();
  const pages = await getAll("/v1/results", { signal, query: { columns, limit: 10000 } });
  const measures = new Set(pages.flatMap((page) => page.measures));
  for (const origin of Object.keys(ORIGINS)) measures.delete(origin);
  return { items: pages.flatMap((page) => page.items), measures: [...measures] };
}

/** A lane `{name, items}` for each group, its items from the lowest. The smallest groups share one. */
export function lanesOf(points, measure, grouping) {
  const groups = Map.groupBy(points, (item) => item[grouping] ?? null);
  const name = (key) => (key === null ? "Not given" : grouping === "pathotype" ? words(key) : key);
  const bySize = [...groups].map(([key, items]) => ({ name: name(key), items })).sort((a, b) => b.items.length - a.items.length);
  const rest = bySize.splice(bySize.length > MOST_LANES ? MOST_LANES - 1 : MOST_LANES);
  const lanes = bySize.sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
  if (rest.length) lanes.push({ name: `${rest.length} others`, items: rest.flatMap((lane) => lane.items) });
  lanes.forEach((lane) => lane.items.sort((a, b) => a[measure] - b[measure]));
  return lanes;
}

export const mixedOrigins = (points) =>
  Object.keys(ORIGINS).filter((column) => new Set(points.map((item) => item[column])).size > 1).map((column) => ORIGINS[column]);

/** Each biopsy's name, by its id. */
export const namesOf = (items) => new Map(items.map((item) => [item.biopsy, biopsyName({ ...item, id: item.biopsy })]));

export const nameOf = (item) => [biopsyName({ ...item, id: item.biopsy }), item.joint].filter(Boolean).join(" · ");
export const addressOf = (item) => link(`/biopsies/${item.biopsy}`);

export const measureName = (measure) =>
  measure === PLASMA ? "Plasma cells, %" : words(measure).replace(/ percent$/, ", %").replace("mm2", "mm²").replace(/\bum(2?)$/, (_, two) => (two ? "µm²" : "µm"));

export const valueText = (value, measure, digits = 3) =>
  value.toLocaleString("en-GB", Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits }) + (measure.endsWith("_percent") ? "%" : "");
