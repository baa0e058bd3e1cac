// Requests to the API. Paths are whole, as in "/v1/biopsies".
// Options are `query`, `headers` and `signal`. A body is sent as JSON, unless it is a Blob or a form.

/** A refusal. Its message is the problem's detail. `status` is 0 if the server was not reached. */
export class Problem extends Error {
  constructor({ detail, status, code }) {
    super(detail);
    Object.assign(this, { status, code });
  }
}

const identity = { "X-Requested-With": "workbench" };

/** Tabs share the cookie. This has the server refuse a tab's requests once another has signed in as someone else. */
export function actAs(keyId) {
  if (keyId) identity["X-Signed-In-As"] = keyId;
}

export const get = (path, options) => request("GET", path, undefined, options);
export const post = (path, body, options) => request("POST", path, body, options);
export const patch = (path, body, options) => request("PATCH", path, body, options);
export const del = (path, options) => request("DELETE", path, undefined, options);

/** Every page of a list that has a cursor. */
export async function getAll(path, { query, signal }) {
  const pages = [];
  do pages.push(await get(path, { signal, query: { ...query, cursor: pages.at(-1)?.next_cursor } }));
  while (pages.at(-1).next_cursor);
  return pages;
}

/** The path with those parameters that have a value. */
export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => (value ?? "") !== "");
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}

export const scenePath = ({ biopsy, slide, scene }) => `/v1/biopsies/${biopsy}/slides/${slide}/scenes/${scene}`;

/** Wait, or throw once `signal` aborts. For polling. */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}

/** For work that replaces the like before it. Each call aborts the last signal and gives a new one, which also ends with any of `signals`. */
export function succession(...signals) {
  let last = null;
  return () => {
    last?.abort();
    last = new AbortController();
    return AbortSignal.any([...signals, last.signal]);
  };
}

/** The answer as parsed JSON, as an ArrayBuffer if it is not JSON, or null if there is none. */
async function request(method, path, body, { query, headers, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob || body instanceof FormData);
  const lost = (error) => {
    throw signal?.aborted ? error : new Problem({ status: 0, detail: "The server cannot be reached." });
  };
  const response = await fetch(withQuery(path, query), {
    method,
    signal,
    body: isJson ? JSON.stringify(body) : body,
    headers: { ...identity, ...(isJson && { "Content-Type": "application/json" }), ...headers },
  }).catch(lost);
  const { ok, status } = response;
  const isDocument = response.headers.get("Content-Type")?.includes("json");
  if (ok) return status === 204 ? null : (isDocument ? response.json() : response.arrayBuffer()).catch(lost);
  if (status === 401) dispatchEvent(new Event("sign-in-ended"));
  const problem = new Problem(isDocument ? await response.json() : { status, detail: `The server answered ${status}.` });
  if (problem.code === "stale_sign_in") dispatchEvent(new Event("sign-in-stale"));
  throw problem;
}
