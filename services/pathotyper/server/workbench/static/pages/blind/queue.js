// The biopsies that a reader has yet to read, known only by their ids.

import { linkButton } from "../../components/button.js";
import { progressBar } from "../../components/progress.js";
import { get } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { biopsyName, number } from "../../lib/format.js";
import { link, setTitle } from "../../lib/router.js";

export async function render(root, params, signal) {
  setTitle("Blind reads");
  const [queue] = await Promise.all([get("/v1/reads/queue", { signal }), useStyles(import.meta.resolve("./page.css"))]);
  const { biopsy_ids: unread, read_ids: read } = queue;
  const total = unread.length + read.length;
  const address = (id) => link(`/biopsies/${id}/blind`);
  const list = (title, ids) =>
    ids.length > 0 &&
    h("section", { class: "card stack" }, h("h2", {}, title), h("ul", { class: "unread" }, ids.map((id) => h("li", {}, h("a", { href: address(id) }, biopsyName({ id }))))));
  const next = unread.length > 0 && linkButton("Read the next", address(unread[0]), { kind: "primary" });
  fill(
    root,
    h("header", { class: "page-head" }, h("h1", {}, "Blind reads"), next),
    h(
      "div",
      { class: "stack" },
      h("p", {}, "You see the bare slide: no subject, visit, result or other read."),
      h("p", { class: "soft" }, total ? `You have read ${number(read.length)} of ${number(total)}.` : "No biopsy has been analysed yet."),
      total > 0 && progressBar(read.length / total, "Biopsies read"),
      list("Still to read", unread),
      list("Read", read),
    ),
  );
  if (next) next.focus();
}
