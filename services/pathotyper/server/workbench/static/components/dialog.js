import { fill, h } from "../lib/dom.js";
import { button } from "./button.js";
import { notice } from "./notice.js";

/**
 * A modal form. `onSubmit` gets its named fields; if that throws, the dialog stays and says why.
 * Resolves to the result of `onSubmit` (or true, for none), or to null if the user backs out.
 * With `submit: null`, it can only be closed. Escape closes it only if `mayEscape` resolves to true.
 */
export function dialog({ title, body, submit = "OK", cancel = submit ? "Cancel" : "Close", kind = "primary", onSubmit = (fields) => fields, mayEscape = () => true }) {
  const failure = h("div", {});
  const confirm = submit && h("button", { class: `button ${kind}` }, submit);
  const back = button(cancel, () => element.close());
  const form = h("form", { class: "stack" }, h("h2", {}, title), body, failure, h("footer", {}, back, confirm));
  const element = h("dialog", { "aria-label": title }, form);
  let result = null;
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (!confirm || confirm.ariaBusy) return;
    confirm.ariaBusy = "true";
    try {
      fill(failure);
      result = (await onSubmit(Object.fromEntries(new FormData(form)))) ?? true;
      element.close();
    } catch (error) {
      fill(failure, notice(error.message, "failure"));
    }
    confirm.ariaBusy = null;
  });
  element.addEventListener("cancel", async (event) => {
    // A file input fires this too, when its picker is dismissed.
    if (event.target !== element) return;
    event.preventDefault();
    if (await mayEscape()) element.close();
  });
  document.body.appendChild(element).showModal();
  return new Promise((resolve) => element.addEventListener("close", () => resolve(result))).finally(() => element.remove());
}
