// The ways to hand slides over: a drop anywhere on the page, or the file and folder pickers.

import { button } from "../components/button.js";
import { toast } from "../components/toast.js";
import { h } from "../lib/dom.js";
import { offerSlides } from "./queue.js";
import { droppedFiles, findSlides, pickedFiles } from "./slides.js";

const offer = (files) => findSlides(files).then(offerSlides).catch((error) => toast(error.message, "failure"));

export function pickerButtons() {
  return [
    ["Upload a folder", "", { webkitdirectory: true }],
    ["Upload slides", "primary", { multiple: true }],
  ].map(([label, kind, attributes]) => {
    const input = h("input", { type: "file", hidden: true, ...attributes });
    input.addEventListener("change", () => {
      offer(pickedFiles(input.files));
      input.value = "";
    });
    return [button(label, () => input.click(), { kind }), input];
  });
}

/** Returns the veil that shows during a drag. */
export function acceptDrops(signal) {
  const veil = h("div", { class: "drop-veil", hidden: true }, "Drop slides, zips or folders");
  const handlers = {
    dragover: () => (veil.hidden = false),
    dragleave: ({ relatedTarget }) => (veil.hidden = !relatedTarget),
    drop({ dataTransfer }) {
      veil.hidden = true;
      droppedFiles(dataTransfer).then(offer);
    },
  };
  for (const [name, handle] of Object.entries(handlers)) {
    const listener = (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      handle(event);
    };
    document.addEventListener(name, listener, { signal });
  }
  return veil;
}
