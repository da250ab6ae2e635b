import assert from "node:assert/strict";
import { outboxd, startBox } from "./box.js";

export const bearer = (token) => ({ authorization: `Bearer ${token}` });

export async function createToken(t, dataDir, name, scope) {
  const { code, stdout, stderr } = await outboxd(t, ["token", "create", name, "--scope", scope, "--data-dir", dataDir]);
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^obx_[0-9a-f]{48}\n$/);
  return stdout.trim();
}

/** A box that needs tokens. `box.tokens` has one of each scope, named after it; requests carry none unless told to. */
export async function startGuardedBox(t, options = {}) {
  const box = await startBox(t, { ...options, args: ["--auth", "token", ...(options.args ?? [])] });
  box.tokens = {};
  for (const scope of ["read", "write", "admin"]) box.tokens[scope] = await createToken(t, box.dataDir, scope, scope);
  return box;
}
