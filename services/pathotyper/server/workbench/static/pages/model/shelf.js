// The batches that a tab holds. Their answers outlast a reload or a look at another page, but not the tab.

import { holder } from "../../lib/holder.js";
import { guardUnsaved } from "../../lib/unsaved.js";

const prefix = (model = "") => `batch ${holder()?.key_id} ${model}`;
const keysOf = (model) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix(model)));
const read = (key) => JSON.parse(sessionStorage.getItem(key));

guardUnsaved(() => keysOf().some((key) => Object.keys(read(key).answers).length) && "A batch of cells has answers that you have not submitted.");

/** A batch is `{cells, answers}`. */
export function batchShelf(model, kind) {
  const key = `${prefix(model)} ${kind}`;
  return { get: () => read(key), put: (batch) => sessionStorage.setItem(key, JSON.stringify(batch)), clear: () => sessionStorage.removeItem(key) };
}

export const forgetBatches = (model) => keysOf(model).forEach((key) => sessionStorage.removeItem(key));
