// What a model still needs before it can be published.

import { linkButton } from "../../components/button.js";
import { notice } from "../../components/notice.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { link } from "../../lib/router.js";

/** By the name of each need: how to count it, and the view in which to meet it. */
const NEEDS = {
  types: ["more type with labels", "more types with labels", "slides"],
  subjects: ["more subject with labels", "more subjects with labels", "slides"],
  random_cells: ["more cell drawn at random", "more cells drawn at random", "random"],
  random_plasma_cells: ["more plasma cell among those drawn", "more plasma cells among those drawn", "random"],
  subjects_with_random_cells: ["more subject among those drawn", "more subjects among those drawn", "random"],
};

export const unmetNeeds = ({ needs }) =>
  Object.entries(NEEDS)
    .filter(([name]) => needs[name])
    .map(([name, [one, many, view]]) => ({ text: counted(needs[name], one, many), view }));

export const drawnCells = ({ types }) => types.reduce((sum, type) => sum + type.drawn, 0);

/** What random labelling still has to give, or that it has given enough. */
export function randomProgress(model) {
  const [needs, drawn] = [unmetNeeds(model), drawnCells(model)];
  const texts = needs.map(({ text }) => text);
  if (needs.length) return notice(`Publishing needs ${new Intl.ListFormat("en-GB").format(texts)}.`);
  if (!drawn) return null;
  const publish = linkButton("Go to Publish", link(`/models/${model.id}/publish`));
  const text = h("p", {}, h("b", {}, "There is enough to publish. "), `You have ${counted(drawn, "random cell")}, and more would measure the model's errors more exactly.`);
  return notice([text, publish], "good leading");
}

export const needsList = (model) =>
  h("ul", {}, unmetNeeds(model).map(({ text, view }) => h("li", {}, h("a", { href: link(`/models/${model.id}/${view}`) }, text))));
