// The result so far, and the ways to end a count.

import { button } from "../../components/button.js";
import { dialog } from "../../components/dialog.js";
import { reasonField } from "../../components/fields.js";
import { gauge } from "../../components/gauge.js";
import { notice } from "../../components/notice.js";
import { post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { counted, number, percent } from "../../lib/format.js";
import { shortcuts } from "../../lib/keys.js";
import { navigate, refresh } from "../../lib/router.js";
import { ANSWERS } from "./screen.js";

export function resultCard(id, state, afterAsking, signal) {
  const { share, decisive, answered, threshold_percent: threshold } = state;
  const path = `/v1/biopsies/${id}/count`;
  const enough = answered >= state.least_cells;

  async function report() {
    await post(`${path}/finish`, { number: state.number, answers_sha256: state.answers_sha256, latest_version: state.latest_version });
    navigate(`/biopsies/${id}`, { version: "latest" });
  }
  const undecided = "The interval still spans the threshold, so the report will say that the check is not decisive. You can go on counting later.";
  const confirmed = () => dialog({ title: "Finish before the check is decisive?", body: h("p", {}, undecided), submit: "Finish", onSubmit: report });
  const finish = button("Finish and report", afterAsking(decisive ? report : confirmed), { kind: decisive ? "primary" : "", key: "F", disabled: !enough || state.reported });
  shortcuts({ f: () => finish.click() }, signal);

  const beginAgain = () =>
    dialog({
      title: "Begin the count again?",
      body: [h("p", {}, "You will be shown the same cells. This count stays listed in later reports."), reasonField({ hint: "It is printed in the report." })],
      submit: "Begin again",
      onSubmit: (reason) => post(path, reason).then(refresh),
    });

  return h(
    "aside",
    { class: "card stack result", "aria-label": "The result so far" },
    h("p", { class: "eyebrow" }, `Plasma cells, from ${counted(answered, "answer")}`),
    share && [
      h("p", { class: "figure" }, percent(share.percent)),
      gauge(state.gauge, { ...share, threshold_percent: threshold }),
      h("small", {}, Object.entries(ANSWERS).map(([name, label]) => `${label} ${number(share[name])}`).join(" · ")),
    ],
    h("div", { role: "status" }, standing(state)),
    h("div", { class: "row" }, finish, share && button("Begin again", afterAsking(beginAgain), { kind: "quiet" })),
  );
}

function standing({ share, decisive, answered, reported, version, least_cells: least, threshold_percent: threshold }) {
  if (answered < least) return h("p", { class: "soft" }, `Answer ${number(least - answered)} more before you finish.`);
  const verdict = decisive ? `Decisive: ${share.percent >= threshold ? "at or above" : "below"} ${threshold}%.` : "Not decisive yet.";
  const text = [h("b", {}, verdict), reported && ` Version ${version} rests on this count.`];
  return decisive ? notice(text) : h("p", {}, text);
}
