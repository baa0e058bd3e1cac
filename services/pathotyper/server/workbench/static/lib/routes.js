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
  "/agreement": "admin/reads.js",
  "/audit": "admin/audit.js",
  "/biopsies/:id/audit": "admin/audit.js",
  "/open": "open.js",
};

/** The links of the top bar, each with the roles that have a use for it. A site's key has none for `wholeStudy`. */
export const sections = [
  { path: "/", label: "Biopsies", roles: ["viewer", "submitter", "reviewer", "admin"] },
  { path: "/reads", label: "Blind reads", roles: ["reader"] },
  { path: "/models", label: "Models", roles: ["reviewer", "admin"] },
  { path: "/cohort", label: "Cohort", roles: ["viewer", "submitter", "reviewer", "admin"] },
  { path: "/agreement", label: "Blind reads", roles: ["admin"] },
  { path: "/audit", label: "Audit trail", roles: ["admin"], wholeStudy: true },
];
