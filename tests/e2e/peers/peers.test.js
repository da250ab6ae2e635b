// Who has gone quiet, and two boxes with one token.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import * as chain from "../support/chain.js";
import { readDescription } from "../support/openapi.js";
import { scratchFolder, until } from "../support/process.js";
import { bearer } from "../support/tokens.js";

const { alertsOf, startOffice, startShop, tokenOf, untilAlert, untilMirrored } = chain;

const hurried = '[alerts]\npeer_silent = "2s"';
const untilCleared = (box, name) => until(`the end of ${name}`, async () => (await alertsOf(box, name)).length === 0);
const untilRefused = (box, pattern) => box.untilLane("up", (lane) => pattern.test(lane.last_error));

test("mirrors and followers report, and one that stops is silent until it is back or forgotten", async (t) => {
  const office = await startOffice(t, { shops: ["shop1", "shop2"], config: hurried });
  const [shop, follower] = await Promise.all([
    startShop(t, office),
    startBox(t, { config: 'name = "kiosk"\n[alerts]\ndisk_low = "1000000GiB"' }),
  ]);
  const source = { kind: "outboxd", url: office.url, token: tokenOf("shop2"), collections: ["prices"] };
  await follower.put("/v1/sources/down", source);
  await shop.put("/v1/records/orders/1", {});
  await shop.drained("up");
  const peers = await until("both reports", async () => {
    const items = await office.list("/v1/peers");
    return items.filter(({ backlog }) => backlog === 0).length === 2 && items;
  });
  const { version } = await office.get("/v1/status");
  assert.deepEqual(
    peers.map((peer) => [peer.name, peer.box, peer.version, peer.state, peer.alerts[0]?.name, peer.collections]),
    [
      ["shop1", "till-of-shop1", version, "ok", undefined, ["orders"]],
      ["shop2", "kiosk", version, "warning", "disk_low", []],
    ],
  );
  assert.equal((await office.get("/v1/status")).peers, 2);

  await follower.stop();
  await office.restart();
  await until(
    "shop2 alone",
    async () => `${(await alertsOf(office, "peer_silent")).map(({ peer }) => peer)}` === "shop2",
  );
  const command = (...words) => outboxd(t, ["peers", ...words, "--url", office.url, "--token", tokenOf("owner")]);
  assert.match((await command()).stdout, /^shop2 +kiosk +\S+ +silent +0 .* disk_low$/m);
  await follower.start();
  await untilCleared(office, "peer_silent");

  await shop.stop();
  assert.equal((await command("forget", "shop1")).stdout, "Forgot shop1. Its records stay.\n");
  assert.match((await command("forget", "shop1")).stderr, /no peer named/);
  assert.deepEqual(
    (await office.list("/v1/peers")).map(({ name }) => name),
    ["shop2"],
  );
  await office.delete("/v1/records/orders/shop1~1");
});

test("the second box with a token is refused before it overwrites anything", async (t) => {
  const office = await startOffice(t, { config: hurried });
  const shop = await startShop(t, office);
  const [image, spare] = [path.join(scratchFolder(t), "image"), path.join(scratchFolder(t), "spare")];
  await shop.stop();
  fs.cpSync(shop.dataDir, image, { recursive: true });
  await shop.start();
  await shop.put("/v1/records/orders/1", { from: "first" });
  await shop.drained("up");
  await chain.restoreInto(t, spare, await chain.backUp(t, shop));

  // Neither gets in by waiting for the first to be away.
  await shop.stop("SIGKILL");
  await untilAlert(office, "peer_silent");
  const [twin, stranger] = await Promise.all([startBox(t, { dataDir: image }), startShop(t, office)]);
  for (const [box, cause] of [
    [twin, /copy of the first/],
    [stranger, /another box altogether/],
  ]) {
    for (const n of [1, 2, 3]) await box.put("/v1/records/orders/1", { from: "second", n });
    assert.equal((await untilRefused(box, cause)).dead, 0);
    await untilAlert(box, "peer_conflict");
    await box.stop();
  }
  assert.equal((await untilAlert(office, "peer_conflict")).peer, "shop1");
  assert.deepEqual(await office.get("/v1/records/orders/shop1~1"), { from: "first" });

  // A box that is restored elsewhere takes over, but only from one that is gone. The long wait leaves no doubt.
  await office.restart("SIGTERM", { config: office.options.config.replace('"2s"', '"15m"') });
  await shop.start();
  await shop.put("/v1/records/orders/2", {});
  await untilMirrored(office, shop);
  const heir = await startBox(t, { dataDir: spare });
  await heir.put("/v1/records/orders/1", { from: "heir" });
  await untilRefused(heir, /moved or restored/);
  await shop.stop();
  await office.restart("SIGTERM", { config: office.options.config.replace('"15m"', '"1s"') });
  await until("the heir", async () => (await office.get("/v1/records/orders/shop1~1")).from === "heir");
  await heir.stop();

  await office.delete("/v1/peers/shop1");
  await stranger.start();
  await untilAlert(stranger, "mirror_ahead");
  await stranger.drained("up");
  await stranger.post("/v1/destinations/up/reconcile", { lost: "adopt" });
  assert.deepEqual(await stranger.get("/v1/records/orders/2"), {});
  await untilMirrored(office, stranger);
});

test("what peers ask and are told fits the description, and bad input names its cause", async (t) => {
  const office = await startOffice(t);
  const { operations, check, checkReply } = await readDescription(office);
  const caller = { lineage: "l", place: "p", run: "r", number: 0, began: 0, jumped: 0, earlier: {} };
  const ask = (target, members) =>
    office.request("POST", target, { protocol: 1, caller, ...members }, bearer(tokenOf("shop1")));
  const row = ["orders", "1", 5, 1000, 2000, null, { total: 1 }];
  const batch = {
    number: 1,
    floor: 1,
    overrules: 0,
    paths: { orders: ["a"] },
    records: [row, row.with(6, 7).with(1, "2")],
  };
  const report = {
    box: "two\nlines",
    version: "9.0.0",
    state: "novel",
    summary: "x".repeat(999),
    backlog: 1,
    alerts: [],
  };
  for (const [target, members] of [
    ["/v1/mirror/batch", batch],
    ["/v1/mirror/versions", {}],
    ["/v1/mirror/versions", { removed_after: 0 }],
    ["/v1/mirror/versions", { collection: "orders", after: "" }],
    ["/v1/mirror/records", { subjects: ["orders/1", "orders/2"] }],
    ["/v1/peers", { report }],
  ]) {
    const operation = operations.find(({ name }) => name === `POST ${target}`);
    check(target, operation.requestBody.content["application/json"].schema, { protocol: 1, caller, ...members });
    const reply = await ask(target, { ...members, from_a_later_release: true });
    assert.equal(reply.status, 200, reply.text);
    checkReply(operation, reply);
  }
  const listed = await office.request("GET", "/v1/peers");
  checkReply(
    operations.find(({ name }) => name === "GET /v1/peers"),
    listed,
  );
  checkReply(
    operations.find(({ name }) => name === "GET /v1/peers/{name}"),
    await office.request("GET", "/v1/peers/shop1"),
  );
  const [{ box, state, summary }] = listed.json.items;
  assert.deepEqual([box, state, summary.length], ["two?lines", "warning", 256]);

  await ask("/v1/mirror/batch", { ...batch, number: 2, records: [row.with(2, 4).with(6, { total: "older" })] });
  assert.deepEqual(await office.get("/v1/records/orders/shop1~1"), { total: 1 });
  for (const [target, members, cause] of [
    ["/v1/mirror/batch", { ...batch, records: [["orders"]] }, /A record must be/],
    ["/v1/mirror/batch", { ...batch, records: [row.with(0, "staff")] }, /paths must name/],
    ["/v1/mirror/batch", { ...batch, caller: {} }, /caller.lineage/],
    ["/v1/mirror/versions", { collection: "prices" }, /prices/],
    ["/v1/mirror/records", { subjects: ["prices/1"] }, /prices/],
    ["/v1/peers", { report: { backlog: "much" } }, /report.backlog/],
  ]) {
    assert.match((await ask(target, members)).json.detail, cause);
  }
  checkReply(
    operations.find(({ name }) => name === "DELETE /v1/peers/{name}"),
    await office.request("DELETE", "/v1/peers/shop1"),
  );
});

test("a box that has started more often than it remembers gets in, unless it was refused on the way", async (t) => {
  const office = await startOffice(t, { config: '[alerts]\npeer_silent = "1s"' });
  const report = async (run, number, earlier) => {
    const body = { protocol: 1, caller: { lineage: "l", place: "p", run, number, earlier }, report: {} };
    return (await office.request("POST", "/v1/peers", body, bearer(tokenOf("shop1")))).status;
  };
  assert.equal(await report("first", 1, { image: 0 }), 200);
  await untilAlert(office, "peer_silent");
  assert.equal(await report("twin", 1, { image: 0 }), 409);
  assert.equal(await report("twin-again", 30, { twin: 0 }), 409);
  assert.equal(await report("first-again", 30, { unheard: 0 }), 200);
  assert.equal(await report("first", 1, { image: 0 }), 409);
});
