// Changes to labels reach the server in the order in which they were made, even from a page that has been left.

import { guardUnsaved } from "../../lib/unsaved.js";

let last = Promise.resolve();
let waiting = 0;

guardUnsaved(() => waiting > 0 && "Some labels have not reached the server yet.", null);

/** Resolves as `send` does, which runs once those before it have ended. */
export function inTurn(send) {
  waiting += 1;
  const sent = last.then(send).finally(() => (waiting -= 1));
  last = sent.catch(() => {});
  return sent;
}
