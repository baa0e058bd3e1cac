// A long job's progress, and why it failed.

import { notice } from "../../components/notice.js";
import { progressBar } from "../../components/progress.js";
import { toastFailure } from "../../components/toast.js";
import { post } from "../../lib/api.js";
import { fill, h } from "../../lib/dom.js";
import { words } from "../../lib/format.js";
import { isUnderWay } from "./lesson.js";

/** It follows a job that is under way already. `onSuccess` runs when one has ended well. */
export function jobPanel(lesson, kind, onSuccess) {
  const element = h("div", { role: "status" });

  function update(job) {
    const stage = `${job?.stage ?? "Waiting for a worker"}. You can leave this page meanwhile.`;
    if (isUnderWay(job)) fill(element, h("small", {}, stage), progressBar(job.share_done, words(kind)));
    else fill(element, job?.error && notice(job.error, "failure"));
  }

  async function follow() {
    if ((await lesson.finished(kind)).state === "succeeded") await onSuccess();
  }

  lesson.on("job", (news) => news.kind === kind && update(news.job));
  update(lesson.model.jobs[kind]);
  if (isUnderWay(lesson.model.jobs[kind])) follow().catch(toastFailure);
  return { element, start: () => post(`${lesson.path}/jobs/${kind}`).then(follow) };
}
