// The scan, in OpenSeadragon, whose coordinates are micrometres here.

import { toast } from "../components/toast.js";
import { scenePath, withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { shortcuts } from "../lib/keys.js";

const TILE_PX = 512;
const OVERVIEW_PX = 2048;
/** The most screen pixels to a pixel of the scan. */
const MOST_ZOOM = 6;
const WARM_UP_MS = 1000;

const library = new Promise((onload, onerror) => {
  const src = import.meta.resolve("../vendor/openseadragon/openseadragon.min.js");
  document.head.append(h("script", { src, onload, onerror }));
});

export async function openPicture(element, { place, path, layout, view, signal, onClick, onView }) {
  const [overview] = await Promise.all([loadOverview(`${path}/overview`), library]);
  signal.throwIfAborted();
  const [xUm, yUm] = layout.pixel_size_um;
  const [widthUm, heightUm, scanMpp] = [layout.width_px * xUm, layout.height_px * yUm, Math.min(xUm, yUm)];
  const dragon = startDragon(element);
  const { viewport } = dragon;
  signal.addEventListener("abort", () => dragon.destroy());

  // The stored overview shows at once, even while a large slide is on its way to the server's cache.
  const overviewMpp = overview ? widthUm / overview.naturalWidth : Infinity;
  const add = (tileSource, more) =>
    new Promise((success, error) => dragon.addTiledImage({ tileSource, width: widthUm, success, error, ...more }));
  if (overview) await add({ type: "image", url: overview.src, buildPyramid: false });
  const { item: scan } = await add(tiles(place, widthUm / scanMpp, heightUm / scanMpp, overviewMpp / scanMpp), { opacity: 0 });
  // It would redraw the overview sixty times a second until one of the view's tiles has come.
  scan.setDrawn = () => (scan._needsDraw = false);

  /**
   * What is in view now: its `width` and `height` in CSS pixels, its `mpp`, and `left`, `top`,
   * `right` and `bottom` in level-0 pixels. `toScreen(x, y)` and the DOMMatrix `matrix` lead there.
   */
  function frame() {
    const [box, { x: width, y: height }] = [viewport.getBounds(true), viewport.getContainerSize()];
    const mpp = box.width / width;
    const matrix = new DOMMatrix([xUm / mpp, 0, 0, yUm / mpp, -box.x / mpp, -box.y / mpp]);
    const edges = { left: box.x / xUm, top: box.y / yUm, right: (box.x + box.width) / xUm, bottom: (box.y + box.height) / yUm };
    return { width, height, mpp, matrix, ...edges, toScreen: (x, y) => [x * matrix.a + matrix.e, y * matrix.d + matrix.f] };
  }

  function currentView() {
    const { x, y } = viewport.getCenter();
    return { x: x / xUm, y: y / yUm, mpp: viewport.getBounds().width / viewport.getContainerSize().x };
  }

  function goTo(wanted, immediately = false) {
    const { x, y, mpp } = { ...currentView(), ...wanted };
    const zoom = 1 / (mpp * viewport.getContainerSize().x);
    viewport.zoomTo(Math.min(Math.max(zoom, viewport.getMinZoom()), viewport.getMaxZoom()), null, immediately);
    viewport.panTo(new OpenSeadragon.Point(x * xUm, y * yUm), immediately);
  }

  function fit({ left, top, right, bottom } = { left: 0, top: 0, right: layout.width_px, bottom: layout.height_px }, immediately = false) {
    const size = viewport.getContainerSize();
    const mpp = 1.06 * Math.max(((right - left) * xUm) / size.x, ((bottom - top) * yUm) / size.y);
    goTo({ x: (left + right) / 2, y: (top + bottom) / 2, mpp }, immediately);
  }

  // OpenSeadragon fetches no tile of an image that is fully transparent.
  const chooseSource = () => scan.setOpacity(currentView().mpp / devicePixelRatio < overviewMpp ? 1 : 0);
  dragon.addHandler("viewport-change", chooseSource);
  element.ariaBusy = "true";
  dragon.addHandler("update-viewport", () => (element.ariaBusy = String(scan.getOpacity() > 0 && !scan.getFullyLoaded())));
  dragon.addHandler("tile-load-failed", () => signal.aborted || toast("Part of the scan could not be loaded.", "failure"));
  dragon.addHandler("animation-finish", () => onView?.(currentView()));
  dragon.addHandler("canvas-click", ({ quick, position }) => {
    const { x, y } = viewport.pointFromPixel(position, true);
    if (quick) onClick({ x: x / xUm, y: y / yUm });
  });
  dragon.addHandler("canvas-key", (event) => {
    const { key } = event.originalEvent;
    // Its own letters rotate and flip the picture, which the overlays would not follow.
    event.preventDefaultAction = !/^(Arrow\w+|[-+=_])$/.test(key);
    if (key === "0") fit();
  });
  shortcuts({ Enter: () => onClick(currentView()) }, signal, element);
  Object.assign(dragon.canvas, { role: "application", ariaLabel: "The slide. Arrows move, plus and minus zoom, and Enter picks the centre." });
  view ? goTo(view, true) : fit(undefined, true);
  chooseSource();
  // Once the first view is up, both of the server's decoders open the slide, so that the first zoom need not wait.
  setTimeout(() => signal.aborted || [0, 1].map((column) => h("img", { src: tileUrl(place, 0, column, 0) })), WARM_UP_MS);

  const onMove = (listener) => ["viewport-change", "after-resize"].forEach((name) => dragon.addHandler(name, listener));
  return { overview, frame, view: currentView, goTo, fit, onMove, focus: () => dragon.canvas.focus() };
}

function startDragon(element) {
  return OpenSeadragon({
    element,
    drawer: "canvas",
    showNavigationControl: false,
    preserveImageSizeOnResize: true,
    maxZoomPixelRatio: MOST_ZOOM,
    minZoomImageRatio: 0.6,
    animationTime: matchMedia("(prefers-reduced-motion)").matches ? 0 : 0.35,
    // The overview stands in meanwhile, so the levels between need not be fetched first.
    immediateRender: true,
    // By default it takes a level of up to twice the screen’s resolution, and so four times the tiles.
    minPixelRatio: 0.75,
    // That would draw every frame twice. A seam between tiles shows only the overview.
    smoothTileEdgesMinZoom: Infinity,
    zoomPerScroll: 1.35,
    gestureSettingsMouse: { clickToZoom: false, dblClickToZoom: true },
    // Of a browser's six connections, some must stay free for the cells.
    imageLoaderLimit: 4,
    timeout: 600_000,
    tileRetryMax: 2,
  });
}

/** The scan's levels that are finer than the overview, which reduces it `overviewScale` times. */
function tiles(place, width, height, overviewScale) {
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height, OVERVIEW_PX)));
  const fitsOneTile = Math.ceil(Math.log2(Math.max(width, height) / TILE_PX));
  const mostHalvings = Math.max(0, Math.min(fitsOneTile, Math.round(Math.log2(overviewScale)) - 1));
  return {
    width: Math.round(width),
    height: Math.round(height),
    tileSize: TILE_PX,
    maxLevel,
    minLevel: maxLevel - mostHalvings,
    getTileUrl: (level, column, row) => tileUrl(place, maxLevel - level, column, row),
  };
}

const tileUrl = (place, halvings, column, row) => withQuery(`${scenePath(place)}/tile`, { halvings, column, row });

/** Null if an earlier release stored it. Tiles then serve at every scale. */
function loadOverview(src) {
  return new Promise((resolve) => h("img", { src, alt: "", onload: ({ target }) => resolve(target), onerror: () => resolve(null) }));
}
