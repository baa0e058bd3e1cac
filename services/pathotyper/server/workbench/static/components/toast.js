import { Problem } from "../lib/api.js";
import { h } from "../lib/dom.js";

const tray = h("div", { class: "toasts", role: "status" });
document.body.append(tray);

/** A passing message. `kind` may be "failure". */
export function toast(message, kind = "") {
  if ([...tray.children].some((shown) => shown.textContent === message)) return;
  const element = tray.appendChild(h("div", { class: `toast ${kind}` }, message));
  setTimeout(() => element.remove(), kind ? 10_000 : 4000);
}

export function toastFailure(error) {
  if (error.name === "AbortError") return;
  toast(error.message, "failure");
  if (!(error instanceof Problem)) console.error(error);
}
