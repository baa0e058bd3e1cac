import { h } from "../lib/dom.js";
import { toastFailure } from "./toast.js";

/**
 * `kind` is "primary", "quiet" or "danger", `key` shows a shortcut, and other options are attributes.
 * While an async `action` runs, further presses do nothing. Its failure becomes a toast.
 */
export function button(label, action, { kind = "", key, ...attributes } = {}) {
  const element = h("button", { type: "button", class: `button ${kind}`, "aria-keyshortcuts": key, ...attributes }, label);
  if (key) element.append(h("kbd", { "aria-hidden": true }, key));
  element.addEventListener("click", async (event) => {
    // To disable it would take the keyboard's focus away.
    if (element.ariaBusy) return;
    // The second click of a double-click would land on whatever the first has brought up.
    if (kind === "primary" && event.detail > 1) return;
    element.ariaBusy = "true";
    try {
      await action?.(event);
    } catch (error) {
      toastFailure(error);
    }
    element.ariaBusy = null;
  });
  return element;
}

export const linkButton = (label, href, { kind = "", ...attributes } = {}) =>
  h("a", { class: `button ${kind}`, href, ...attributes }, label);
