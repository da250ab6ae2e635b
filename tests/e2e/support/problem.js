import assert from "node:assert/strict";

/** Insists that the reply is this problem, and that its `detail` names the cause. */
export function assertProblem(reply, status, code, cause = /./) {
  assert.deepEqual([reply.status, reply.json?.status, reply.json?.code], [status, status, code], reply.text);
  assert.equal(reply.headers["content-type"], "application/problem+json");
  assert.match(reply.json.detail, cause);
}
