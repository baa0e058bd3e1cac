import { h } from "../lib/dom.js";

/** A dot of a type's colour. Colours come from the server, which has them from `reporting.palette`. */
const swatch = (colour) => h("i", { class: "swatch", style: { background: colour } });

export const typeLabel = ({ name, colour }) => h("span", { class: "type" }, swatch(colour), name);
