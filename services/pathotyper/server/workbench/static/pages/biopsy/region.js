// Drawing the only part of a slide that is to be analysed.

import { button } from "../../components/button.js";
import { fill, h } from "../../lib/dom.js";
import { shortcuts } from "../../lib/keys.js";
import { shapeOf, tag, trace } from "../../viewer/marks.js";

const COLOUR = "#5b2a86";
/** A click this near the first corner closes the outline. */
const CLOSING_PX = 12;

/** Returns `{element, isDrawing(), stopDrawing()}`. */
export function regionTool(viewer, reported, { changes, editable, onChange, signal }) {
  const { slide } = viewer.place;
  const element = h("div", { class: "stack" });
  const region = () => (changes.get(slide) ?? { region: reported }).region;
  /** Of the outline that is being drawn, if one is. */
  let corners = null;

  function setRegion(next) {
    if (next === reported) changes.delete(slide);
    else changes.set(slide, { slide, region: next });
    onChange();
    turn(null);
  }

  function finish() {
    if (!(corners?.length >= 3)) return;
    const { type, coordinates = [] } = region() ?? {};
    setRegion({ type: "MultiPolygon", coordinates: [...(type === "Polygon" ? [coordinates] : coordinates), [[...corners, corners[0]]]] });
  }

  function turn(next) {
    corners = next;
    viewer.element.classList.toggle("drawing", Boolean(corners));
    show();
    viewer.redraw();
    if (corners) viewer.focus();
    else element.querySelector("button").focus();
  }

  function show() {
    if (!editable) return fill(element, region() && h("small", {}, "Only the outlined region was analysed."));
    const buttons = corners
      ? [button("Finish", finish, { key: "F" }), button("Cancel", () => turn(null), { kind: "quiet" })]
      : [button(region() ? "Add to the region" : "Draw a region", () => turn([])), region() && button("Use the whole slide", () => setRegion(null))];
    const hint = corners && h("small", {}, "Click each corner, or press Enter for one at the centre. Backspace takes one back.");
    fill(element, h("div", { class: "row" }, buttons), hint);
  }

  function click({ x, y }) {
    if (!corners) return false;
    const awayPx = corners.length >= 3 && (Math.hypot(x - corners[0][0], y - corners[0][1]) * viewer.layout.pixel_size_um[0]) / viewer.view().mpp;
    if (awayPx !== false && awayPx < CLOSING_PX) finish();
    else corners.push([Math.round(x), Math.round(y)]);
    viewer.redraw();
    return true;
  }

  function draw(context, frame) {
    if (region()) trace(context, frame, shapeOf(region()).path, { colour: COLOUR, width: 2.5 });
    if (!corners?.length) return;
    trace(context, frame, shapeOf({ type: "Polygon", coordinates: [corners] }).path, { colour: COLOUR, width: 2, dash: [6, 4], wash: 0.12 });
    corners.forEach(([x, y], index) => tag(context, frame, { x, y }, index + 1, COLOUR));
  }

  viewer.addLayer({ draw, click });
  shortcuts({ f: finish, Escape: () => corners && turn(null), Backspace: () => corners?.pop() && viewer.redraw() }, signal);
  signal.addEventListener("abort", () => fill(element));
  show();
  return { element, isDrawing: () => corners?.length > 0, stopDrawing: () => turn(null) };
}
