// The tables of the read-outs other than the pathotype. Each shows only if the report has it.

import { typeLabel } from "../../components/palette.js";
import { table } from "../../components/table.js";
import { h } from "../../lib/dom.js";
import { number, percent, words } from "../../lib/format.js";
import { section } from "./section.js";

const GATE_SOURCES = { panel: "panel", batch: "batch", two_populations: "automatic", one_population: "automatic" };

const column = (label, cell) => ({ label, cell, numeric: true });
const named = (label) => ({ label, cell: ([name]) => name });
const median = (spread) => number(spread?.median, 1);
const tabulated = (title, open, columns, rows, note) =>
  section(title, { open }, h("div", { class: "readout" }, table(columns, rows, { label: title })), note && h("small", {}, note));

export function readoutSections(report) {
  return [
    report.compartments && compartments(report),
    report.marrow && marrow(report),
    report.marrow?.cores.length > 0 && cores(report),
    report.chondrocytes && chondrocytes(report),
    report.markers?.length > 0 && markers(report),
    report.sizes && sizes(report),
    report.distances_um && distances(report),
  ];
}

function compartments({ compartments, cells }) {
  const columns = [named("Tissue"), column("mm²", ([, own]) => number(own.area_mm2, 3))];
  if (cells.total) columns.push(column("Cells", ([, own]) => number(own.cells)));
  return tabulated("Compartments", true, columns, Object.entries(compartments));
}

function marrow({ marrow }) {
  const columns = [{ label: "Tissue", cell: ([name]) => words(name) }, column("Share", ([, value]) => percent(value, 0))];
  const note = marrow.nuclei === null && "The image is grey, so it shows only its fat.";
  return tabulated("Composition", true, columns, Object.entries(marrow.percent), note);
}

function cores({ marrow }) {
  const shares = Object.keys(marrow.percent).map((name) => column(words(name), (core) => percent(core.percent[name], 0)));
  return tabulated("Cores", true, [{ label: "Core", cell: (core) => core.name }, ...shares], marrow.cores);
}

function chondrocytes({ chondrocytes: found }) {
  const parts = found.regions.length > 1 ? found.regions.map((region, index) => [String(index + 1), region]) : [];
  const columns = [
    named("Region"),
    column("Cells", ([, own]) => number(own.count)),
    column("Per mm²", ([, own]) => number(own.per_mm2)),
    column("Area, µm²", ([, own]) => median(own.area_um2)),
  ];
  return tabulated("Chondrocytes", true, columns, [["All", found], ...parts], `The area is that of the median ${found.outlines}.`);
}

function markers({ markers, provenance: { slides } }) {
  const name = ({ marker, slide }) => (slides.length > 1 ? `${marker}, slide ${slide + 1}` : marker);
  const gate = ({ gate, gate_source }) => (gate_source ? [String(gate), " ", h("small", {}, GATE_SOURCES[gate_source])] : "–");
  const positive = ({ positive_cells, slide }) => (positive_cells === null ? "–" : percent((100 * positive_cells) / slides[slide].cells, 1));
  const marker = { label: "Marker", cell: (own) => (own.colour ? typeLabel({ name: name(own), colour: own.colour }) : name(own)) };
  return tabulated("Markers", true, [marker, column("Gate", gate), column("Positive", positive)], markers);
}

function sizes({ sizes }) {
  const columns = [named("Type"), column("Area, µm²", ([, area]) => median(area)), column("Perimeter, µm", ([name]) => median(sizes.perimeter_um[name]))];
  return tabulated(sizes.outlines === "cell" ? "Cell sizes" : "Nuclear sizes", false, columns, Object.entries(sizes.area_um2), "Medians.");
}

function distances({ distances_um }) {
  const targets = Object.keys(distances_um).map((name) => column(`To ${name}`, ([, spreads]) => median(spreads[name])));
  return tabulated("Distances", false, [named("From"), ...targets], Object.entries(distances_um), "Median µm to the nearest cell.");
}
