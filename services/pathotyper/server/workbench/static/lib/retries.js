// Requests that outlast a broken link or a busy server.

import { get, pause } from "./api.js";
import { h } from "./dom.js";

const WAITS_SECONDS = [1, 2, 4, 8, 15, 30, 30, 30, 30, 30];
const LONGEST_POLL_WAIT_SECONDS = 8;

const banner = document.body.appendChild(h("div", { class: "reconnecting", role: "status" }));
let waiting = 0;

function countWaiting(change) {
  waiting += change;
  banner.textContent = waiting ? "The server does not answer. Trying again…" : "";
}

const passes = ({ status, code }) => [0, 429, 502, 503, 504].includes(status) || code === "cut_off";

/** `waitSeconds` gets a failure and the number of retries so far. It gives up by returning something false. */
async function retry(request, signal, waitSeconds) {
  let tries = 0;
  try {
    for (;;) {
      try {
        return await request(tries > 0);
      } catch (error) {
        const seconds = waitSeconds(error, tries);
        if (!seconds) throw error;
        if (!tries++) countWaiting(1);
        await pause(1000 * seconds, signal);
      }
    }
  } finally {
    if (tries) countWaiting(-1);
  }
}

/** Make a request that is safe to repeat, for up to three minutes. `request` is told whether it is a retry. */
export const patiently = (request, signal) => retry(request, signal, (error, tries) => passes(error) && WAITS_SECONDS[tries]);

/** Like `get`, but it keeps asking through any outage until `options.signal` aborts. Only a refusal is thrown. */
export const poll = (path, options) =>
  retry(
    () => get(path, options),
    options.signal,
    (error, tries) => (passes(error) || error.status >= 500) && Math.min(2 ** tries, LONGEST_POLL_WAIT_SECONDS),
  );
