// From the files that a user drops or picks, to slides. A slide is `{name, size, stream()}`, and its name holds its folders.

import { makeZip, predictLength } from "../vendor/client-zip/index.js";

const SINGLE_FILE = /\.(svs|ndpi|czi|qptiff|scn|bif|tiff?|btf|tf[28]|png|jpe?g|zip)$/i;
/** Formats whose pixels lie in a folder beside the file, and that folder's name. */
const COMPANIONS = { mrxs: (stem) => stem, vsi: (stem) => `_${stem}_` };

/** Each as `{path, file}`. It must be called within the drop's event. */
export async function droppedFiles({ items }) {
  const read = (item) => (item.webkitGetAsEntry() ? walk(item.webkitGetAsEntry()) : pickedFiles([item.getAsFile()]));
  return (await Promise.all([...items].filter(({ kind }) => kind === "file").map(read))).flat();
}

export const pickedFiles = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

/** Throws for a slide that lacks its folder, as the server would take its preview for the scan. */
export async function findSlides(given) {
  const left = new Set(given.filter(({ file }) => !file.name.startsWith(".")));
  const [slides, series] = [[], []];
  for (const entry of left) {
    const [, folder, stem, suffix] = entry.path.match(/^(.*\/|)(.*)\.(mrxs|vsi)$/i) ?? [];
    if (!suffix) continue;
    const [format, companion] = [suffix.toLowerCase(), COMPANIONS[suffix.toLowerCase()]];
    const prefix = `${folder}${companion(stem)}/`;
    const parts = [...left].filter(({ path }) => path.startsWith(prefix));
    if (!parts.length) throw new Error(`${entry.file.name} needs its folder “${companion(stem)}”. Drop both together, or the folder that holds them.`);
    const members = parts.map(({ path, file }) => [`${companion("slide")}/${path.slice(prefix.length)}`, file]);
    slides.push(zipped(entry.path, [[`slide.${format}`, entry.file], ...members]));
    [entry, ...parts].forEach((used) => left.delete(used));
  }
  for (const { path, file } of left) {
    if (file.name.toUpperCase() === "DICOMDIR") continue;
    if (!SINGLE_FILE.test(path) && (await file.slice(128, 132).text()) === "DICM") series.push({ path, file });
    // The server knows a slide by its content, so a file that was itself chosen is always sent.
    else if (SINGLE_FILE.test(path) || !path.includes("/")) slides.push({ name: path, size: file.size, stream: () => file.stream() });
  }
  for (const [folder, files] of Map.groupBy(series, ({ path }) => path.replace(/\/?[^/]*$/, ""))) {
    slides.push(zipped(folder || files[0].file.name, files.map(({ file }, index) => [`${index}.dcm`, file])));
  }
  const empty = slides.find(({ size }) => !size);
  if (empty) throw new Error(`${empty.name} is empty. Copy it again.`);
  if (!slides.length) throw new Error("There is no slide among those files.");
  return slides.sort((one, other) => one.name.localeCompare(other.name, "en", { numeric: true }));
}

/** The server keeps a zip as it comes, so the members do not bear the slide's own name. */
function zipped(name, members) {
  const inputs = members.map(([path, input]) => ({ name: path, input }));
  return { name, size: Number(predictLength(inputs)), stream: () => makeZip(inputs) };
}

async function walk(entry) {
  const call = (target, method) => new Promise((resolve, reject) => target[method](resolve, reject));
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await call(entry, "file") }];
  const [reader, found] = [entry.createReader(), []];
  // A folder is listed a hundred entries at a time.
  for (let entries; (entries = await call(reader, "readEntries")).length; ) found.push(...(await Promise.all(entries.map(walk))));
  return found.flat();
}
