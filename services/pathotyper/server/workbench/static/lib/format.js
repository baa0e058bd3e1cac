// Numbers, times and names, as a reader sees them. What is unknown shows as a dash.

const known = (format) => (value, ...rest) => (value === null || value === undefined ? "–" : format(value, ...rest));

export const number = known((value, decimals = 0) =>
  value.toLocaleString("en-GB", { minimumFractionDigits: decimals, maximumFractionDigits: decimals }),
);

/** Takes a percentage, not a share. */
export const percent = known((value, decimals = 2) => `${number(value, decimals)}%`);

export const moment = known((text) => new Date(text).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" }));

export const counted = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(bytes || 1) / 3));
  return `${number(bytes / 1000 ** power, power > 1 ? 1 : 0)} ${["B", "kB", "MB", "GB"][power]}`;
}

/** One of our own codes, such as `not_evaluable`, as words. A user's names are shown as given. */
export const words = known((code) =>
  code === "pauci_immune" ? "Pauci-immune" : code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " "),
);

/** As its report and its files name it. */
export const biopsyName = ({ id, subject = null, name = null, visit = null }) => [subject ?? name ?? `Biopsy ${id.slice(0, 8)}`, visit].filter(Boolean).join(" · ");

/** For each of a biopsy's scenes, given as `{slide, scene}`. */
export const sceneNames = (scenes) =>
  scenes.map(({ slide, scene }) => `Slide ${slide + 1}${scenes.some((each) => each.slide === slide && each.scene) ? `, scene ${scene + 1}` : ""}`);
