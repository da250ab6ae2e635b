import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { startOffice, upTo } from "../support/chain.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { ndjsonRows, sendImport } from "../support/imports.js";
import { assertProblem } from "../support/problem.js";
import { defer, range, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { caughtUp, copiesIn, following, startShop, untilSource } from "../support/sources.js";
import { bearer, startGuardedBox } from "../support/tokens.js";
import { startWire } from "../support/wire.js";

async function fill(hq, count, more, query = "") {
  const reply = await sendImport(hq, "ndjson", `prices${query}`, ndjsonRows(count, more));
  assert.equal(reply.status, 200, reply.text);
}

async function succeed(t, args) {
  const { code, stdout, stderr } = await outboxd(t, args);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

const lastSeq = async (box) => (await box.get("/v1/status")).outbox.last_seq;
const changesSince = async (box, seq) =>
  (await box.list(`/v1/events?after=${seq}`))
    .filter(({ type }) => type.startsWith("prices."))
    .map(({ type, record_id }) => `${type} ${record_id}`)
    .sort();
const failure = async (shop, name = "hq") => (await untilSource(shop, name, ({ state }) => state === "failing")).reason;

test("a shop with prices:read copies, follows, and refuses its own writes until the source is deleted", async (t) => {
  const hq = await startGuardedBox(t);
  hq.headers = bearer(hq.tokens.admin);
  const token = await succeed(t, ["token", "create", "shop1", "--allow", "prices:read", "--data-dir", hq.dataDir]);
  await fill(hq, 300, (n) => ({ pence: n }));
  await hq.put("/v1/records/wages/1", {});
  const shop = await startShop(t, hq, { token });
  await caughtUp(shop, hq);

  const seq = await lastSeq(shop);
  await hq.put("/v1/records/prices/r1", '{"pence":1.50}');
  await hq.delete("/v1/records/prices/r2");
  await hq.put("/v1/records/prices/a%2F%26%20é", {});
  await sendImport(hq, "ndjson", "prices?notify=false", '{"id":"quiet"}\n');
  await caughtUp(shop, hq);
  assert.equal((await shop.request("GET", "/v1/records/prices/r1")).text.trim(), '{"pence":1.50}');
  assert.deepEqual(await changesSince(shop, seq), ["prices.created a/& é", "prices.deleted r2", "prices.updated r1"]);

  for (const [method, target, body] of [
    ["PUT", "/v1/records/prices/r1", {}],
    ["POST", "/v1/records/prices", {}],
    ["DELETE", "/v1/records/prices/r1"],
    ["PATCH", "/v1/records/prices?all=true", { a: 1 }],
  ]) {
    assertProblem(await shop.request(method, target, body), 409, "read_only", /followed/);
  }
  assertProblem(await sendImport(shop, "ndjson", "prices", '{"id":"x"}\n'), 409, "read_only");
  assertProblem(await shop.request("PUT", "/v1/sources/second", following(hq)), 409, "source_conflict", /hq follows/);
  await shop.put("/v1/sources/nosy", following(hq, { token, collections: ["wages"] }));
  assert.match(await failure(shop, "nosy"), /403/);
  assert.ok(!((await shop.request("GET", "/v1/sources")).text + shop.log).includes(token));

  await shop.delete("/v1/sources/hq");
  await shop.put("/v1/records/prices/r1", { pence: 2 });
});

test("records enter and leave by `where`, by expiry, and when `where` changes", async (t) => {
  const hq = await startBox(t);
  await fill(hq, 6, (n) => ({ region: n % 2 ? "north" : "south" }));
  const shop = await startShop(t, hq, { where: { region: "north" } });
  await caughtUp(shop, hq, "?where.region=north");
  await hq.put("/v1/records/prices/r0", { region: "north" });
  await hq.put("/v1/records/prices/r1", { region: "south" });
  await caughtUp(shop, hq, "?where.region=north");
  await shop.put("/v1/sources/hq", following(hq, { where: { region: "south" } }));
  await caughtUp(shop, hq, "?where.region=south");
  await hq.put("/v1/collections/prices?at_most=6", { expire_after: "1s" });
  await until("the expiry", async () => (await copiesIn(shop)).length === 0);
});

test("after retention has passed it by, a shop fetches only what differs, and erases what was erased", async (t) => {
  const hq = await startBox(t, { config: '[retention]\nevents_age = "100ms"' });
  await fill(hq, 3000, () => ({ code: crypto.randomUUID() }));
  await hq.put("/v1/records/prices/gone", { note: "Secretive" });
  await hq.put("/v1/records/prices/live", { note: "Confidential" });
  const wire = await startWire(t, hq.port);
  const shop = await startShop(t, wire, { every: "1h" });
  await caughtUp(shop, hq);
  const [seq, copyBytes] = [await lastSeq(shop), wire.bytes];
  await shop.stop();

  await hq.delete("/v1/records/prices/gone?erase=true");
  await hq.put("/v1/records/prices/r7", { code: 7 });
  await hq.delete("/v1/records/prices/r2000");
  const { event_id } = await hq.put("/v1/records/prices/new", {});
  await until("pruning", async () => (await hq.request("GET", `/v1/events/${event_id}`)).status === 404);
  await shop.start();
  await caughtUp(shop, hq);
  assert.ok(wire.bytes - copyBytes < copyBytes / 4, `${wire.bytes - copyBytes} bytes after ${copyBytes}`);
  const changes = ["prices.created new", "prices.deleted gone", "prices.deleted r2000", "prices.updated r7"];
  assert.deepEqual(await changesSince(shop, seq), changes);

  await hq.delete("/v1/records/prices/live?erase=true");
  await shop.put("/v1/sources/hq", following(hq));
  await caughtUp(shop, hq);
  await wiped(shop);
  for (const text of ["Secretive", "Confidential"]) assert.deepEqual(filesHolding(shop.dataDir, text), []);
});

test("a shop goes back with a restored head office, and wipes nothing for another box", async (t) => {
  const hq = await startBox(t);
  await fill(hq, 200);
  const backup = path.join(scratchFolder(t), "backup.db");
  await succeed(t, ["backup", backup, "--data-dir", hq.dataDir]);
  await hq.put("/v1/records/prices/later", {});
  await hq.delete("/v1/records/prices/r5");
  const shop = await startShop(t, hq);
  await caughtUp(shop, hq);
  const [seq, before, home] = [await lastSeq(shop), await copiesIn(shop), hq.dataDir];

  await hq.stop();
  hq.dataDir = path.join(hq.folder, "other");
  await hq.start();
  const isAlerted = async () => (await shop.get("/v1/status")).alerts.some(({ name }) => name === "source_replaced");
  await until("the alert", isAlerted);
  assert.deepEqual(await copiesIn(shop), before);

  await hq.stop();
  hq.dataDir = home;
  await succeed(t, ["restore", backup, "--data-dir", home, "--force"]);
  await hq.start();
  await caughtUp(shop, hq);
  assert.deepEqual(await changesSince(shop, seq), ["prices.created r5", "prices.deleted later"]);
  await until("the alert to end", async () => !(await isAlerted()));
});

test("a transaction at head office is seen whole or not at all, through kills", async (t) => {
  const hq = await startBox(t);
  const setAll = (version) => {
    const data = { version, padding: "x".repeat(4000) };
    const ops = range(100).map((n) => ({ op: "put", collection: "prices", id: `${n}`, data }));
    return hq.post("/v1/transactions", { ops });
  };
  await hq.delete("/v1/destinations/search");
  await setAll(0);
  const shop = await startShop(t, hq);
  await caughtUp(shop, hq);
  await shop.stop();
  const last = 20;
  for (const n of range(last)) await setAll(n + 1);
  await shop.start();
  let seen = 0;
  await until("the last version", async () => {
    const { items: groups } = await shop.get("/v1/aggregate/prices?group_by=version");
    assert.equal(groups.length, 1, JSON.stringify(groups));
    const { version } = groups[0].group;
    assert.ok(version >= seen);
    if (version > seen) await shop.restart("SIGKILL");
    seen = version;
    return version === last;
  });
  assert.equal((await changesSince(shop, 0)).length, 100 * (last + 1));
});

test("a copy passes down through a second box, and a loop is refused", async (t) => {
  const hq = await startBox(t);
  await fill(hq, 3);
  const region = await startShop(t, hq);
  const shop = await startShop(t, region);
  await caughtUp(shop, hq);
  await hq.put("/v1/sources/back", following(shop, { at_most: 3 }));
  assert.match(await failure(hq, "back"), /loop/);
  assert.equal((await copiesIn(hq)).length, 3);
  await hq.delete("/v1/sources/back");
  await hq.put("/v1/records/prices/more", {});
  await caughtUp(shop, hq);
});

test("a box's own records give way only as far as at_most allows, and copies do not count", async (t) => {
  const [hq, shop] = await Promise.all([startBox(t), startBox(t)]);
  await fill(hq, 3);
  for (const id of ["mine", "ours"]) await shop.put(`/v1/records/prices/${id}`, {});
  for (const fields of [{}, { at_most: 1 }]) {
    const refusal = await shop.request("PUT", "/v1/sources/hq", following(hq, fields));
    assertProblem(refusal, 409, "too_many_records");
    assert.equal(refusal.json.count, 2);
  }
  await shop.put("/v1/records/prices/mine", { writable: true });
  await shop.put("/v1/sources/hq", following(hq, { at_most: 2 }));
  await caughtUp(shop, hq);
  await shop.delete("/v1/sources/hq");
  await shop.put("/v1/sources/hq", following(hq));
});

test("the records of a peer that was forgotten count as the box's own", async (t) => {
  const [shop, office, other] = await Promise.all([startBox(t), startOffice(t), startBox(t)]);
  await shop.put("/v1/records/orders/1", {});
  await shop.put("/v1/destinations/up", upTo(office, "shop1"));
  await shop.drained("up");
  await shop.stop();
  await office.delete("/v1/peers/shop1");
  const refusal = await office.request("PUT", "/v1/sources/other", following(other, { collections: ["orders"] }));
  assertProblem(refusal, 409, "too_many_records");
});

test("the file moves collections between sources in any order, and one that is refused changes nothing", async (t) => {
  const hq = await startBox(t);
  const source = (name, ...collections) =>
    `[sources.${name}]\nkind = "outboxd"\nurl = "${hq.url}"\nevery = "100ms"\ncollections = ${JSON.stringify(collections)}\n`;
  for (const name of ["prices", "stock", "staff"]) await hq.put(`/v1/records/${name}/1`, {});
  const shop = await startBox(t, { config: source("a", "staff") + source("z", "prices", "stock") });
  const reload = (config) => {
    fs.writeFileSync(path.join(shop.folder, "outboxd.toml"), config);
    return outboxd(t, ["reload", "--data-dir", shop.dataDir]);
  };
  await caughtUp(shop, hq);
  await shop.put("/v1/records/notes/own", {});

  const jobs = '[destinations.jobs]\nkind = "pull"\n';
  for (const [config, cause] of [
    [source("a", "staff", "notes") + source("z", "prices", "stock"), /1 record/],
    [source("a", "staff") + source("renamed", "prices", "stock"), /z follows prices already/],
  ]) {
    assert.match((await reload(jobs + config)).stderr, cause);
    assert.equal((await shop.request("GET", "/v1/destinations/jobs")).status, 404);
    assert.equal((await shop.get("/v1/sources/z")).status.state, "ok");
  }

  const { code, stderr } = await reload(source("a", "prices") + source("z", "staff", "stock"));
  assert.equal(code, 0, stderr);
  await hq.put("/v1/records/prices/2", {});
  await caughtUp(shop, hq);
  assert.equal((await shop.list("/v1/collections")).find(({ name }) => name === "prices").followed_by, "a");
});

test("a shop cannot follow what it mirrors up", async (t) => {
  const [shop, office] = await Promise.all([startBox(t), startOffice(t)]);
  await shop.put("/v1/records/orders/1", {});
  await shop.put("/v1/destinations/up", upTo(office, "shop1"));
  await shop.drained("up");
  const token = office.headers.authorization.replace("Bearer ", "");
  await shop.put("/v1/sources/hq", following(office, { token, collections: ["orders"], at_most: 1 }));
  assert.match(await failure(shop), /loop/);
  await shop.get("/v1/records/orders/1");
});

test("bad settings, and a url that is no box, name their cause", async (t) => {
  const [shop, site] = await Promise.all([startBox(t), startReceiver(t, () => ({ status: 200, body: "<html>" }))]);
  for (const [fields, cause] of [
    [{ collections: [] }, /collections/],
    [{ collections: ["a", "a"] }, /twice/],
    [{ where: { a: { near: 1 } } }, /where/],
    [{ url: `${shop.url}?a=1` }, /url/],
    [{ every: "1ms" }, /every/],
  ]) {
    assertProblem(await shop.request("PUT", "/v1/sources/hq", following(shop, fields)), 422, "invalid_field", cause);
  }
  await shop.put("/v1/sources/hq", following(shop, { url: site.destination().url }));
  assert.match(await failure(shop), /no box/);
  await shop.put("/v1/sources/hq", following(shop));
  assert.match(await failure(shop), /loop/);
});

test("more shops than head office has connections keep theirs, and hold no thread between polls", async (t) => {
  const hq = await startBox(t);
  const { cursor } = await hq.get("/v1/follow/changes?collections=prices");
  const threads = () => fs.readdirSync(`/proc/${hq.program.child.pid}/task`).length;
  const before = threads();
  const agents = range(600).map(() => new http.Agent({ keepAlive: true }));
  for (const agent of agents) defer(t, () => agent.destroy());
  for (const isSecond of [false, true]) {
    for (const agent of agents) {
      const request = http.get(`${hq.url}/v1/follow/changes?collections=prices&cursor=${cursor}`, { agent });
      const [reply] = await once(request, "response");
      await reply.toArray();
      assert.deepEqual([reply.statusCode, request.reusedSocket], [200, isSecond]);
    }
  }
  await until("the threads to end", () => threads() < before + 10);
  await hq.stop();
});
