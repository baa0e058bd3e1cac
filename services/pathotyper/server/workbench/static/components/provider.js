// Signing in through the OpenID Connect provider, turning to another study, and signing in afresh to sign.

import { withQuery } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { holder } from "../lib/holder.js";
import { mayLeave } from "../lib/unsaved.js";
import { linkButton } from "./button.js";
import { dialog } from "./dialog.js";
import { select } from "./fields.js";
import { notice } from "./notice.js";
import { signInCard } from "./sign-in.js";
import { toast } from "./toast.js";

const ASK = "Your administrator will find the cause in the server’s log.";
const REFUSALS = new Map([
  ["lapsed", "That sign-in has lapsed, or was begun in another browser. Sign in again."],
  ["declined", "Your organisation’s sign-in was cancelled, or it turned you away."],
  ["unreachable", `Your organisation’s sign-in cannot be reached. ${ASK}`],
  ["invalid", `The answer from your organisation’s sign-in was not accepted. ${ASK}`],
  ["unverified", "Your organisation does not vouch for your e-mail address. Verify it there, or ask your administrator."],
  ["no_role", "Your account has no role in any study. Ask your administrator to add it."],
]);
const CHANNEL = "confirmed";

const address = (query) => withQuery("/workbench/sign-in", query);

export function providerForm() {
  const refusal = REFUSALS.get(new URLSearchParams(location.search).get("refused"));
  const way = address({ page: location.hash.slice(1), study: holder()?.study });
  return signInCard({}, refusal && notice(refusal, "failure"), linkButton("Sign in with your organisation", way, { kind: "primary" }));
}

export function studyChooser() {
  const { study, studies } = holder();
  const options = studies.map((name) => [name, name]);
  const chooser = select(options, { "aria-label": "Study", value: study, onchange });
  async function onchange() {
    const way = address({ study: chooser.value });
    chooser.value = study;
    if (await mayLeave({ leavesTab: true })) location.assign(way);
  }
  return chooser;
}

/** The provider opens in a window of its own, so that what was typed here stays. */
export async function confirmIdentity() {
  const { user, study } = holder();
  const body = h("p", {}, `A signature needs a fresh sign-in. Sign in again as ${user}, and then sign.`);
  const onSubmit = () => {
    if (!open(address({ study, page: "/confirmed" }), "confirm", "width=560,height=720")) throw new Error("Allow this page to open a window.");
    new BroadcastChannel(CHANNEL).addEventListener("message", report, { once: true });
  };
  await dialog({ title: "Confirm who you are", body, submit: "Sign in again", onSubmit });
}

function report({ data: { key_id, user, may_sign } }) {
  if (key_id !== holder().key_id) toast(`You have signed in as ${user}. Reload this page to go on.`, "failure");
  else if (may_sign) toast("Confirmed. You can sign now.");
  else toast("Your organisation’s sign-in did not say that it has just checked who you are, so you cannot sign.", "failure");
}

/** What that window shows at the end, if it may not close itself. */
export function confirmed() {
  new BroadcastChannel(CHANNEL).postMessage(holder());
  close();
  return h("main", {}, signInCard({}, h("p", {}, "You are signed in. Close this window, and go on in the other.")));
}
