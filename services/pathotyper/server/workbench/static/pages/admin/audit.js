// Who did what and when, in the study or to one biopsy, the newest first.

import { linkButton } from "../../components/button.js";
import { table } from "../../components/table.js";
import { get, getAll } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { biopsyName, moment, words } from "../../lib/format.js";
import { link, setTitle } from "../../lib/router.js";
import { loadResults, namesOf } from "../cohort/results.js";

const PAGE_SIZE = 100;
const MOST_UNFOLDED_CHARACTERS = 400;

export async function render(root, { id, offset }, signal) {
  setTitle("Audit trail");
  const path = id ? `/biopsies/${id}/audit` : "/audit";
  const [page, names] = await Promise.all([
    get(`/v1${path}`, { query: { offset, limit: PAGE_SIZE, newest_first: true }, signal }),
    loadNames(id, signal),
  ]);
  const biopsyLink = (own) => (names.has(own) ? h("a", { href: link(`/biopsies/${own}`) }, names.get(own)) : biopsyName({ id: own }));
  const columns = [
    { label: "When", cell: ({ at }) => h("small", {}, moment(at)) },
    { label: "Who", cell: ({ actor }) => actor },
    { label: "What", cell: ({ action }) => words(action.replace(".", " ")) },
    { label: "Biopsy", cell: ({ biopsy_id: own }) => own && biopsyLink(own) },
    { label: "Details", cell: ({ details }) => detailsOf(details) },
  ];
  const paging = [offset && linkButton("Newest", link(path)), page.next_offset && linkButton("Older", link(path, { offset: page.next_offset }))];
  fill(
    root,
    h("header", { class: "page-head" }, h("h1", {}, "Audit trail ", id && h("span", { class: "soft" }, names.get(id))), paging),
    h("div", { class: "card scrolls audit" }, table(columns, page.items, { label: "Audit trail" })),
  );
}

async function loadNames(id, signal) {
  if (id) return new Map([[id, biopsyName(await get(`/v1/biopsies/${id}`, { signal }))]]);
  const [{ items }, withdrawn] = await Promise.all([loadResults("subject", signal), getAll("/v1/biopsies", { query: { withdrawn: true, limit: 1000 }, signal })]);
  const names = namesOf(items);
  for (const biopsy of withdrawn.flatMap((page) => page.items)) names.set(biopsy.id, biopsyName(biopsy));
  return names;
}

/** The reason comes first. A long record, such as a pin, is folded. */
function detailsOf({ reason = null, ...rest }) {
  const text = inWords(rest);
  const record = text.length > MOST_UNFOLDED_CHARACTERS ? h("details", {}, h("summary", {}, "The whole record"), text) : text;
  return h("small", { class: "user-text" }, h("p", {}, inWords({ reason })), record);
}

/** An entry's details on one line, with hashes cut short and without what is empty. */
function inWords(value) {
  if (Array.isArray(value)) return value.map((each) => (each instanceof Object ? `(${inWords(each)})` : inWords(each))).join(", ");
  if (value === null) return "";
  if (typeof value !== "object") return String(value).replace(/^([0-9a-f]{12})[0-9a-f]{52}$/, "$1…");
  if ("from" in value && "to" in value) {
    const { from, to, ...rest } = value;
    return [`${inWords(from) || "none"} → ${inWords(to) || "none"}`, inWords(rest)].filter(Boolean).join(" · ");
  }
  const parts = Object.entries(value).map(([name, own]) => [words(name), inWords(own)]);
  return parts.filter(([, text]) => text).map((part) => part.join(": ")).join(" · ");
}
