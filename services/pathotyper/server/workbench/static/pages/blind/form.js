// The findings of a blind read. None is filled in for the reader.

import { button } from "../../components/button.js";
import { choices, RULINGS } from "../../components/choices.js";
import { field, reasonField } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { fill, h } from "../../lib/dom.js";
import { moment } from "../../lib/format.js";

const SCORES = [0, 1, 2, 3].map((score) => [String(score), score]);
export const KRENN = { krenn_lining: "Lining layer", krenn_stroma: "Resident cells", krenn_infiltrate: "Inflammatory infiltrate" };
const UNASSESSED = "none";

/** `read` is the reader's earlier one, or null. */
export function readForm(read, save) {
  const earlier = (name) => read && String(read[name] ?? UNASSESSED);
  const grades = h("input", {
    name: "grades",
    value: read?.aggregate_grades.join(" "),
    pattern: "[,\\s]*([0-3]([,\\s]+|$))*",
    title: "Grades from 0 to 3, with spaces between",
    autocomplete: "off",
  });
  const question = h("div", { hidden: true });
  const form = h(
    "form",
    { class: "stack", onsubmit: (event) => event.preventDefault(), oninput: () => (question.hidden = true) },
    read && notice(`You read this on ${moment(read.read_at)}. To change your read takes a reason.`),
    h("h2", {}, "Aggregates"),
    field("Highest grade in each fragment", grades, "Such as 0 2 1. A radial count of 6–9 cells is grade 1, 10–19 grade 2, and 20 or more grade 3."),
    h("h2", {}, "Krenn scores"),
    Object.entries(KRENN).map(([name, legend]) => choices(legend, name, [...SCORES, [UNASSESSED, "Unassessed"]], { value: earlier(name), required: true })),
    choices(h("h2", {}, "Pathotype"), "pathotype", RULINGS, { value: earlier("pathotype"), required: true }),
    read && reasonField(),
    question,
    button(read ? "Change my read" : "Record and go on", () => form.checkValidity() && record(), { kind: "primary", type: "submit" }),
  );

  async function record() {
    try {
      await save(findings());
    } catch (error) {
      if (error.code !== "contradictory_read") throw error;
      const confirm = button("Confirm my read", () => save({ ...findings(), confirmed: true }));
      fill(question, notice(h("div", { class: "stack", role: "alert" }, error.message, confirm), "warning"));
      question.hidden = false;
      question.scrollIntoView({ block: "center" });
    }
  }

  function findings() {
    const { grades, ...given } = Object.fromEntries(new FormData(form));
    for (const name of Object.keys(KRENN)) given[name] = given[name] === UNASSESSED ? null : Number(given[name]);
    return { ...given, aggregate_grades: (grades.match(/\d/g) ?? []).map(Number) };
  }
  return form;
}
