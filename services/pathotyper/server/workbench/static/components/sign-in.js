import { fill, h } from "../lib/dom.js";
import { signIn } from "../lib/holder.js";
import { field } from "./fields.js";
import { notice } from "./notice.js";

export function signInForm(onSignedIn) {
  const key = h("input", { type: "password", required: true, autocomplete: "current-password", placeholder: "pt_…" });
  const failure = h("div", {});
  async function onsubmit(event) {
    event.preventDefault();
    try {
      if (!/^pt_\w+$/.test(key.value.trim())) throw new Error("That is not a key. A key begins with pt_.");
      await signIn(key.value.trim());
      onSignedIn();
    } catch (error) {
      fill(failure, notice(error.message, "failure"));
    }
  }
  return signInCard(
    { onsubmit },
    field("Key", key, ["Your administrator makes one with ", h("code", {}, "pathotyper keys create"), "."]),
    failure,
    h("button", { class: "button primary" }, "Sign in"),
  );
}

export function signInCard(attributes, ...content) {
  const brand = h("h1", { class: "brand" }, h("img", { src: "/workbench/icon.svg", alt: "" }), "Pathotyper");
  return h("form", { class: "sign-in card stack", ...attributes }, brand, content, h("small", {}, "Research use. Not a medical device."));
}
