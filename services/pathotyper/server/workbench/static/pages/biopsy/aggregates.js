import { button } from "../../components/button.js";
import { h } from "../../lib/dom.js";
import { counted } from "../../lib/format.js";
import { section } from "./section.js";

/** An aggregate fills about this many screen pixels when it is turned to. */
const SHOWN_PX = 450;

export function aggregateSection({ aggregates, provenance }, turnTo) {
  if (!aggregates?.items.length) return null;
  const rows = aggregates.items.map((item) => {
    const where = [provenance.slides.length > 1 && `slide ${item.slide + 1}`, `fragment ${item.fragment}`];
    const label = [`Grade ${item.grade}`, h("small", {}, [counted(item.cell_count, "cell"), ...where].filter(Boolean).join(", "))];
    return button(label, () => turnTo({ ...item, mpp: Math.max(0.25, (2 * item.radius_um) / SHOWN_PX) }), { kind: "quiet" });
  });
  return section("Aggregates", { open: true, note: rows.length }, h("div", { class: "places" }, rows));
}
