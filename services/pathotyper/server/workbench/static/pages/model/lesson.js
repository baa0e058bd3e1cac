// A model as it stands, kept fresh while its round runs, and what can be done to its labels.

import { toast, toastFailure } from "../../components/toast.js";
import { get, pause, post } from "../../lib/api.js";
import { counted } from "../../lib/format.js";
import { patiently, poll } from "../../lib/retries.js";
import { inTurn } from "./outbox.js";

const QUICKEST_POLL_MS = 100;
const SLOWEST_POLL_MS = 1500;

/** A key for each of a model's types. The views keep H, M, N, V, X and Z. */
const KEYS = [..."1234567890qwertyuiopasdfgjklbc"];

export const isUnderWay = (job) => job?.state === "queued" || job?.state === "running";

/** A type keeps its key when another is removed. */
function withKeys(model) {
  const free = KEYS.filter((_, number) => !model.types.some((type) => type.number === number));
  return { ...model, types: model.types.map((type) => ({ ...type, key: KEYS[type.number] ?? free.shift() })) };
}

const namesOf = ({ types }) => JSON.stringify(types.map(({ number, name }) => [number, name]));

/**
 * Its events are "model", "types" (someone has changed them), "job", "round" (one has ended), "type" (the user chose one),
 * "armed" (clicks now give that type) and "undone". A chosen type is its number, which outlasts a rename, or null to ignore.
 */
export async function openLesson(id, signal) {
  const [path, events, waits] = [`/v1/models/${id}`, new EventTarget(), new Map()];
  const emit = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
  let asked = 0;

  async function reload() {
    const turn = ++asked;
    const model = await poll(path, { signal });
    // Biopsies have come, gone or changed. A round that failed is left until the page is opened again.
    if (model.stale && model.jobs.round.state === "succeeded") model.jobs.round = await post(`${path}/jobs/round`, undefined, { signal });
    if (turn !== asked) return;
    const before = namesOf(lesson.model);
    lesson.model = withKeys(model);
    if (namesOf(model) !== before) emit("types");
    emit("model");
    if (isUnderWay(model.jobs.round)) followRound();
  }

  async function watch(kind, wait) {
    for (let delay = QUICKEST_POLL_MS; ; delay = Math.min(1.1 * delay, SLOWEST_POLL_MS)) {
      wait.again = false;
      const job = (await poll(`${path}/jobs`, { signal })).jobs[kind];
      emit("job", { kind, job });
      if (!isUnderWay(job) && !wait.again) return job;
      await pause(delay, signal);
    }
  }

  /** Resolves to the job, once it has ended. */
  function finished(kind) {
    const wait = waits.get(kind) ?? {};
    // The answer that is on its way may be older than what the caller has just done.
    wait.again = true;
    wait.job ??= watch(kind, wait).finally(() => waits.delete(kind));
    waits.set(kind, wait);
    return wait.job;
  }

  let followed = null;
  function followRound() {
    const round = finished("round");
    if (round !== followed) (followed = round).then(reload).then(() => emit("round"), toastFailure);
  }

  /** `send` makes a request that changes labels. */
  async function changed(send) {
    const answer = await inTurn(send).catch(async (error) => {
      // A colleague may have removed the type.
      if (error.status === 422) await reload();
      throw error;
    });
    followRound();
    await reload();
    return answer;
  }

  async function takeBack() {
    const { last_act: act } = await patiently(() => get(path));
    const isDone = (error, isRetry) => (isRetry && error.status === 409 ? { id: act } : Promise.reject(error));
    return act && patiently((isRetry) => post(`${path}/undo`, { act }).catch((error) => isDone(error, isRetry)));
  }

  const lesson = {
    path,
    signal,
    model: withKeys(await get(path, { signal })),
    emit,
    reload,
    finished,
    changed,
    on: (name, listener) => events.addEventListener(name, ({ detail }) => listener(detail), { signal }),
    /** By its name or its number. */
    type: (given) => lesson.model.types.find(({ name, number }) => given === name || given === number),
    canGuess: () => lesson.model.types.filter(({ labels }) => labels).length > 1,
    /** `pairs` are of a cell and the number of its type, or null to ignore it. */
    label(source, pairs) {
      const labels = pairs.map(([{ biopsy, slide, scene, x, y }, type]) => ({ biopsy, slide, scene, x, y, type }));
      return changed(() => patiently(() => post(`${path}/labels`, { source, labels })));
    },
    async undo() {
      const act = await changed(takeBack);
      if (!act) return toast("You have no labels to take back.");
      toast(`Took back ${act.cells ? counted(act.cells, "label") : "your last labels"}.`);
      emit("undone", act);
    },
  };
  if (lesson.model.stale && !isUnderWay(lesson.model.jobs.round)) lesson.model.jobs.round = await post(`${path}/jobs/round`);
  if (isUnderWay(lesson.model.jobs.round)) followRound();
  return lesson;
}
