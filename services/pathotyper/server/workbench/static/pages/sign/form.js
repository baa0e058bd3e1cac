// The choice of a result. Any other than the report's own overrules it, and needs a reason.

import { button } from "../../components/button.js";
import { choices, RULINGS } from "../../components/choices.js";
import { field, reasonField } from "../../components/fields.js";
import { notice } from "../../components/notice.js";
import { toast } from "../../components/toast.js";
import { get, post } from "../../lib/api.js";
import { h } from "../../lib/dom.js";
import { moment, words } from "../../lib/format.js";
import { holder, may } from "../../lib/holder.js";
import { navigate } from "../../lib/router.js";
import { guardForm } from "../../lib/unsaved.js";

export function signingForm(id, report, latest_version, signal) {
  const signature = report.review?.signature;
  const signed = signature && notice(`Signed by ${signature.signed_by} on ${moment(signature.signed_at)}.`);
  if (!may("reviewer") || !holder().user) return h("div", { class: "stack" }, signed, notice("To sign, use a reviewer’s key that names its user."));

  const grounds = reasonField({ hint: "It is printed in the report." });
  const reason = grounds.querySelector("input");
  const submit = button("", send, { kind: "primary", type: "submit" });
  const form = h(
    "form",
    { class: "card stack", onchange: update, onsubmit: (event) => event.preventDefault() },
    signed,
    report.pathotype && choices("Your result", "pathotype", RULINGS, { value: report.pathotype, required: true }),
    grounds,
    field("Comment (optional)", h("input", { name: "comment", maxlength: 1000 }), "It is printed in the report."),
    h("div", {}, submit),
    h("small", {}, "A signed copy of this version is made. It stays the biopsy’s report until another is signed."),
  );

  function update() {
    const chosen = new FormData(form).get("pathotype");
    const overrules = Boolean(report.pathotype) && chosen !== report.pathotype;
    grounds.hidden = reason.disabled = !overrules;
    submit.disabled = !overrules && Boolean(signature);
    submit.textContent = `Sign${chosen ? ` ${words(chosen).toLowerCase()}` : ""} as ${holder().user}`;
  }

  async function send() {
    if (!form.checkValidity()) return;
    const path = `/v1/biopsies/${id}/versions/${report.version}`;
    const { comment, ...ruling } = Object.fromEntries(new FormData(form));
    const said = { comment: comment.trim() || null, latest_version };
    try {
      await (reason.disabled ? post(`${path}/sign`, said) : post(`${path}/overrule`, { ...ruling, ...said }));
    } catch (error) {
      const now = error.status === 409 && (await get(`/v1/biopsies/${id}/versions`)).items.at(-1);
      if (!now || now.version === latest_version) throw error;
      markSaved();
      // The first request may have arrived although its answer did not.
      if (now.signed_by === holder().user) toast(`You had signed already: this is version ${now.version}.`);
      else {
        toast(`Nothing was signed. A colleague has made version ${now.version}: read it first.`, "failure");
        return navigate(`/biopsies/${id}/sign`, { version: now.version });
      }
    }
    markSaved();
    navigate(`/biopsies/${id}`, { version: "latest" });
  }

  update();
  const markSaved = guardForm(form, "You have not signed, so your result, reason and comment are not kept.", signal);
  return form;
}
