// The one guard for unsaved work. Leaving a page, signing out and closing the tab all ask first.

import { dialog } from "../components/dialog.js";
import { h } from "./dom.js";

const guards = new Set();

/**
 * `describe` returns a sentence while there is work to lose, and otherwise something false.
 * The guard holds until `signal` aborts. Without a signal, the work outlasts a change of page.
 */
export function guardUnsaved(describe, signal) {
  if (signal?.aborted) return;
  const guard = { describe, endsWithPage: Boolean(signal) };
  guards.add(guard);
  signal?.addEventListener("abort", () => guards.delete(guard));
}

/** Guard what is entered in a form. Returns the function to call once that is saved. */
export function guardForm(form, sentence, signal) {
  const entries = () => JSON.stringify([...new FormData(form)]);
  let saved = entries();
  guardUnsaved(() => entries() !== saved && sentence, signal);
  return () => (saved = entries());
}

const atRisk = (leavesTab) => [...guards].filter((guard) => (leavesTab || guard.endsWithPage) && guard.describe());

export const hasUnsaved = ({ leavesTab = false } = {}) => atRisk(leavesTab).length > 0;

/** Resolves to whether the user gives up the work that the sentences describe. */
export async function confirmLoss(...sentences) {
  const body = sentences.map((sentence) => h("p", {}, sentence));
  return Boolean(await dialog({ title: "Discard your unsaved work?", body, submit: "Discard", cancel: "Keep working", kind: "danger" }));
}

/** Resolves to whether the page may go. Work that the user gives up is guarded no longer. */
export async function mayLeave({ leavesTab = false } = {}) {
  const found = atRisk(leavesTab);
  if (found.length && !(await confirmLoss(...found.map(({ describe }) => describe())))) return false;
  found.forEach((guard) => guards.delete(guard));
  return true;
}

addEventListener("beforeunload", (event) => hasUnsaved({ leavesTab: true }) && event.preventDefault());
