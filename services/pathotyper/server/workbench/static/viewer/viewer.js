// One scene of a biopsy, with what was found on it. Positions are in level-0 pixels.

import { get } from "../lib/api.js";
import { fill, h, useStyles } from "../lib/dom.js";
import { cellLayer } from "./cell-layer.js";
import { controls } from "./controls.js";
import { heatLayer } from "./heat-layer.js";
import { locator } from "./locator.js";
import { openPicture } from "./picture.js";

const REACH_UM = 9;

/**
 * Fills `container`, which must be in the page and have a size. It lasts until `signal` aborts.
 *
 * Options: `biopsy`, `slide`, `scene`, `version`, `view` to open at,
 * `cells` ("typed", "untyped" for outlines that give no opinion away, or "none"),
 * `onCellClick({biopsy, slide, scene, x, y, id} or null)`,
 * and `onView(view)` for when a movement has ended. A view is `{x, y, mpp}`: its centre, and the
 * micrometres that a screen pixel spans. Enter acts as a click at the centre.
 *
 * A layer is `{draw(context, frame), click(point)}`, with either or both. A `click` that returns
 * true keeps the click from the layers below. See `openPicture` for `frame`.
 */
export async function createViewer(container, options) {
  const { biopsy, version, slide, scene, signal, onCellClick, cells: shown = "typed" } = options;
  const place = { biopsy, slide, scene };
  const path = `/v1/biopsies/${biopsy}/versions/${version}/slides/${slide}/scenes/${scene}`;
  const [layout] = await Promise.all([get(path, { signal }), useStyles(import.meta.resolve("./viewer.css"))]);
  signal.throwIfAborted();

  const [stage, canvas] = [h("div", { class: "stage" }), h("canvas", { class: "overlay" })];
  const element = h("div", { class: "viewer" }, stage, canvas);
  for (const name of ["pointerdown", "keyup"]) {
    element.addEventListener(name, () => element.classList.toggle("pointing", name === "pointerdown"), { capture: true });
  }
  fill(container, element);
  let layers = [];
  // Until the picture is open, nothing can be drawn.
  let waiting = true;

  function draw() {
    waiting = false;
    if (signal.aborted) return;
    const frame = picture.frame();
    const [width, height] = [frame.width, frame.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const context = canvas.getContext("2d");
    context.clearRect(0, 0, width, height);
    for (const layer of width && height ? layers : []) {
      context.save();
      context.scale(devicePixelRatio, devicePixelRatio);
      layer.draw?.(context, frame);
      context.restore();
    }
    bar.update(frame);
    corner.update(frame);
  }

  function redraw() {
    if (!waiting) requestAnimationFrame(draw);
    waiting = true;
  }

  function click(point) {
    if (layers.toReversed().some((layer) => layer.click?.(point))) return;
    const cell = cells?.pick(point, REACH_UM);
    onCellClick?.(cell ? { ...place, ...cell } : null);
  }

  const heat = heatLayer(redraw);
  const cells = shown !== "none" && layout.has_cells ? cellLayer({ path, layout, signal, redraw, heat, isTyped: shown === "typed" }) : null;
  const picture = await openPicture(stage, { ...options, place, path, layout, onClick: click });
  const [bar, corner] = [controls(picture), locator(picture, layout)];
  layers = [heat, cells].filter(Boolean);
  element.append(heat.key, corner.element, ...bar.elements);
  picture.onMove(draw);
  draw();

  return {
    element,
    place,
    path,
    /** `{width_px, height_px, pixel_size_um, cell_types: [{name, colour}], has_cells}` */
    layout,
    /** Null for the bare slide. Its `show(name, shown)` switches a type, and `mark(cell)` rings one. */
    cells,
    /** Takes `{bin_px: [width, height], columns, rows, values, unit, label}`, or null for none. */
    setHeat: heat.set,
    view: picture.view,
    goTo: picture.goTo,
    fit: picture.fit,
    focus: picture.focus,
    redraw,
    /** Put a layer on top. */
    addLayer(layer) {
      layers.push(layer);
      redraw();
    },
  };
}
