// Sending one slide by the resumable routes.

import { get, patch, post } from "../lib/api.js";
import { patiently } from "../lib/retries.js";

const CHUNK_BYTES = 8 * 2 ** 20;

/** Sets `slide.upload`, and keeps `slide.sent` up to date. Called again, it goes on from where it broke off. */
export async function sendSlide(slide, signal, onProgress) {
  slide.upload ??= (await patiently(() => post("/v1/uploads", { size_bytes: slide.size }, { signal }), signal)).id;
  if (slide.sent === slide.size) return;
  const path = `/v1/uploads/${slide.upload}`;
  let offset = 0;
  for await (const chunk of chunks(slide.stream())) {
    await patiently(async (isRetry) => {
      // A chunk may have arrived although its answer did not.
      if (isRetry || !offset) slide.sent = (await get(path, { signal })).received_bytes;
      if (slide.sent === offset) slide.sent = (await patch(path, chunk, { headers: { "Upload-Offset": offset }, signal })).received_bytes;
    }, signal);
    offset += chunk.size;
    onProgress();
  }
}

/** Of equal size, so that a second pass cuts at the same places. */
async function* chunks(stream) {
  const reader = stream.getReader();
  let [pieces, size] = [[], 0];
  for (let next; !(next = await reader.read()).done; ) {
    pieces.push(next.value);
    for (size += next.value.length; size >= CHUNK_BYTES; size -= CHUNK_BYTES) {
      const whole = new Blob(pieces);
      yield whole.slice(0, CHUNK_BYTES);
      pieces = [await whole.slice(CHUNK_BYTES).arrayBuffer()];
    }
  }
  if (size) yield new Blob(pieces);
}
