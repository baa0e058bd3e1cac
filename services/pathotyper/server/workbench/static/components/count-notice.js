import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { may } from "../lib/holder.js";
import { link } from "../lib/router.js";
import { notice } from "./notice.js";

/** Resolves to a warning if the count that a report rests on has since been begun again or changed, and else to null. */
export async function countNotice(id, report, signal) {
  const used = report.review?.counts.find(({ status }) => status === "used");
  if (!used || !may("reviewer")) return null;
  const now = await get(`/v1/biopsies/${id}/count`, { signal }).catch((error) => {
    // The latest version has nothing to count.
    if (error.status === 409) return null;
    throw error;
  });
  if (!now?.number || (now.number === used.number && now.reported)) return null;
  const since = now.number === used.number ? "has other answers by now" : "was given up and begun again";
  const text = `This result rests on guided count ${used.number}, which ${since}. `;
  return notice([text, h("a", { href: link(`/biopsies/${id}/count`) }, "Go to the count")], "warning");
}
