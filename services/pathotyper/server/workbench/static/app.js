// The frame around every page: sign-in, the top bar and the router.

import { button } from "./components/button.js";
import { signInForm } from "./components/sign-in.js";
import { toastFailure } from "./components/toast.js";
import { h } from "./lib/dom.js";
import { holder, loadHolder, signOut } from "./lib/holder.js";
import { showPage } from "./lib/router.js";
import { sections } from "./lib/routes.js";

function topBar() {
  const { user, role, study, site } = holder();
  const own = sections.filter(({ roles }) => roles.includes(role));
  const here = own.findLast(({ path }) => location.hash.startsWith(`#${path}`)) ?? own[0];
  const links = own.map((section) =>
    h("a", { href: `#${section.path}`, "aria-current": section === here && "page" }, section.label),
  );
  return h(
    "header",
    { class: "top-bar" },
    h("a", { class: "brand", href: "#/" }, h("img", { src: "/workbench/icon.svg", alt: "" }), "Pathotyper"),
    h("nav", { "aria-label": "Sections" }, links),
    h("span", { class: "holder" }, h("b", {}, [study, site].filter(Boolean).join(" · ")), user ? `${user}, ${role}` : role),
    button("Sign out", () => signOut().then(() => location.reload()), { kind: "quiet" }),
  );
}

const frame = h("div", { class: "frame" });
document.body.append(frame);

function show() {
  const root = h("main", { tabindex: -1 });
  if (holder()) {
    frame.replaceChildren(topBar(), root);
    showPage(root);
  } else {
    frame.replaceChildren(root);
    root.append(signInForm(show));
    root.querySelector("input").focus();
  }
}

addEventListener("hashchange", show);
addEventListener("unhandledrejection", (event) => {
  // Leaving a page aborts its requests.
  if (event.reason?.name === "AbortError") event.preventDefault();
  else toastFailure(event.reason);
});
// The address keeps the view, so signing in again comes back to it.
addEventListener("sign-in-ended", () => holder() && location.reload());
await loadHolder();
show();
