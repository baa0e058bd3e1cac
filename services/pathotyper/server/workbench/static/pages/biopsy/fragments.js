// A scene's fragments, as a list and as a layer.

import { button } from "../../components/button.js";
import { h } from "../../lib/dom.js";
import { number, words } from "../../lib/format.js";
import { isInView, shapeOf, tag, trace } from "../../viewer/marks.js";

const LOOKS = {
  undecided: { colour: "#1d1b22", width: 1, dash: [5, 4], sign: "" },
  confirmed: { colour: "#0b6672", width: 1.5, sign: " ✓" },
  excluded: { colour: "#a8330a", width: 1.5, wash: 0.35, sign: " ✕" },
};

export function fragmentList(viewer, fragments, { changes, editable, confirms, onChange }) {
  const { slide } = viewer.place;
  const shapes = fragments.map((fragment) => ({ ...fragment, ...shapeOf(fragment.outline), key: `${slide} ${fragment.number}` }));
  const decisionOn = (shape) => (changes.get(shape.key) ?? shape).decision;
  const toggles = [];
  const showToggles = () => toggles.forEach(({ element, shape, decision }) => (element.ariaPressed = String(decisionOn(shape) === decision)));

  function decide(some, decision) {
    for (const shape of some) {
      if (decision === shape.decision) changes.delete(shape.key);
      else changes.set(shape.key, { slide, number: shape.number, decision });
    }
    showToggles();
    viewer.redraw();
    onChange();
  }

  function toggle(shape, decision, label) {
    const press = () => decide([shape], decisionOn(shape) === decision ? "undecided" : decision);
    toggles.push({ shape, decision, element: button(label, press, { "aria-label": `${label}: fragment ${shape.number}` }) });
    return toggles.at(-1).element;
  }

  const rows = shapes.map((shape) =>
    h(
      "div",
      { class: "fragment" },
      button([`Fragment ${shape.number}`, h("small", {}, `${number(shape.area_mm2, shape.area_mm2 < 0.1 ? 3 : 2)} mm²`)], () => viewer.fit(shape.box), { kind: "quiet" }),
      editable ? [toggle(shape, "confirmed", confirms), toggle(shape, "excluded", "Exclude")] : h("small", {}, words(shape.decision)),
    ),
  );
  showToggles();
  const rest = () => decide(shapes.filter((shape) => decisionOn(shape) === "undecided"), "confirmed");

  function draw(context, frame) {
    for (const shape of shapes.filter((each) => isInView(each, frame))) {
      const [look, [x, y]] = [LOOKS[decisionOn(shape)], shape.inside];
      trace(context, frame, shape.path, look);
      // From near, the label would hide cells.
      if (frame.mpp > 1) tag(context, frame, { x, y }, shape.number + look.sign, look.colour);
    }
  }

  const element = [h("div", { class: "places" }, rows), editable && rows.length > 1 && button("Confirm the undecided", rest)];
  return { element, layer: { draw } };
}
