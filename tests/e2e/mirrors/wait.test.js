// `?wait=`: replies that are held until the indexes have the record.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { deleteOp, find, putOp } from "../support/indexes.js";
import { freePort, range, until } from "../support/process.js";

const untilWaiting = (box, count) =>
  until(`${count} waiters`, async () => (await box.get("/v1/status")).waiters.active === count);

test("every kind of write waits for a paused index, and can then be found", async (t) => {
  const box = await startBox(t);
  for (const id of ["patched", "deleted", "dropped"]) await box.put(`/v1/records/things/${id}`, { name: "old" });
  await box.drained("search");
  await box.post("/v1/destinations/search/pause");
  const ops = [putOp("things", "op", { name: "new" }), deleteOp("things", "dropped")];
  const writes = [
    box.put("/v1/records/things/put?wait=30s", { name: "new" }),
    box.post("/v1/records/things?wait=30s", { name: "new" }),
    box.call("PATCH", "/v1/records/things/patched?wait=30s", { name: "new" }),
    box.delete("/v1/records/things/deleted?wait=30s"),
    box.post("/v1/transactions?wait=30s", { ops }),
  ];
  await untilWaiting(box, writes.length);
  await box.post("/v1/destinations/search/resume");
  for (const receipt of await Promise.all(writes)) assert.equal(receipt.indexed, true);
  assert.equal((await find(box, "new")).length, 4);
  assert.deepEqual(await find(box, "old"), []);
});

test("a write that changes nothing, or is a repeat, waits for the stored version", async (t) => {
  const box = await startBox(t);
  await box.post("/v1/destinations/search/pause");
  const key = { "idempotency-key": "once" };
  assert.equal((await box.put("/v1/records/things/1?wait=20ms", {}, key)).indexed, false);
  const repeats = [box.put("/v1/records/things/1?wait=30s", {}), box.put("/v1/records/things/1?wait=30s", {}, key)];
  await untilWaiting(box, 2);
  await box.post("/v1/destinations/search/resume");
  const [same, repeated] = await Promise.all(repeats);
  assert.deepEqual([same.changed, same.indexed, repeated.changed, repeated.indexed], [false, true, true, true]);
  assert.equal((await box.put("/v1/records/things/1?wait=30s", {})).indexed, true);
});

test("a write waits for every index that takes the record, and for no other", async (t) => {
  const box = await startBox(t);
  const down = { kind: "meilisearch", url: `http://127.0.0.1:${await freePort()}`, collections: ["orders"] };
  await box.put("/v1/destinations/down", down);
  assert.equal((await box.put("/v1/records/stock/1?wait=30s", {})).indexed, true);
  assert.equal((await box.put("/v1/records/orders/1?wait=200ms", {})).indexed, false);

  await box.delete("/v1/destinations/search");
  assert.equal((await box.put("/v1/records/stock/2?wait=30s", {})).indexed, false);
  assert.equal((await box.post("/v1/events?wait=30s", { type: "orders.noted", data: {} })).indexed, false);
  assert.equal("indexed" in (await box.put("/v1/records/stock/3", {})), false);
  assert.equal((await box.request("PUT", "/v1/records/stock/4?wait=31s", {})).status, 422);
  assert.equal((await box.request("GET", "/v1/records/stock/4")).status, 404);
});

test("a write that changes nothing waits for a backfill that owes the record", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/things/1?wait=30s", {});
  await box.post("/v1/destinations/search/pause");
  await box.post("/v1/destinations/search/backfill");
  await box.untilLane("search", (lane) => lane.pending === 1);
  assert.equal((await box.put("/v1/records/things/1?wait=20ms", {})).indexed, false);
});

test("a write whose delivery is given up is not reported as indexed", async (t) => {
  const box = await startBox(t);
  await box.post("/v1/destinations/search/pause");
  const discarded = box.put("/v1/records/things/1?wait=30s", {});
  await untilWaiting(box, 1);
  await box.untilLane("search", (lane) => lane.pending === 1);
  await box.post("/v1/deliveries/discard", { destination: "search" });
  assert.equal((await discarded).indexed, false);

  await box.post("/v1/destinations/search/resume");
  await box.put("/v1/destinations/meili", { kind: "meilisearch", url: `http://127.0.0.1:${await freePort()}` });
  assert.equal((await box.put("/v1/records/things/2?wait=30s", { _vectors: "refused" })).indexed, false);
  await box.untilLane("meili", (lane) => lane.dead === 1);
});

test("saturation: waiters full", async (t) => {
  const box = await startBox(t);
  await box.post("/v1/destinations/search/pause");
  const waiting = range(64).map((n) => box.put(`/v1/records/things/${n}?wait=30s`, {}));
  await untilWaiting(box, 64);

  // Its reply comes while all the others still wait.
  const over = await box.put("/v1/records/things/64?wait=30s", {});
  assert.deepEqual([over.changed, over.indexed], [true, false]);
  assert.deepEqual((await box.get("/v1/status")).waiters, { active: 64, cap: 64 });

  await box.post("/v1/destinations/search/resume");
  for (const receipt of await Promise.all(waiting)) assert.equal(receipt.indexed, true);
  await untilWaiting(box, 0);
  assert.equal((await box.put("/v1/records/things/65?wait=30s", {})).indexed, true);
});

test("a write that changes nothing is indexed in fact, also by an index that is newer than its record", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await box.put("/v1/records/places/1", { name: "Ulm" });
  await box.put("/v1/destinations/search", { kind: "index", backfill: false });

  const receipt = await box.put("/v1/records/places/1?wait=30s", { name: "Ulm" });
  assert.deepEqual([receipt.changed, receipt.indexed], [false, true]);
  assert.equal((await box.list("/v1/search?q=ulm")).length, 1);
  assert.equal((await box.list("/v1/events")).length, 1);
});
