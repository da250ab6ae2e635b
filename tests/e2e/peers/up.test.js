// The mirror `outboxd`, and what its head office makes of it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import * as chain from "../support/chain.js";
import { settableClock } from "../support/clock.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { ndjsonRows, sendImport } from "../support/imports.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { bearer } from "../support/tokens.js";

const { contents, startLine, startOffice, startShop, tokenOf, untilMirrored, upTo } = chain;

const statusOf = async (box, ...request) => (await box.request(...request)).status;
const typesOf = async (box) => (await box.list("/v1/events")).map(({ type, subject }) => `${type} ${subject}`);
const batchesOn = (line) => line.requests.filter(({ url }) => url === "/v1/mirror/batch");
const untilError = (box, pattern) => box.untilLane("up", (lane) => pattern.test(lane.last_error));

test("copies keep their times, make events, are read-only, and ignore batches that come again", async (t) => {
  const [office, clock] = [await startOffice(t), settableClock(t)];
  const line = await startLine(t, office);
  clock.setDays(-1);
  const shop = await startBox(t, { env: clock.env });
  await shop.put("/v1/records/orders/1", '{"total":1.50}');
  await shop.put("/v1/destinations/up", upTo(line, "shop1"));
  await untilMirrored(office, shop);
  const [copy] = await office.list("/v1/records/orders");
  assert.deepEqual([copy.id, copy.source], ["shop1~1", "shop1"]);
  assert.ok(Date.parse(copy.created_at) < Date.now() - 80_000_000);
  assert.equal((await office.request("GET", "/v1/records/orders/shop1~1")).text, '{"total":1.50}');

  for (const [method, id] of [
    ["PUT", "shop1~1"],
    ["PATCH", "shop1~1"],
    ["DELETE", "shop1~1"],
    ["PUT", "shop1~new"],
  ]) {
    const reply = await office.request(method, `/v1/records/orders/${id}`, method === "DELETE" ? undefined : { a: 1 });
    assert.equal(reply.json.code, "read_only", method);
  }

  await shop.put("/v1/records/orders/1", { total: 2 });
  await shop.drained("up");
  await shop.delete("/v1/records/orders/1");
  await shop.drained("up");
  for (const batch of batchesOn(line)) await line.pass(batch);
  await shop.restart("SIGKILL");
  await shop.put("/v1/records/stock/tea", {});
  await shop.drained("up");
  for (const batch of batchesOn(line)) await line.pass(batch);
  assert.deepEqual(
    (await typesOf(office)).filter((each) => !each.startsWith("outboxd.")),
    [
      ...["created", "updated", "deleted"].map((verb) => `orders.${verb} orders/shop1~1`),
      "stock.created stock/shop1~tea",
    ],
  );
});

test("an import that would change a peer's copy writes nothing, wherever that row lies", async (t) => {
  const office = await startOffice(t);
  const shop = await startShop(t, office);
  await shop.put("/v1/records/orders/1", { total: 1 });
  await untilMirrored(office, shop);
  for (const [target, last] of [
    ["orders", '{"id":"shop1~1"}'],
    ["orders", '{"id":"shop1~new"}'],
    ["orders?mode=sync", ""],
  ]) {
    const reply = await sendImport(office, "ndjson", target, ndjsonRows(3000) + last);
    assert.equal(reply.json.code, "read_only", reply.text);
    assert.deepEqual(Object.keys(await contents(office, "orders")), ["shop1~1"]);
  }
});

test("a token reaches only its own copies, and a record that is refused holds up no other", async (t) => {
  const office = await startOffice(t, { shops: ["shop1", "shop2"] });
  await office.put("/v1/records/orders/shop1~own", { mine: true });
  await office.put("/v1/collections/stock", { schema: { required: ["left"] } });
  const shop = await startShop(t, office);
  const ids = ["own", "shop2~1", "a~b~c", "x".repeat(256)];
  const ops = ids.map((id) => ({ op: "put", collection: "orders", id, data: {} }));
  await shop.post("/v1/transactions", { ops: [...ops, { op: "put", collection: "stock", id: "tea", data: {} }] });
  assert.equal((await shop.drained("up")).dead, 2);
  const errors = (await shop.list("/v1/dead-letters")).map((letter) => letter.last_error).join("\n");
  for (const cause of [/head office's own/, /left/]) assert.match(errors, cause);
  assert.deepEqual(Object.keys(await contents(office, "orders", "shop1")), ["a~b~c", "shop2~1", ids[3]]);

  await shop.delete("/v1/records/orders/own?erase=true");
  await shop.drained("up");
  assert.deepEqual(await office.get("/v1/records/orders/shop1~own"), { mine: true });
  await office.put("/v1/records/orders/shop1~own", { mine: 2 });
  await office.put("/v1/records/orders/shop9~free", {});
  await office.put("/v1/records/notes/shop1~free", {});
  for (const method of ["GET", "DELETE"]) {
    assert.equal(await statusOf(office, method, "/v1/records/orders/shop1~a~b~c", "", bearer(tokenOf("shop1"))), 403);
  }

  await shop.put("/v1/destinations/up", upTo(office, "shop1", { collections: ["orders", "stock", "staff"] }));
  assert.match(JSON.stringify(await shop.post("/v1/destinations/up/test")), /403.*staff/);
  await shop.put("/v1/records/staff/1", {});
  await untilError(shop, /403.*staff/);
  assert.deepEqual(await contents(office, "staff"), {});
});

test("a shop's erasure is one at head office, and an admin's there holds against later copies", async (t) => {
  const office = await startOffice(t);
  const shop = await startShop(t, office);
  for (const id of ["1", "2", "3"]) await shop.put(`/v1/records/orders/${id}`, { name: `Personal${id}` });
  await shop.drained("up");
  await shop.delete("/v1/records/orders/3");
  await shop.drained("up");

  await shop.post("/v1/destinations/up/pause");
  for (const id of ["1", "3"]) await shop.delete(`/v1/records/orders/${id}?erase=true`);
  await shop.put("/v1/records/orders/1", { name: "Anew" });
  await shop.post("/v1/destinations/up/resume");
  await office.delete("/v1/records/orders/shop1~2?erase=true");
  await shop.drained("up");
  await shop.put("/v1/records/orders/1", { name: "Later" });
  await shop.put("/v1/records/orders/2", { name: "Personal2", again: true });
  await shop.drained("up");

  assert.deepEqual(
    (await office.list("/v1/records/orders")).map(({ id, data }) => [id, data]),
    [["shop1~1", { name: "Later" }]],
  );
  assert.equal((await typesOf(office)).filter((each) => each === "orders.deleted orders/shop1~1").length, 1);
  await wiped(office);
  assert.deepEqual(filesHolding(office.dataDir, "Personal"), []);
});

test("the longest id fits behind the longest name, and such a copy is read, followed and erased", async (t) => {
  const [name, id] = ["s".repeat(64), "é".repeat(128)];
  const [top, office] = await Promise.all([startOffice(t, { shops: [name] }), startOffice(t, { shops: [name] })]);
  const shop = await startShop(t, office, name);
  const at = (prefix) => `/v1/records/orders/${prefix}${encodeURIComponent(id)}`;
  await shop.put(at(""), { n: 1 });
  assert.equal((await shop.drained("up")).dead, 0);
  assert.deepEqual(await office.get(at(`${name}~`)), { n: 1 });
  assert.match((await office.request("PUT", at("own~"), {})).json.detail, /1 to 256 bytes/);

  const follower = await startBox(t);
  const source = { kind: "outboxd", url: office.url, token: tokenOf("owner"), collections: ["orders"] };
  await follower.put("/v1/sources/down", source);
  await until("the copy", async () => (await statusOf(follower, "GET", at(`${name}~`))) === 200);
  await office.put("/v1/destinations/up", upTo(top, name));
  await until("the dead letter", async () => /over 368/.test((await office.list("/v1/dead-letters"))[0]?.last_error));
  await office.delete(`${at(`${name}~`)}?erase=true`);
  assert.deepEqual(await contents(office, "orders"), {});
});

test("a head office in a new folder erases again what was deleted before its backup and erased after it", async (t) => {
  const office = await startOffice(t, { config: '[alerts]\npeer_silent = "1s"' });
  const shop = await startShop(t, office);
  for (const id of ["Personal", "Harmless"]) await shop.put(`/v1/records/orders/${id[0]}`, { name: id });
  await shop.drained("up");
  for (const id of ["P", "H"]) await shop.delete(`/v1/records/orders/${id}`);
  await shop.drained("up");
  const backup = await chain.backUp(t, office);
  await shop.delete("/v1/records/orders/P?erase=true");
  await shop.drained("up");

  await office.stop();
  office.dataDir += "-new";
  await chain.restoreInto(t, office.dataDir, backup);
  await office.start();
  const feed = async () => JSON.stringify(await office.list("/v1/events"));
  await until("the erasure", async () => !(await feed()).includes("Personal"));
  assert.match(await feed(), /Harmless/);
  await wiped(office);
  assert.deepEqual(filesHolding(office.dataDir, "Personal"), []);
});

test("a batch that deletes more than one commit takes is stored whole, and a forgotten peer gets its copies back", async (t) => {
  const office = await startOffice(t, { config: '[alerts]\npeer_silent = "1s"' });
  const shop = await startShop(t, office);
  const ids = range(10).map(String);
  for (const id of ids) await shop.put(`/v1/records/orders/${id}`, { text: "x".repeat(1_000_000) });
  await shop.put("/v1/records/stock/tea", {});
  await shop.drained("up");
  await shop.post("/v1/transactions", { ops: ids.map((id) => ({ op: "delete", collection: "orders", id })) });
  await shop.drained("up");
  assert.deepEqual(await contents(office, "orders"), {});

  await office.delete("/v1/peers/shop1");
  await until("its report", async () => (await office.list("/v1/peers")).length === 1);
  assert.equal((await office.request("PUT", "/v1/records/stock/shop1~tea", {})).json.code, "read_only");
});

test("a head office that is restored, put back or replaced gets what is missing, and a restored shop adopts", async (t) => {
  const office = await startOffice(t, { config: '[alerts]\npeer_silent = "1s"' });
  const shop = await startShop(t, office, "shop1", { collections: ["orders"] });
  // The same token, and each destination minds its own collections.
  await shop.put("/v1/destinations/other", upTo(office, "shop1", { collections: ["stock"] }));
  await shop.put("/v1/records/stock/tea", {});
  for (const id of ["kept", "changed", "deleted"]) await shop.put(`/v1/records/orders/${id}`, { n: 1 });
  await shop.drained("up");
  const [officeBackup, shopBackup] = await Promise.all([chain.backUp(t, office), chain.backUp(t, shop)]);
  await shop.put("/v1/records/orders/changed", { n: 2 });
  await shop.delete("/v1/records/orders/deleted");
  await shop.put("/v1/records/orders/large", { text: "x".repeat(1_000_000) });
  await shop.drained("up");
  await chain.restore(t, office, officeBackup);
  await untilMirrored(office, shop);

  await office.stop();
  fs.cpSync(office.dataDir, `${office.dataDir}-snapshot`, { recursive: true });
  await office.start();
  await shop.put("/v1/records/orders/new", {});
  await shop.drained("up");
  for (const dataDir of [`${office.dataDir}-snapshot`, `${office.dataDir}-empty`]) {
    await office.stop();
    office.dataDir = dataDir;
    await office.start();
    await untilMirrored(office, shop);
    await untilMirrored(office, shop, "shop1", "stock");
  }

  const before = await contents(shop, "orders");
  await chain.restore(t, shop, shopBackup);
  await chain.untilAlert(shop, "mirror_ahead");
  await shop.drained("up");
  assert.equal((await shop.post("/v1/destinations/up/reconcile", { lost: "adopt" })).adopted, 3);
  const { deleted, ...after } = await contents(shop, "orders");
  assert.deepEqual([deleted.data, after], [{ n: 1 }, before]);
  await untilMirrored(office, shop);
  await untilMirrored(office, shop, "shop1", "stock");
});

test("batches wait to fill, and are compressed", async (t) => {
  const office = await startOffice(t);
  const line = await startLine(t, office);
  const shop = await startShop(t, line, "shop1", { batch_wait: "1h" });
  const data = { item: "A teapot of stoneware, blue, with a strainer", price: 129.5 };
  for (const part of range(4)) {
    const ops = range(500).map((n) => ({ op: "put", collection: "orders", id: `${part}-${n}`, data }));
    await shop.post("/v1/transactions", { ops });
  }
  assert.equal((await shop.drained("up")).delivered, 2000);
  assert.equal(batchesOn(line).length, 1);
  assert.ok(batchesOn(line)[0].body.length < 2000 * 15);
});

test("copies go on through a box in the middle, and a loop is refused", async (t) => {
  const [top, middle] = await Promise.all([
    startOffice(t, { shops: ["middle"] }),
    startOffice(t, { shops: ["shop1", "top"] }),
  ]);
  const shop = await startShop(t, middle);
  await middle.put("/v1/destinations/up", upTo(top, "middle"));
  await shop.put("/v1/records/orders/1", {});
  await until("the copy", async () => (await statusOf(top, "GET", "/v1/records/orders/middle~shop1~1")) === 200);
  await top.put("/v1/destinations/up", upTo(middle, "top"));
  await untilError(top, /loop/);
  assert.deepEqual(Object.keys(await contents(middle, "orders")), ["shop1~1"]);

  const follower = { kind: "outboxd", url: top.url, token: tokenOf("middle"), collections: ["stock"] };
  await middle.put("/v1/sources/down", follower);
  await shop.put("/v1/records/stock/tea", {});
  await untilError(shop, /stock is followed/);
});

test("what is no head office of this release says why, and loses nothing", async (t) => {
  const old = { code: "not_found", detail: "There is no such route" };
  const receiver = await startReceiver(t, () => ({ status: 404, body: JSON.stringify(old) }));
  const [website, open, office] = await Promise.all([startReceiver(t), startBox(t), startOffice(t)]);
  const shop = await startShop(t, receiver);
  await shop.put("/v1/records/orders/1", {});
  await untilError(shop, /0\.2\.0 or older/);
  for (const [other, cause] of [
    [website, /no box/],
    [open, /--auth token/],
  ]) {
    await shop.put("/v1/destinations/up", upTo(other, "shop1"));
    await untilError(shop, cause);
  }
  await shop.put("/v1/destinations/up", upTo(office, "shop1"));
  await untilMirrored(office, shop);
  assert.match(
    (await office.request("POST", "/v1/mirror/batch", { protocol: 2 })).json.hint,
    /Upgrade the head office/,
  );
  assert.doesNotMatch(shop.log + office.log, /secret-of/);
});
