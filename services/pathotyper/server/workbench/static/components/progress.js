import { h } from "../lib/dom.js";

/** A bar whose `value` runs from 0 to 1. With null, it shows work of unknown length. */
export const progressBar = (value, label) => h("progress", { max: 1, value, "aria-label": label });
