// Who is signed in.

import { actAs, del, get, post } from "./api.js";

const ROLES = ["reader", "viewer", "submitter", "reviewer", "admin"];
let current = null;

/** `{key_id, study, role, user, site, account, signed_only, may_sign, studies}`, or null. */
export const holder = () => current;

/** Whether the key has at least this role. */
export const may = (role) => ROLES.indexOf(current.role) >= ROLES.indexOf(role);

export async function loadHolder() {
  current = await get("/workbench/holder");
  actAs(current?.key_id);
}

export async function signIn(key) {
  await post("/v1/sign-in", undefined, { headers: { Authorization: `Bearer ${key}` } });
  await loadHolder();
}

export const signOut = () => del("/v1/sign-in");
