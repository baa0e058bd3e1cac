// The frame around every page: sign-in, the top bar and the router.

import { button } from "./components/button.js";
import { confirmed, confirmIdentity, providerForm, studyChooser } from "./components/provider.js";
import { signInForm } from "./components/sign-in.js";
import { toast, toastFailure } from "./components/toast.js";
import { get } from "./lib/api.js";
import { h } from "./lib/dom.js";
import { holder, loadHolder, signOut } from "./lib/holder.js";
import { showPage } from "./lib/router.js";
import { sections } from "./lib/routes.js";
import { hasUnsaved, mayLeave } from "./lib/unsaved.js";
import { refusedUploads } from "./upload/refusals.js";

function topBar() {
  const { user, role, study, site, studies } = holder();
  const own = sections.filter(({ roles, wholeStudy }) => roles.includes(role) && !(wholeStudy && site));
  const here = own.findLast(({ path }) => location.hash.startsWith(`#${path}`)) ?? own[0];
  const links = own.map((section) =>
    h("a", { href: `#${section.path}`, "aria-current": section === here && "page" }, section.label),
  );
  return h(
    "header",
    { class: "top-bar" },
    h("a", { class: "brand", href: "#/" }, h("img", { src: "/workbench/icon.svg", alt: "" }), "Pathotyper"),
    h("nav", { "aria-label": "Sections" }, links),
    studies.length > 1 && studyChooser(),
    h("span", { class: "holder" }, h("b", {}, [studies.length < 2 && study, site].filter(Boolean).join(" · ")), user ? `${user}, ${role}` : role),
    button("Sign out", leave, { kind: "quiet" }),
  );
}

async function leave() {
  if (await mayLeave({ leavesTab: true })) await signOut().then(() => location.reload());
}

const frame = h("div", { class: "frame" });
document.body.append(frame);

function show() {
  const root = h("main", { tabindex: -1 });
  if (holder() && !(hasProvider && location.search.includes("refused="))) {
    if (location.hash === "#/confirmed") return frame.replaceChildren(confirmed());
    frame.replaceChildren(topBar(), refusedUploads, root);
    showPage(root);
  } else {
    frame.replaceChildren(root);
    root.append(hasProvider ? providerForm() : signInForm(show));
    root.querySelector("input, a.button").focus();
  }
}

/** The address has changed by now, so it is put back while the user decides. */
async function showOrAsk({ oldURL }) {
  if (!hasUnsaved()) return show();
  if (oldURL) history.pushState(null, "", oldURL);
  if (await mayLeave()) return oldURL ? history.back() : show();
}

addEventListener("unhandledrejection", (event) => {
  // Leaving a page aborts its requests.
  if (event.reason?.name === "AbortError") event.preventDefault();
  else toastFailure(event.reason);
});
// The address keeps the view, so signing in again comes back to it.
addEventListener("sign-in-ended", () => {
  if (hasUnsaved({ leavesTab: true })) toast("To keep your unsaved work, sign in again in another tab, and then go on here.", "failure");
  else if (holder()) location.reload();
});
addEventListener("sign-in-stale", confirmIdentity);
const [hasProvider] = await Promise.all([get("/workbench/provider"), loadHolder()]);
addEventListener("hashchange", showOrAsk);
show();
