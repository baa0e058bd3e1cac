// The keyboard. One listener decides whether a key is the page's or belongs to the control that has the focus.

const TYPING = "input:not([type=checkbox], [type=radio], [type=file]), textarea";
const MOVING = /^(Arrow|Page|Home|End)/;
/** The keys that a control needs for itself. A list's letters are not among them, so a shortcut works after a choice. */
const OWN_KEYS = {
  "a, button, summary, input, select": /^(Enter| )$/,
  "select, input[type=radio]": MOVING,
};

const bindings = new Set();
/** The control that has the focus only because it was clicked. */
let clicked = null;

/**
 * Single-key shortcuts by `event.key`, with letters in lower case, until `signal` aborts. With `within`, they hold
 * only while the focus is in that element. Of two for one key, the later holds.
 * All rest while a user types or a dialog is open, and of held keys only those that move repeat.
 */
export function shortcuts(actions, signal, within = document.documentElement) {
  if (signal.aborted) return;
  const binding = { actions, within };
  bindings.add(binding);
  signal.addEventListener("abort", () => bindings.delete(binding));
}

function isTaken(key, target) {
  if (target.matches(TYPING) || document.querySelector("dialog[open]")) return true;
  return target !== clicked && Object.entries(OWN_KEYS).some(([controls, keys]) => target.matches(controls) && keys.test(key));
}

function onKey(event) {
  // A browser that fills in a form sends this event with no key.
  if (!event.key || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const binding = [...bindings].findLast(({ actions, within }) => Object.hasOwn(actions, key) && within.contains(event.target));
  if (!binding || isTaken(key, event.target)) return;
  event.preventDefault();
  // The slide viewer has keys of its own, such as 0.
  event.stopPropagation();
  if (!event.repeat || MOVING.test(key)) binding.actions[key](event);
}

function onPointer({ target }) {
  clicked = target.closest("a, button, summary, select") ?? target.closest("label")?.control;
}

function onFocus({ target }) {
  if (target !== clicked) clicked = null;
}

document.addEventListener("keydown", onKey, { capture: true });
document.addEventListener("pointerdown", onPointer, { capture: true });
document.addEventListener("focusin", onFocus);
