/** Each address, and its module under pages/. The page gets `:name` as `params.name`. */
export const routes = {
  "/": "biopsies/page.js",
  "/biopsies/:id": "biopsy/page.js",
};

/** The links of the top bar. */
export const sections = [
  { path: "/", label: "Biopsies" },
];
