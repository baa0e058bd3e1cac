// The study's biopsies, kept up to date.

import { isUnderWay } from "../../components/analysis.js";
import { linkButton } from "../../components/button.js";
import { toastFailure } from "../../components/toast.js";
import { succession } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { may } from "../../lib/holder.js";
import { shortcuts } from "../../lib/keys.js";
import { poll } from "../../lib/retries.js";
import { link, setQuery, setTitle } from "../../lib/router.js";
import { acceptDrops, pickerButtons } from "../../upload/picker.js";
import { uploads } from "../../upload/queue.js";
import { FILTERS, filterBar } from "./filters.js";
import { biopsyTable } from "./table.js";

const PAGE_SIZE = 50;
const [BUSY_POLL_MS, IDLE_POLL_MS] = [1000, 10_000];

export async function render(root, params, signal) {
  setTitle("Biopsies");
  await useStyles(import.meta.resolve("./page.css"));
  let query = Object.fromEntries([...FILTERS, "cursor"].map((name) => [name, params[name]]));
  const nextLoad = succession(signal);
  let timer = null;
  const [list, paging] = [biopsyTable(load), h("nav", { class: "row paging", "aria-label": "Pages" })];

  async function load() {
    clearTimeout(timer);
    const signal = nextLoad();
    const page = await poll("/v1/biopsies", { query: { ...query, limit: PAGE_SIZE }, signal }).catch(toastFailure);
    if (signal.aborted) return;
    timer = setTimeout(load, page?.items.some(isUnderWay) ? BUSY_POLL_MS : IDLE_POLL_MS);
    if (page) show(page);
  }

  function show({ items, next_cursor }) {
    list.show(items, emptyText(query));
    const pages = [query.cursor && ["Newest", null], next_cursor && ["Older", next_cursor]].filter(Boolean);
    const links = pages.map(([label, cursor]) => linkButton(label, link("/", { ...query, cursor })));
    if (String(links) !== String([...paging.children])) fill(paging, links);
  }

  function filter(changes) {
    query = { ...query, ...changes, cursor: null };
    setQuery(query);
    load();
  }

  const filters = filterBar(query, filter);
  fill(
    root,
    h("header", { class: "page-head" }, h("h1", {}, "Biopsies"), may("submitter") && pickerButtons()),
    uploads,
    filters,
    list.element,
    paging,
    may("submitter") && acceptDrops(signal),
  );
  uploads.addEventListener("accepted", load, { signal });
  shortcuts({ "/": () => filters.querySelector("input").focus() }, signal);
  await load();
}

function emptyText({ needs, ...others }) {
  if (Object.values(others).some(Boolean)) return "No biopsy matches.";
  return needs ? "Nothing needs a look." : `No biopsies yet.${may("submitter") ? " Drop slides anywhere on this page." : ""}`;
}
