// The built-in search, and what the dispatcher does for any index.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { startBox } from "../support/box.js";
import { deleteOp, fill, find, inStep, putOp, reconcile, transact } from "../support/indexes.js";
import { freePort, range, root, scratchFolder, until } from "../support/process.js";

const subdivisions = JSON.parse(fs.readFileSync("/usr/share/iso-codes/json/iso_3166-2.json"))["3166-2"];

test("the world's subdivisions are found as people type them", async (t) => {
  const box = await startBox(t);
  await transact(
    box,
    subdivisions.map((each) => putOp("places", each.code, each)),
  );
  await box.drained("search");
  const best = {
    wurttemberg: "DE-BW",
    "BADEN-WÜRT": "DE-BW",
    "de-bw": "DE-BW",
    "sao paulo": "BR-SP",
    lodzkie: "PL-10",
    "ile de fr": "FR-IDF",
    '"new york': "US-NY",
    "trinidad AND*": undefined,
    "newfoundland AND labrador": "CA-NL",
    bern: "CH-BE",
  };
  for (const [words, id] of Object.entries(best)) assert.equal((await find(box, words))[0], id, words);

  const { items } = await box.get("/v1/search?q=wurttemberg");
  const { seq, data } = (await box.list("/v1/records/places?prefix=DE-BW"))[0];
  assert.deepEqual(items, [
    { collection: "places", id: "DE-BW", seq, data, snippet: "DE-BW · Baden-Württemberg · Land" },
  ]);
  const provinces = await find(box, "province");
  assert.ok(provinces.length > 1000);
  assert.equal(new Set(provinces).size, provinces.length);
});

test("search filters by collection, forgets old values and refuses what it can't answer", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/orders/1", { note: "fragile", lines: [{ item: "vase" }] });
  await box.put("/v1/records/stock/2?wait=30s", { item: "vase" });
  assert.deepEqual(await find(box, "vase"), ["2", "1"]);
  assert.deepEqual(await find(box, "vase", "&collection=orders"), ["1"]);
  await box.put("/v1/records/orders/1?wait=30s", { lines: [{ item: "vase" }] });
  assert.deepEqual(await find(box, "fragile"), []);
  assert.deepEqual(await find(box, "*"), []);

  for (const query of ["", `q=${"a".repeat(513)}`, "q=a&collection=a%20b", "q=a&sort=id"]) {
    assert.equal((await box.request("GET", `/v1/search?${query}`)).status, 422, query);
  }
  await box.delete("/v1/destinations/search");
  assert.equal((await box.request("GET", "/v1/search?q=vase")).json.code, "no_search_index");
  await until("the file to go", () => !fs.existsSync(path.join(box.dataDir, "search.db")));
});

test("every legal id is indexed, and a delete takes only its own", async (t) => {
  const box = await startBox(t);
  const ids = [...range(100).map(String), "k.1", "k 1", "k_1", "é", "INV/7"].sort();
  await transact(
    box,
    ids.map((id) => putOp("things", id, { name: "crate" })),
  );
  await box.delete("/v1/records/things/k.1?wait=30s");
  await box.drained("search");
  assert.deepEqual(
    (await find(box, "crate")).sort(),
    ids.filter((id) => id !== "k.1"),
  );
  assert.deepEqual(await reconcile(box, "search"), inStep);
});

test("a record that stops matching leaves the index, and a changed filter reconciles it", async (t) => {
  const box = await startBox(t);
  await fill(box, "orders", 3, (n) => ({ name: "crate", status: n === 0 ? "open" : "paid" }));
  await box.put("/v1/records/stock/s", { name: "crate", status: "paid" });
  const filterBy = async (fields) => {
    await box.put("/v1/destinations/search", { kind: "index", ...fields });
    await box.drained("search");
    return (await find(box, "crate")).sort();
  };
  assert.deepEqual(await filterBy({ collections: ["orders"], where: { status: "paid" } }), ["1", "2"]);
  assert.equal((await box.call("PATCH", "/v1/records/orders/1?wait=30s", { status: "refunded" })).indexed, false);
  assert.deepEqual(await find(box, "crate"), ["2"]);
  assert.deepEqual(await reconcile(box, "search"), inStep);
  assert.deepEqual(await filterBy({}), ["0", "1", "2", "s"]);
});

test("a new index is backfilled with progress, across a restart", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await fill(box, "things", 6000);
  // Below the free-space floor a backfill stands still, so that its progress can be seen.
  const destination = '[destinations.search]\nkind = "index"\n';
  await box.restart("SIGTERM", { config: `disk.floor = "1000000GiB"\n${destination}` });
  assert.deepEqual((await box.lane("search")).backfill, { done: 0, total: 6000 });

  await box.restart("SIGKILL", { config: destination });
  await transact(box, [putOp("things", 5999, { name: "barrel" }), deleteOp("things", 5998)]);
  await box.drained("search");
  assert.deepEqual(await reconcile(box, "search"), inStep);
  assert.deepEqual(await find(box, "barrel"), ["5999"]);
  assert.deepEqual(await find(box, "crate 5997"), ["5997"]);
});

test("a record written during an index's first backfill is owed once", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await fill(box, "things", 6000);
  await box.put("/v1/destinations/meili", { kind: "meilisearch", url: `http://127.0.0.1:${await freePort()}` });
  await box.put("/v1/records/things/last", { name: "barrel" });
  const lane = await box.untilLane("meili", (each) => each.backfill === null);
  assert.equal(lane.pending, 6001);
});

test("a search.db that is lost, damaged, behind or foreign is made good", async (t) => {
  const [box, other] = await Promise.all([startBox(t), startBox(t)]);
  const file = path.join(box.dataDir, "search.db");
  await other.put("/v1/records/things/0?wait=30s", { name: "foreign" });
  await box.put("/v1/records/things/0", { name: "old" });
  await box.put("/v1/records/things/gone?wait=30s", { name: "old" });
  await Promise.all([box.stop(), other.stop()]);
  const behind = fs.readFileSync(file);
  await box.start();
  await fill(box, "things", 50);
  await box.delete("/v1/records/things/gone");

  const faults = {
    behind: () => fs.writeFileSync(file, behind),
    lost: () => fs.rmSync(file),
    damaged: () => fs.writeFileSync(file, fs.readFileSync(file).fill(0x55, 4096)),
    foreign: () => fs.copyFileSync(path.join(other.dataDir, "search.db"), file),
  };
  for (const [name, cause] of Object.entries(faults)) {
    await box.drained("search");
    await box.stop();
    cause();
    await box.start();
    await until(`the ${name} file to be made good`, async () => (await find(box, "crate")).length === 50);
    await box.drained("search");
    assert.deepEqual([...(await find(box, "old")), ...(await find(box, "foreign"))], [], name);
    assert.deepEqual(await reconcile(box, "search"), inStep, name);
  }
});

test("a search.db that is deleted while in use is refilled", async (t) => {
  const box = await startBox(t);
  await fill(box, "things", 50);
  await box.drained("search");
  fs.rmSync(path.join(box.dataDir, "search.db"));
  await box.put("/v1/records/things/next?wait=30s", { name: "crate" });
  await until("the records to be found", async () => (await find(box, "crate")).length === 51);
});

test("reconcile mends an index while writes go on", async (t) => {
  const box = await startBox(t);
  await box.post("/v1/destinations/search/pause");
  await fill(box, "things", 3000);
  await box.untilLane("search", (lane) => lane.pending === 3000);
  await box.post("/v1/deliveries/discard", { destination: "search" });
  await box.post("/v1/destinations/search/resume");

  let writing = true;
  const writes = (async () => {
    for (let n = 0; writing; n++) {
      await transact(box, [putOp("things", n, { n }), putOp("things", `new${n}`, {}), deleteOp("things", `new${n}`)]);
    }
  })();
  const { missing } = await reconcile(box, "search", { repair: true }).finally(() => {
    writing = false;
  });
  await writes;
  assert.ok(missing > 0);
  await box.drained("search");
  assert.deepEqual(await reconcile(box, "search"), inStep);
  assert.deepEqual(await find(box, "crate 2999"), ["2999"]);
});

test("a cursor goes on where it was, though an earlier hit is deleted", async (t) => {
  const box = await startBox(t);
  await fill(box, "things", 4);
  await box.drained("search");
  const first = await box.get("/v1/search?q=crate&limit=2");
  await box.delete(`/v1/records/things/${first.items[0].id}?wait=30s`);
  const second = await box.get(`/v1/search?q=crate&limit=2&cursor=${first.next_cursor}`);
  assert.deepEqual([...first.items, ...second.items].map((item) => item.id).sort(), ["0", "1", "2", "3"]);
  assert.equal(second.next_cursor, null);
});

test("search takes where as lists do, and fills its pages", async (t) => {
  const box = await startBox(t);
  await fill(box, "things", 40, (n) => ({ name: "crate", n, shelf: n % 10 }));
  await box.drained("search");
  const where = `&where=${encodeURIComponent('{"n":{"gte":20}}')}&where.shelf=7`;
  assert.deepEqual(await find(box, "crate", where), ["27", "37"]);
  const first = await box.get(`/v1/search?q=crate&limit=1${where}`);
  const second = await box.get(`/v1/search?q=crate&limit=1${where}&cursor=${first.next_cursor}`);
  assert.deepEqual([first.items[0].id, second.items[0].id, second.next_cursor], ["27", "37", null]);
  assert.equal((await box.request("GET", "/v1/search?q=crate&where=[")).status, 422);
});

test("a reply says when the index is paused or behind, and nothing when it is in step", async (t) => {
  const box = await startBox(t);
  const state = async () => (await box.get("/v1/search?q=crate")).index;
  await box.put("/v1/records/things/1?wait=30s", { name: "crate" });
  await box.drained("search");
  assert.equal(await state(), undefined);
  await box.post("/v1/destinations/search/pause");
  assert.equal(await state(), "paused");

  await box.delete("/v1/destinations/search");
  // Below the free-space floor a backfill stands still.
  await box.restart("SIGTERM", { config: 'disk.floor = "1000000GiB"\n[destinations.search]\nkind = "index"\n' });
  assert.equal(await state(), "behind");
});

test("a search or a wait makes the index take the steady writes that it had put off", async (t) => {
  const box = await startBox(t);
  for (const n of range(30)) await box.put(`/v1/records/things/${n}`, { name: "crate" });
  assert.equal((await box.put("/v1/records/things/30?wait=30s", { name: "crate" })).indexed, true);
  await box.put("/v1/records/things/31", { name: "crate" });
  const { items, index } = await box.get("/v1/search?q=crate");
  assert.ok(items.length === 32 || index === "behind");
});

test("an index of the last release answers at once, and is rebuilt by itself", async (t) => {
  const fixture = path.join(root, "tests/fixtures/0.1.0");
  const dataDir = path.join(scratchFolder(t), "data");
  fs.cpSync(path.join(fixture, "data"), dataDir, { recursive: true });
  const box = await startBox(t, { dataDir });
  box.headers.authorization = `Bearer ${JSON.parse(fs.readFileSync(path.join(fixture, "holds.json"))).token}`;
  // The destination is paused, so these can only come from the old file.
  assert.deepEqual(await find(box, "teekanne FÜR"), ["delivered"]);
  await box.post("/v1/destinations/search/resume");
  await until("the rebuild", async () => (await box.get("/v1/search?q=kettle")).index === undefined);
  await box.put("/v1/records/orders/delivered", { item: "ﾕｰｻﾞｰ" });
  await box.drained("search");
  assert.deepEqual([await find(box, "teekanne"), await find(box, "ユーザー")], [[], ["delivered"]]);
  assert.deepEqual(await find(box, "ket", "&collection=orders"), ["retried"]);
  assert.deepEqual(await reconcile(box, "search"), inStep);
  assert.doesNotMatch(box.log, /made again/);
});
