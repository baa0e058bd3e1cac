// Labelling a scene from an annotation file.

import { choices } from "../../components/choices.js";
import { dialog } from "../../components/dialog.js";
import { toast } from "../../components/toast.js";
import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";

const RANDOM_LABELS = [
  ["keep", "Keep their labels"],
  ["replace", "Take the file's"],
];

export async function importFile(lesson, place, file) {
  const query = { ...place, suffix: file.name.slice(file.name.lastIndexOf(".")) };
  const send = (choice = {}) => lesson.changed(() => post(`${lesson.path}/imports`, file, { query: { ...query, ...choice } }));
  const imported = await send().catch((error) => (error.code === "overwrites_random" ? askAboutRandom(error.message, send) : Promise.reject(error)));
  if (!imported) return;
  const { cells, missed, added_types: added, kept_random: kept } = imported;
  const more = [
    kept && `Kept ${counted(kept, "random label")}.`,
    missed && `${counted(missed, "shape")} lay on no nucleus.`,
    added.length && `New types: ${added.join(", ")}.`,
  ];
  toast([`Labelled ${counted(cells, "cell")}.`, ...more].filter(Boolean).join(" "));
}

function askAboutRandom(problem, onSubmit) {
  const body = [
    h("p", {}, `${problem} If you take the file's, those cells come back in a random batch.`),
    choices("The cells drawn at random", "random_labels", RANDOM_LABELS, { value: "keep" }),
  ];
  return dialog({ title: "Import over random labels?", submit: "Import", body, onSubmit });
}
