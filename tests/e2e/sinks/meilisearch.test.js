// What reaches a real Meilisearch, and what is left alone there.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { deleteOp, fill, inStep, putOp, reconcile, transact } from "../support/indexes.js";
import { masterKey, startMeilisearch } from "../support/meilisearch.js";
import { range, until } from "../support/process.js";

async function startPair(t, fields, options) {
  const [box, meili] = await Promise.all([startBox(t, options), startMeilisearch(t)]);
  await box.put("/v1/destinations/meili", meili.destination(fields));
  return { box, meili };
}

test("a record goes into a missing index under our key, with the settings, and is replaced whole", async (t) => {
  const fields = { index_prefix: "shop_", settings: { filterableAttributes: ["paid"] } };
  const { box, meili } = await startPair(t, fields, { config: 'name = "till-3"' });
  const record = { id: "o1", depot_id: "d1", paid: true, note: "fragile" };
  const { seq, indexed } = await box.put("/v1/records/orders/o1?wait=30s", record);
  assert.equal(indexed, true);
  const [{ _outboxd_key, ...document }] = await meili.documents("shop_orders");
  assert.deepEqual(document, { ...record, _outboxd: { id: "o1", seq, source: "till-3" } });
  assert.equal((await meili.get("/indexes/shop_orders")).primaryKey, "_outboxd_key");
  assert.deepEqual(await meili.get("/indexes/shop_orders/settings/filterable-attributes"), ["paid"]);
  assert.equal((await meili.get("/indexes/shop_orders/search?q=fragile")).hits.length, 1);

  await box.put("/v1/destinations/meili", meili.destination({ ...fields, settings: { sortableAttributes: ["id"] } }));
  await box.put("/v1/records/orders/o2?wait=30s", { id: "o1", depot_id: "d1" });
  await box.put("/v1/records/orders/o1?wait=30s", { id: "o1", depot_id: "d1" });
  assert.deepEqual((await meili.get("/indexes/shop_orders/search?q=fragile")).hits, []);
  assert.deepEqual(await meili.get("/indexes/shop_orders/settings/sortable-attributes"), ["id"]);
  await meili.assertEquals(box, "orders", "shop_orders");
});

test("every legal id gets a document of its own", async (t) => {
  const { box, meili } = await startPair(t);
  const awkward = [
    "k.1",
    "k 1",
    "k_1",
    "K_1",
    "é",
    "ay4x",
    "_ay4x",
    "INV/7",
    "?>>???",
    "é".repeat(128),
    "x".repeat(256),
  ];
  const ids = [...range(100).map(String), ...awkward];
  await transact(
    box,
    ids.map((id) => putOp("things", id, { id })),
  );
  await box.drained("meili");
  assert.deepEqual(await meili.ids("things"), ids.sort());
  await box.delete("/v1/records/things/k.1?wait=30s");
  assert.deepEqual(
    await meili.ids("things"),
    ids.filter((id) => id !== "k.1"),
  );
  assert.deepEqual(await reconcile(box, "meili"), inStep);
});

test("a bad record fails alone", async (t) => {
  const retry = { base: "20ms", max_attempts: 1 };
  const { box, meili } = await startPair(t, { settings: { filterableAttributes: ["_geo"] }, retry });
  await box.post("/v1/destinations/meili/pause");
  await fill(box, "things", 12);
  await transact(box, [
    putOp("things", "geo", { _geo: "nowhere" }),
    putOp("things", "vectors", { _vectors: "none" }),
    putOp("things", "wide", Object.fromEntries(range(66_000).map((n) => [`f${n}`, 1]))),
    putOp("things", "placed", { _geo: { lat: 48.8, lng: 9.2 }, _vectors: [0.5, 1] }),
    putOp("others", "1", { name: "elsewhere" }),
  ]);
  await box.post("/v1/destinations/meili/resume");
  await box.drained("meili");

  const dead = Object.fromEntries((await box.list("/v1/dead-letters")).map((each) => [each.event.record_id, each]));
  assert.deepEqual(Object.keys(dead).sort(), ["geo", "vectors", "wide"]);
  assert.match(dead.geo.last_error, /invalid_document_geo_field/);
  assert.match(dead.vectors.last_error, /_vectors/);
  assert.match(dead.wide.last_error, /HTTP 500/);
  assert.deepEqual(await meili.ids("things"), [...range(12).map(String), "placed"].sort());
  assert.deepEqual(await meili.ids("others"), ["1"]);

  // A redrive sends the record as it is now.
  await transact(box, [putOp("things", "geo", {}), deleteOp("things", "vectors"), deleteOp("things", "wide")]);
  await box.post("/v1/dead-letters/redrive");
  assert.equal((await box.drained("meili")).dead, 0);
  await meili.assertEquals(box, "things");
});

test("a record's own _outboxd fields can't pass it off as another", async (t) => {
  const { box, meili } = await startPair(t);
  await box.put("/v1/records/things/victim?wait=30s", { name: "victim" });
  const [victim] = await meili.documents("things");
  await box.put("/v1/records/things/copy?wait=30s", JSON.stringify(victim).replace('"_outboxd"', '"\\u005foutboxd"'));
  assert.deepEqual(await meili.ids("things"), ["copy", "victim"]);
  assert.deepEqual(await reconcile(box, "meili"), inStep);
});

test("documents of another source, and of another destination, are never changed", async (t) => {
  const { box, meili } = await startPair(t);
  const other = await startBox(t);
  await other.put("/v1/destinations/meili", meili.destination());
  await box.put("/v1/destinations/copy", meili.destination({ index_prefix: "copy_" }));
  await other.put("/v1/records/things/1?wait=30s", { owner: "other" });
  await meili.task("POST", "/indexes/things/documents", [{ _outboxd_key: "1", owner: "nobody" }]);
  const before = await meili.documents("things");

  await box.put("/v1/records/things/1?wait=30s", { owner: "box" });
  assert.deepEqual(await reconcile(box, "meili", { repair: true }), inStep);
  assert.deepEqual(await meili.ids("copy_things"), ["1"]);
  await box.delete("/v1/records/things/1?wait=30s");
  assert.deepEqual(await meili.documents("things"), before);
});

test("an index with another primary key is left alone, and holds back no other", async (t) => {
  const { box, meili } = await startPair(t, { settings: { stopWords: ["a"] }, retry: { base: "1h" } });
  await meili.task("POST", "/indexes/things/documents?primaryKey=sku", [{ sku: "1", name: "theirs" }]);
  const before = await meili.get("/indexes/things");
  await box.put("/v1/records/things/1", { sku: "1", name: "ours" });
  const lane = await box.untilLane("meili", (row) => row.last_error);
  assert.match(lane.last_error, /things has the primary key "sku"/);
  assert.equal((await box.put("/v1/records/others/1?wait=30s", {})).indexed, true);
  assert.deepEqual(await meili.get("/indexes/things"), before);
  assert.deepEqual(await meili.documents("things"), [{ sku: "1", name: "theirs" }]);

  await meili.task("DELETE", "/indexes/things");
  await box.post("/v1/destinations/meili/retry");
  await box.drained("meili");
  await meili.assertEquals(box, "things");
});

test("a delete makes no index", async (t) => {
  const { box, meili } = await startPair(t);
  await transact(box, [putOp("things", 1, {}), deleteOp("things", 1)]);
  assert.equal((await box.drained("meili")).dead, 0);
  assert.deepEqual((await meili.get("/indexes")).results, []);
});

test("a weak key and bad settings are named, and lose nothing", async (t) => {
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t)]);
  const weak = await meili.keyFor(["documents.*"]);
  await box.put("/v1/destinations/meili", meili.destination({ api_key: weak }));
  assert.match(JSON.stringify(await box.post("/v1/destinations/meili/test")), /tasks\.get/);
  await fill(box, "things", 3);
  await box.untilLane("meili", (row) => /invalid_api_key/.test(row.last_error));

  const enough = await meili.keyFor([
    "documents.*",
    "indexes.get",
    "indexes.create",
    "settings.*",
    "stats.get",
    "tasks.get",
  ]);
  await box.put("/v1/destinations/meili", meili.destination({ api_key: enough, settings: { rankingRules: ["x"] } }));
  await box.untilLane("meili", (row) => /invalid_settings_ranking_rules/.test(row.last_error));
  await box.put("/v1/destinations/meili", meili.destination({ api_key: undefined }));
  await until("the records", async () => (await meili.ids("things")).length === 3);
  assert.equal((await box.drained("meili")).dead, 0);
  assert.deepEqual(await reconcile(box, "meili"), inStep);
  const shown = JSON.stringify(await box.get("/v1/destinations/meili")) + box.log;
  for (const key of [weak, enough, masterKey]) assert.ok(!shown.includes(key));
});

test("bad fields are refused by name", async (t) => {
  const box = await startBox(t);
  const faults = { url: "http://127.0.0.1:1/?x", api_key: "a\r\nb", index_prefix: "a/b", settings: [], events: ["*"] };
  for (const [name, value] of Object.entries(faults)) {
    const spec = { kind: "meilisearch", url: "http://127.0.0.1:1", [name]: value };
    const reply = await box.request("PUT", "/v1/destinations/meili", spec);
    assert.equal(reply.status, 422);
    assert.match(reply.json.detail, new RegExp(name));
  }
});
