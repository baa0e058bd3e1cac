import { select } from "../../components/fields.js";
import { h } from "../../lib/dom.js";
import { words } from "../../lib/format.js";
import { link } from "../../lib/router.js";

export const FILTERS = ["needs", "search", "status", "pathotype"];

const TYPING_MS = 200;
const CHOICES = {
  needs: ["Any cause", "indeterminate", "not_evaluable", "failed", "cancelled", "unsigned", "unconfirmed"],
  pathotype: ["Any result", "lymphoid", "diffuse", "pauci_immune", "indeterminate", "not_evaluable"],
  status: ["Any status", "queued", "running", "succeeded", "failed", "cancelled"],
};

export function filterBar(query, onChange) {
  const tab = (label, needs) => h("a", { href: link("/", { needs }), "aria-current": !needs === !query.needs && "page" }, label);

  function choice(name, label, any = "") {
    const [anyLabel, ...codes] = CHOICES[name];
    const options = [[any, anyLabel], ...codes.map((code) => [code, words(code)])];
    return select(options, { value: query[name], "aria-label": label, onchange: ({ target }) => onChange({ [name]: target.value }) });
  }

  let typing = null;
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => target.isConnected && onChange({ search: target.value.trim() }), TYPING_MS);
  }

  return h(
    "div",
    { class: "row filters" },
    h("nav", { class: "tabs", "aria-label": "Lists" }, tab("All", null), tab("Needs a look", "any")),
    h("input", { type: "search", "aria-label": "Search", placeholder: "Subject, visit, site or batch", maxlength: 200, value: query.search, oninput }),
    query.needs ? choice("needs", "Cause", "any") : [choice("pathotype", "Result"), choice("status", "Status")],
  );
}
