import { h } from "../lib/dom.js";

/** A dot of a type's colour. Colours come from the server, which has them from `reporting.palette`. */
export const swatch = (colour) => h("i", { class: "swatch", style: { background: colour } });

export const typeLabel = ({ name, colour }) => h("span", { class: "type" }, swatch(colour), name);

/** A button for each type, `{name, colour}`, showing its digit. `choose(name)` marks one as pressed. */
export function typePalette(types, onChoose) {
  const buttons = types.map((type, index) =>
    h(
      "button",
      { type: "button", class: "button", onclick: () => onChoose(type, index) },
      typeLabel(type),
      index < 9 && h("kbd", { "aria-hidden": true }, index + 1),
    ),
  );
  const choose = (name) => buttons.forEach((button, index) => (button.ariaPressed = String(types[index].name === name)));
  return Object.assign(h("div", { class: "row", role: "group", "aria-label": "Cell types" }, buttons), { choose });
}
