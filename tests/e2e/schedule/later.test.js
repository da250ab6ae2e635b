// Delays and scheduled events.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { deliveryOf, idsTaken, putOrders, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range, scratchFolder, until } from "../support/process.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const emit = (fields) => ({ op: "emit", type: "timer.rang", data: {}, ...fields });
const keysOf = async (box, query = "") => (await box.list(`/v1/scheduled${query}`)).map(({ key }) => key);

test("a reminder and a scheduled event survive a kill and a restore, and go when the calendar says", async (t) => {
  const clock = settableClock(t);
  const fields = { events: ["orders.created"], where: { paid: false }, delay: "2d" };
  const { box, receiver } = await startHook(t, undefined, fields, { env: clock.env });
  const [paid, gone, unpaid] = await putOrders(box, ["paid", "gone", "unpaid"], () => ({ paid: false }));
  await box.post("/v1/events", { type: "timer.rang", data: 1, delay: "2d" });
  await box.put("/v1/records/orders/paid", { paid: true });
  await box.delete("/v1/records/orders/gone");
  await box.post("/v1/destinations/hook/retry");
  await box.stop("SIGKILL");

  const [file, dataDir] = ["backup.db", "data"].map((name) => path.join(scratchFolder(t), name));
  assert.equal((await outboxd(t, ["backup", file, "--data-dir", box.dataDir])).code, 0);
  assert.equal((await outboxd(t, ["restore", file, "--data-dir", dataDir])).code, 0);
  clock.setDays(1);
  const restored = await startBox(t, { dataDir, env: clock.env });
  const lane = await restored.untilLane("hook", ({ delayed }) => delayed === 1);
  assert.deepEqual([lane.state, lane.pending, lane.pending_bytes, lane.oldest_pending_seconds], ["ok", 0, 0, 0]);
  assert.deepEqual((await restored.get("/v1/status")).alerts, []);
  assert.deepEqual(await restored.list("/v1/deliveries?destination=hook&state=pending"), []);
  assert.equal((await restored.list("/v1/deliveries?state=delayed")).length, 1);
  const { timestamp } = await restored.get(`/v1/events/${unpaid.event_id}`);
  const waiting = await deliveryOf(restored, unpaid);
  assert.deepEqual([waiting.state, Date.parse(waiting.next_attempt_at) - Date.parse(timestamp)], ["delayed", 172.8e6]);
  assert.equal((await keysOf(restored)).length, 1);

  clock.setDays(2);
  await restored.untilLane("hook", ({ delayed, pending }) => delayed === 0 && pending === 0);
  assert.deepEqual(idsTaken(receiver), ["unpaid"]);
  const [first, second] = [await deliveryOf(restored, paid), await deliveryOf(restored, gone)];
  assert.match(`${first.state} ${first.reason}`, /^dropped .* no longer matched$/);
  assert.match(`${second.state} ${second.reason}`, /^dropped .* was deleted$/);
  await until("the scheduled event", async () => (await keysOf(restored)).length === 0);
  assert.equal((await restored.list("/v1/events?type=timer.rang")).length, 1);
});

test("a scheduled event that a restore makes go again has the same id, by which it is found", async (t) => {
  const clock = settableClock(t);
  const { box, receiver } = await startHook(t, undefined, {}, { env: clock.env });
  for (const key of ["a", "b"]) await box.post("/v1/events", { type: "timer.rang", data: 1, delay: "1h", key });
  const file = path.join(scratchFolder(t), "backup.db");
  assert.equal((await outboxd(t, ["backup", file, "--data-dir", box.dataDir])).code, 0);
  const rung = () => receiver.events().filter(({ type }) => type === "timer.rang");
  await box.stop();
  clock.setDays(1);
  await box.start();
  await until("both events", () => rung().length === 2);
  await box.stop();
  assert.equal((await outboxd(t, ["restore", file, "--data-dir", box.dataDir, "--force"])).code, 0);
  await box.start();
  await until("both again", () => rung().length === 4);
  assert.equal(new Set(rung().map(({ id }) => id)).size, 2);
  const { id, seq } = rung().at(-1);
  assert.equal((await box.get(`/v1/events/${id}`)).seq, seq);
});

test("a key replaces, lists, and cancels, in a transaction too", async (t) => {
  const { box, receiver } = await startHook(t);
  const event = { type: "offer.ends", subject: "stock/tea", data: { n: 1 }, key: "offer/1" };
  const first = await box.request("POST", "/v1/events", { ...event, deliver_at: "2999-01-01T01:00:00+01:00" });
  assert.deepEqual([first.status, first.json], [202, { key: "offer/1", deliver_at: "2999-01-01T00:00:00.000Z" }]);
  const { created_at, version, ...stored } = await box.get(first.headers.location);
  assert.deepEqual(stored, { ...event, repeat: null, tz: null, report: null, managed_by: "api", ...first.json });
  assert.ok(Date.parse(created_at) <= Date.now());
  assert.match(version, /^\d+$/);

  const ops = [emit({ delay: "1h" }), emit({ key: "b", delay: "2h" }), { op: "cancel", key: "unknown" }];
  const once = () => box.post("/v1/transactions", { ops }, { "idempotency-key": "k" });
  const { results } = await once();
  assert.deepEqual(await once(), { results });
  assert.deepEqual(results[2], { key: "unknown", cancelled: false });
  const failing = [{ op: "cancel", key: "b" }, emit({ delay: "1h" }), { op: "delete", collection: "none", id: "1" }];
  assertProblem(await box.request("POST", "/v1/transactions", { ops: failing }), 404, "not_found");
  assert.deepEqual(await keysOf(box), [results[0].key, "b", "offer/1"]);
  assert.deepEqual(await keysOf(box, "?type=offer.*"), ["offer/1"]);
  assert.deepEqual(await keysOf(box, "?subject=stock/tea"), ["offer/1"]);
  assert.deepEqual(await box.delete("/v1/scheduled/b"), { key: "b", cancelled: true });
  assertProblem(await box.request("DELETE", "/v1/scheduled/b"), 404, "not_found");
  assert.deepEqual(await box.list("/v1/events"), []);

  const traceparent = `00-${"1".repeat(32)}-${"2".repeat(16)}-01`;
  const { deliver_at } = await box.post("/v1/events", { ...event, data: { n: 2 }, delay: "200ms" }, { traceparent });
  await receiver.untilRequests(1);
  const [{ json, headers, at }] = receiver.requests;
  assert.deepEqual(await box.list("/v1/events"), [json]);
  assert.deepEqual([json.data, headers.traceparent], [{ n: 2 }, traceparent]);
  assert.ok(at >= Date.parse(deliver_at));
  assert.deepEqual(await keysOf(box), [results[0].key]);

  for (const [fields, cause] of [
    [{ key: "k" }, /^key .* needs deliver_at, delay or repeat/],
    [{ delay: "1s", key: "" }, /^key/],
    [{ delay: "1s", deliver_at }, /^delay/],
    [{ delay: "3651d" }, /^delay/],
    [{ deliver_at: "tomorrow" }, /^deliver_at/],
    [{ deliver_at: "9999-12-31T23:59:59-10:00" }, /^deliver_at/],
  ]) {
    assertProblem(
      await box.request("POST", "/v1/events", { type: "a", data: 1, ...fields }),
      422,
      "invalid_field",
      cause,
    );
  }
});

test("events that come due while the box is killed again and again enter the outbox once, in order", async (t) => {
  const box = await startBox(t);
  const deliver_at = "2999-01-01T00:00:00Z";
  const keys = range(1500).map(String);
  const schedule = async (timing) => {
    for (const part of [keys.slice(0, 750), keys.slice(750)]) {
      await box.post("/v1/transactions", { ops: part.map((key) => emit({ key, data: key, ...timing })) });
    }
  };
  await schedule({ deliver_at });
  assert.deepEqual(await keysOf(box), keys);
  await schedule({ delay: "0s" });
  for (let kills = 0; kills < 3; kills++) await box.restart("SIGKILL");
  await until("all to be due", async () => (await keysOf(box)).length === 0);
  assert.deepEqual(
    (await box.list("/v1/events?type=timer.rang")).map(({ data }) => data),
    keys,
  );
});

test("a narrow token schedules, replaces and cancels only what it may emit", async (t) => {
  const box = await startGuardedBox(t);
  const made = await outboxd(t, ["token", "create", "kiosk", "--allow", "kiosk.*:emit", "--data-dir", box.dataDir]);
  const [kiosk, admin] = [bearer(made.stdout.trim()), bearer(box.tokens.admin)];
  const event = (type, key) => ({ type, key, data: {}, delay: "1h" });
  await box.post("/v1/events", event("office.closes", "office"), admin);
  await box.post("/v1/events", event("kiosk.sleeps", "kiosk"), kiosk);
  for (const [method, target, body] of [
    ["POST", "/v1/events", event("office.closes", "new")],
    ["POST", "/v1/events", event("kiosk.sleeps", "office")],
    ["POST", "/v1/transactions", { ops: ["kiosk", "office"].map((key) => ({ op: "cancel", key })) }],
    ["DELETE", "/v1/scheduled/office"],
    ["GET", "/v1/scheduled/office"],
    ["GET", "/v1/scheduled"],
  ]) {
    assertProblem(await box.request(method, target, body, kiosk), 403, "insufficient_scope");
  }
  await box.call("DELETE", "/v1/scheduled/kiosk", undefined, kiosk);
  box.headers = admin;
  assert.deepEqual(await keysOf(box), ["office"]);
});

test("the command adds, lists and cancels scheduled events", async (t) => {
  const box = await startBox(t);
  const scheduled = (...words) => outboxd(t, ["scheduled", ...words, "--url", box.url]);
  const added = await scheduled(
    "add",
    "offer.ends",
    '{"n":1.50}',
    "--deliver-at",
    "2999-01-01T00:00:00Z",
    "--key",
    "a/b",
  );
  assert.equal(added.stdout, "Scheduled a/b for 2999-01-01T00:00:00.000Z.\n");
  assert.equal((await scheduled("add", "offer.ends")).code, 2);
  assert.match((await scheduled()).stdout, /a\/b +2999-01-01T00:00:00.000Z +- +offer.ends .*{"n":1\.50}/);
  assert.equal((await scheduled("cancel", "a/b")).stdout, "Cancelled a/b.\n");
  assert.equal((await scheduled("cancel", "a/b")).code, 1);
});
