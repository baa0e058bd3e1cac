// Sending slides by the resumable routes.

import { del, get, patch, post } from "../lib/api.js";
import { patiently } from "../lib/retries.js";

const CHUNK_BYTES = 8 * 2 ** 20;
let turn = Promise.resolve();

export const newIdempotencyKey = () => ({ "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") });

/** Do `work` once all that was given before it has ended, so that one request uses the link at a time. */
export function inTurn(work) {
  const done = turn.then(work);
  turn = done.catch(() => {});
  return done;
}

/** Sets `slide.upload`, keeps `slide.sent` up to date and calls `slide.onProgress`. Called again, it goes on from where it broke off. */
export async function sendSlide(slide) {
  const [{ signal }, headers] = [(slide.sending = new AbortController()), newIdempotencyKey()];
  slide.upload ??= (await patiently(() => post("/v1/uploads", { size_bytes: slide.size }, { headers, signal }), signal)).id;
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
    slide.onProgress?.();
  }
}

/** Stop sending the slides, and have the server forget them. What it cannot be told of expires. */
export function dropSlides(slides) {
  slides.forEach((slide) => slide.sending?.abort());
  return Promise.allSettled(slides.filter(({ upload }) => upload).map(({ upload }) => del(`/v1/uploads/${upload}`)));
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
