// From the address to a page, which exports `async render(root, params, signal)`.
// `params` holds the route's names and the query's. `signal` aborts when the user leaves.

import { notice } from "../components/notice.js";
import { Problem, succession, withQuery } from "./api.js";
import { fill, h, retireStyles } from "./dom.js";
import { holder } from "./holder.js";
import { routes } from "./routes.js";

const nextPage = succession();

/** The address of a page: `link("/biopsies/ID", {version: 2})`. */
export const link = (path, query) => `#${withQuery(path, query)}`;

export function navigate(path, query) {
  location.hash = link(path, query);
}

/** Render the present page afresh. */
export const refresh = () => dispatchEvent(new HashChangeEvent("hashchange"));

/** Keep a page's state in its address, without rendering it again. Null removes a parameter. Returns the new query. */
export function setQuery(changes) {
  const { path, query } = address();
  history.replaceState(null, "", link(path, { ...query, ...changes }));
  return address().query;
}

export function setTitle(title) {
  document.title = [title, "Pathotyper"].filter(Boolean).join(" · ");
}

export async function showPage(root) {
  const signal = nextPage();
  document.querySelectorAll("dialog").forEach((dialog) => dialog.close());
  retireStyles();
  setTitle();
  root.focus();
  try {
    const { module, params } = match(address());
    const page = await import(`../pages/${module}`);
    signal.throwIfAborted();
    await page.render(root, params, signal);
  } catch (error) {
    // A page also aborts its own viewer, when the user turns to another slide.
    if (signal.aborted || error.name === "AbortError") return;
    root.className = "";
    fill(root, notice(error.message, "failure"), h("p", {}, h("a", { href: "#/" }, "Back to the biopsies")));
    if (!(error instanceof Problem)) console.error(error);
  }
}

function address() {
  const [, path, query] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const home = holder().role === "reader" ? "/reads" : "/";
  return { path: path.length > 1 ? path : home, query: Object.fromEntries(new URLSearchParams(query)) };
}

function match({ path, query }) {
  for (const [route, module] of Object.entries(routes)) {
    // Ids go into the paths of requests, so they may hold no dot, slash or escape.
    const found = path.match(`^${route.replaceAll(/:(\w+)/g, "(?<$1>[\\w-]+)")}$`);
    if (found) return { module, params: { ...query, ...found.groups } };
  }
  throw new Problem({ status: 404, detail: "There is no such page." });
}
