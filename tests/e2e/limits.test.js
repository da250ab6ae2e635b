// No client can take what the others need.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "./support/box.js";
import { assertProblem } from "./support/problem.js";
import { range } from "./support/process.js";

const mib = 1024 * 1024;
const large = { text: "x".repeat(mib - 100) };

async function startBareBox(t) {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  return box;
}

test("a small transaction that would write over 64 MiB is refused, and stores nothing", async (t) => {
  const box = await startBareBox(t);
  const { seq } = await box.put("/v1/records/notes/1", large);
  const patches = (count, data) =>
    range(count).map((n) => ({ op: "patch", collection: "notes", id: "1", data: data(n) }));
  for (const [data, at] of [
    [(n) => ({ n }), /^ops\[32\].*64MiB/],
    [() => ({}), /^ops\[64\].*64MiB/],
  ]) {
    const reply = await box.request("POST", "/v1/transactions", { ops: patches(1000, data) });
    assertProblem(reply, 413, "transaction_too_large", at);
  }
  assert.deepEqual(await box.get("/v1/records/notes/1"), large);
  assert.deepEqual(await box.list(`/v1/events?after=${seq}`), []);
});
