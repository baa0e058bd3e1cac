// Labelling cells on the slide itself, where the round's heat map shows the model to be unsure.

import { button, linkButton } from "../../components/button.js";
import { checkbox, select } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { toast, toastFailure } from "../../components/toast.js";
import { get, succession, withQuery } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { biopsyName, percent } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { setQuery } from "../../lib/router.js";
import { createViewer } from "../../viewer/viewer.js";
import { keyHints } from "./grid.js";
import { importFile } from "./importing.js";
import { drawPins } from "./pins.js";

const CLOSE_MPP = 0.25;
const UNARMED = "Choose a type, then click its cells.";

const sceneOf = ({ biopsy, slide = 0, scene = 0 }) => ({ biopsy, slide: +slide, scene: +scene });
const keyOf = (cell) => Object.values(sceneOf(cell)).join(" ");

export async function show(root, lesson, params) {
  const { path, signal } = lesson;
  const listScenes = async () => (await get(`${path}/scenes`, { signal })).items;
  fill(root, h("p", { class: "empty" }, "Gathering the study’s slides…"));
  let scenes = await listScenes();
  if (!scenes.length) scenes = await lesson.finished("round").then(listScenes);
  if (!scenes.length) return fill(root, notice("No biopsy has cells to learn from yet. It needs a report, and a slide of the assay’s stain and resolution."));

  const [nextScene, nextLabels, nextHeat] = [succession(signal), succession(signal), succession(signal)];
  let [place, viewer, labels, armed, isHot] = [null, null, [], undefined, false];
  const [stage, prompt] = [h("div", { class: "scene" }), h("span", { role: "status" }, UNARMED)];
  const chooser = select([], { "aria-label": "Slide", onchange: () => open(scenes.find((each) => keyOf(each) === chooser.value)) });
  const heat = checkbox("Heat map", isHot, (checked) => showHeat((isHot = checked)));
  const hottest = button("Hottest spot", goToHottest, { key: "N" });
  const exporter = linkButton("Export", "", { download: true });
  const file = h("input", { type: "file", hidden: true, "aria-label": "Annotation file", onchange: () => importChosen().catch(toastFailure) });

  function listChoices() {
    fill(chooser, scenes.map((each) => h("option", { value: keyOf(each), selected: keyOf(each) === keyOf(place) }, sceneName(each, scenes))));
    hottest.disabled = scenes[0]?.uncertainty === null;
  }

  async function open(scene, view) {
    const signal = nextScene();
    [place, viewer, labels] = [sceneOf(scene), null, []];
    setQuery({ ...place, x: null, y: null });
    listChoices();
    exporter.href = withQuery(`${path}/labels.geojson`, place);
    const { latest_version: version } = await get(`/v1/biopsies/${place.biopsy}`, { signal });
    const onCellClick = (cell) => label(cell).catch(toastFailure);
    viewer = await createViewer(stage, { ...place, version, view, onCellClick, cells: "untyped", signal });
    viewer.addLayer({ draw: (context, frame) => drawPins(context, frame, labels, lesson.model.types) });
    if (view) viewer.cells.mark(view);
    await Promise.all([showLabels(), showHeat()]);
  }

  async function showLabels() {
    const { items } = await get(`${path}/labels`, { query: { biopsy: place.biopsy, limit: 10_000 }, signal: nextLabels() });
    labels = items.filter((cell) => keyOf(cell) === keyOf(place));
    viewer?.redraw();
  }

  async function showHeat() {
    const [own, signal, isScored] = [viewer, nextHeat(), scenes.some((each) => keyOf(each) === keyOf(place) && each.uncertainty !== null)];
    const map = isHot && isScored && (await get(`${path}/heat`, { query: place, signal }));
    own?.setHeat(map ? { ...map, label: "Uncertainty of this round" } : null);
  }

  async function goToHottest() {
    await lesson.finished("round");
    scenes = await listScenes();
    if (!viewer) return;
    const { x, y } = scenes.find((each) => keyOf(each) === keyOf(place));
    viewer.goTo({ x, y, mpp: CLOSE_MPP });
    viewer.cells.mark({ x, y });
    if (isHot) heat.control.click(); // or it would hide the cells that are to be judged
    viewer.focus();
  }

  async function label(cell) {
    if (!cell) return toast("Zoom in until the outlines show, and click inside one.");
    if (armed === undefined) return toast("Choose a type first.");
    await lesson.label("viewer", [[cell, armed]]);
    viewer?.cells.mark(null);
    await showLabels();
  }

  async function importChosen() {
    const [chosen] = file.files;
    await importFile(lesson, place, chosen).finally(() => (file.value = ""));
    await showLabels();
  }

  function arm(type) {
    lesson.emit("armed", (armed = type));
    prompt.textContent = type === undefined ? UNARMED : type === null ? "A click has the cell ignored." : `A click labels the cell ${lesson.type(type).name}.`;
  }

  lesson.on("type", arm);
  lesson.on("types", () => {
    arm(armed === null ? null : lesson.type(armed)?.number);
    showLabels();
  });
  lesson.on("undone", showLabels);
  lesson.on("round", async () => {
    scenes = await listScenes();
    listChoices();
    await showHeat();
  });
  shortcuts({ n: () => hottest.click(), h: () => heat.control.click(), v: () => viewer?.focus() }, signal);
  fill(
    root,
    h("header", {}, h("div", { class: "row" }, chooser, prompt), heat, hottest, button("Import…", () => file.click()), file, exporter),
    stage,
    keyHints(["1–9", "choose a type"], ["V", "go to the slide"], ["Arrows + −", "move and zoom"], ["Enter", "label the centre"], ["H", "heat map"]),
  );
  const asked = scenes.find((each) => keyOf(each) === keyOf(params));
  await open(asked ?? scenes[0], asked && params.x ? { x: +params.x, y: +params.y, mpp: CLOSE_MPP } : null);
}

function sceneName({ biopsy, slide, scene, uncertainty, ...fields }, scenes) {
  const isAlone = scenes.filter((each) => each.biopsy === biopsy).length === 1;
  const parts = [biopsyName({ ...fields, id: biopsy }), !isAlone && `slide ${slide + 1}`, scene > 0 && `scene ${scene + 1}`];
  return [...parts, uncertainty !== null && `${percent(100 * uncertainty, 0)} unsure`].filter(Boolean).join(" · ");
}
