/** Each address, and its module under pages/. The page gets `:name` as `params.name`. */
export const routes = {
  "/": "biopsies/page.js",
  "/biopsies/:id": "biopsy/page.js",
  "/biopsies/:id/count": "count/page.js",
  "/biopsies/:id/sign": "sign/page.js",
  "/biopsies/:id/blind": "blind/page.js",
  "/reads": "blind/queue.js",
  "/models": "models/page.js",
  "/models/:id": "model/page.js",
  "/models/:id/:view": "model/page.js",
  "/cohort": "cohort/page.js",
};

/** The links of the top bar, each with the roles that have a use for it. */
export const sections = [
  { path: "/", label: "Biopsies", roles: ["viewer", "submitter", "reviewer", "admin"] },
  { path: "/reads", label: "Blind reads", roles: ["reader"] },
  { path: "/models", label: "Models", roles: ["reviewer", "admin"] },
  { path: "/cohort", label: "Cohort", roles: ["viewer", "submitter", "reviewer", "admin"] },
];
