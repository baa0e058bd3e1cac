// The guided count: the likely effort first, then screens of cells beside the result so far.

import { linkButton } from "../../components/button.js";
import { toast } from "../../components/toast.js";
import { get, post, succession } from "../../lib/api.js";
import { fill, h, useStyles } from "../../lib/dom.js";
import { biopsyName } from "../../lib/format.js";
import { patiently } from "../../lib/retries.js";
import { link, refresh, setTitle } from "../../lib/router.js";
import { hasUnsaved, mayLeave } from "../../lib/unsaved.js";
import { introduction } from "./introduction.js";
import { resultCard } from "./result.js";
import { cellScreen } from "./screen.js";

export async function render(root, { id }, signal) {
  const path = `/v1/biopsies/${id}/count`;
  fill(root, h("p", { class: "empty" }, "Preparing the count…"));
  const [biopsy, state] = await Promise.all([
    get(`/v1/biopsies/${id}`, { signal }),
    get(path, { signal }),
    useStyles(import.meta.resolve("./page.css")),
  ]);
  setTitle(`Guided count of ${biopsyName(biopsy)}`);
  const head = h(
    "header",
    { class: "page-head" },
    h("h1", {}, "Guided count ", h("span", { class: "soft" }, biopsyName(biopsy))),
    linkButton("Back to the report", link(`/biopsies/${id}`), { kind: "quiet" }),
  );
  if (state.number === null) {
    fill(root, head, introduction(state, () => post(path).then(refresh)));
    root.querySelector(".button.primary").focus();
    return;
  }

  const body = h("div", { class: "count" });
  fill(root, head, body);
  root.classList.add("counting");
  const nextScreen = succession(signal);

  function show(state, screen = state.screen) {
    const [revise, alive] = [screen === state.previous, nextScreen()];
    const save = (answers) => post(`${path}/answers`, { number: state.number, start: screen.start, answers, revise }, { signal });
    const send = (answers) => patiently(() => save(answers), signal).then(show, catchUp);
    /** For an action that would pass over the marks on the screen. */
    const afterAsking = (action) => async () => {
      if (hasUnsaved()) {
        if (!(await mayLeave())) return;
        show(state, screen);
      }
      await action();
    };
    const back = state.previous && !revise ? afterAsking(() => show(state, state.previous)) : null;
    fill(body, cellScreen(id, screen, { send, back }, alive), resultCard(id, state, afterAsking, alive));
    root.focus();
  }

  function catchUp(error) {
    if (error.status !== 409) throw error;
    toast("That screen was not saved: someone else has answered it, or the biopsy has changed.", "failure");
    nextScreen();
    refresh();
  }
  show(state);
}
