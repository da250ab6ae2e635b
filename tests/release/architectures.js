// OTHER_BINARY names the program for another architecture than TEST_BINARY's. `./dev release-test` runs this.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../e2e/support/box.js";
import { startReceiver, verify } from "../e2e/support/receiver.js";

const asOther = ["sh", "-c", 'shift && exec "$OTHER_BINARY" "$@"', "sh"];

test("a data folder moves between the architectures, after a stop and after a kill", async (t) => {
  assert.ok(process.env.OTHER_BINARY);
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  await box.put("/v1/collections/orders", { indexes: [["name"]] });
  await box.put("/v1/destinations/hook", receiver.destination({ events: ["orders.*"] }));
  await box.post("/v1/destinations/hook/pause");
  const names = ["Zoe", "Émile", "山田", "adam"];
  for (const [turn, name] of names.entries()) {
    await box.put(`/v1/records/orders/${encodeURIComponent(name)}?wait=30s`, { name });
    await box.restart(turn < 2 ? "SIGTERM" : "SIGKILL", { wrapper: turn % 2 === 0 ? asOther : [] });
    assert.doesNotMatch(box.log, /damaged/);
    for (const each of names.slice(0, turn + 1)) {
      for (const route of ["records/orders?where.name=", "search?q="]) {
        const found = await box.list(`/v1/${route}${encodeURIComponent(each)}`);
        assert.deepEqual([found.length, found[0].id], [1, each]);
      }
    }
  }
  await box.post("/v1/destinations/hook/resume");
  await box.drained("hook");
  for (const request of receiver.requests) verify(request);
  assert.deepEqual(new Set(receiver.events().map(({ record_id }) => record_id)), new Set(names));
  assert.equal((await outboxd(t, ["check", "--data-dir", box.dataDir])).code, 0);
});
