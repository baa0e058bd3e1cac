// The cells: dots from afar, and outlines, fetched square by square, from near.

import { toastFailure } from "../components/toast.js";
import { get } from "../lib/api.js";
import { unpackDots, unpackOutlines } from "./cell-data.js";
import { dotPainter } from "./dots.js";
import { ring } from "./marks.js";
import { encloses, paintOutlines } from "./outlines.js";

const OUTLINES_FROM_MPP = 1.05;
const SQUARE_UM = 640;
/** A cell that is centred this far out of view may still reach into it. */
const MARGIN_UM = 25;
const KEPT_SQUARES = 32;
const WARM_UP_MS = 500;
const RETRY_MS = 5000;
const UNTYPED = "#ffffff";

export function cellLayer({ path, layout, signal, redraw, heat, isTyped }) {
  const types = layout.cell_types.map((type) => (isTyped ? type : { ...type, colour: UNTYPED }));
  const [xUm, yUm] = layout.pixel_size_um;
  const [squares, hidden, paintDots] = [new Map(), new Set(), dotPainter()];
  let [dots, inView, marked, awaited] = [null, [], null, 0];

  const loaded = get(`${path}/dots`, { signal }).then((buffer) => {
    dots = unpackDots(buffer, layout, types.length);
    redraw();
  });
  // The server copies the outlines on their first use, which is best over before the first zoom.
  loaded.then(() => setTimeout(square, WARM_UP_MS, 0, 0), toastFailure);

  /** Its cells, or null while they are on their way. */
  function square(column, row) {
    const key = `${column} ${row}`;
    const entry = squares.get(key) ?? fetchSquare(key, column, row);
    squares.delete(key);
    squares.set(key, entry);
    return entry.cells;
  }

  function fetchSquare(key, column, row) {
    const [entry, width, height] = [{ cells: null }, SQUARE_UM / xUm, SQUARE_UM / yUm];
    const query = { left: column * width, top: row * height, right: (column + 1) * width, bottom: (row + 1) * height };
    awaited++;
    get(`${path}/outlines`, { query, signal })
      .then((buffer) => (entry.cells = unpackOutlines(buffer)))
      .catch((error) => {
        toastFailure(error);
        setTimeout(() => squares.delete(key), RETRY_MS);
      })
      // Drawing after each would hold up the rest.
      .finally(() => --awaited || redraw());
    return entry;
  }

  function squaresIn({ left, top, right, bottom }) {
    const span = (fromUm, toUm, sideUm) => {
      const [first, last] = [Math.max(0, fromUm - MARGIN_UM), Math.min(sideUm, toUm + MARGIN_UM)].map((um) => Math.floor(um / SQUARE_UM));
      return Array.from({ length: last - first + 1 }, (_, step) => first + step);
    };
    const columns = span(left * xUm, right * xUm, layout.width_px * xUm);
    const found = span(top * yUm, bottom * yUm, layout.height_px * yUm).flatMap((row) => columns.map((column) => square(column, row)));
    [...squares.keys()].slice(0, -(KEPT_SQUARES + found.length)).forEach((key) => squares.delete(key));
    return found;
  }

  const changing = (change) => (...given) => {
    change(...given);
    redraw();
  };

  return {
    types,
    /** Resolves to the number of the scene's cells of each type. */
    counts: () => loaded.then(() => dots.map((own) => own.length / 2)),
    show: changing((name, shown) => (shown ? hidden.delete(name) : hidden.add(name))),
    mark: changing((cell) => (marked = cell)),

    draw(context, frame) {
      const found = frame.mpp <= OUTLINES_FROM_MPP ? squaresIn(frame) : [];
      const [across, down] = [MARGIN_UM / xUm, MARGIN_UM / yUm];
      const isNear = ({ x, y }) => x > frame.left - across && x < frame.right + across && y > frame.top - down && y < frame.bottom + down;
      inView = found.flatMap((cells) => cells?.filter(isNear) ?? []);
      // A heat map takes the dots' place, as their colours would be lost in it.
      const form = found.some(Boolean) ? "outlines" : dots && isTyped && !heat.isShown() ? "dots" : "";
      context.save();
      if (form === "outlines") paintOutlines(context, frame, inView, types.map(({ name, colour }) => !hidden.has(name) && colour));
      if (form === "dots") {
        const groups = types.map((type, index) => ({ ...type, dots: dots[index] }));
        paintDots(context, frame, groups.filter(({ name }) => !hidden.has(name)));
      }
      context.restore();
      context.canvas.dataset.cells = form === "outlines" && !found.every(Boolean) ? "some outlines" : form;
      if (marked) ring(context, frame, marked);
    },

    /** The cell whose outline holds the point, or else the nearest within reach. */
    pick(point, reachUm) {
      const awayUm = ({ x, y }) => Math.hypot((x - point.x) * xUm, (y - point.y) * yUm);
      const near = inView.filter((cell) => awayUm(cell) < MARGIN_UM).sort((one, other) => awayUm(one) - awayUm(other));
      const best = near.find((cell) => encloses(cell, point)) ?? near.find((cell) => awayUm(cell) < reachUm);
      return best && { id: best.id, x: +best.x.toFixed(2), y: +best.y.toFixed(2) };
    },
  };
}
