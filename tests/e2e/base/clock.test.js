// A board without a battery clock, by libfaketime.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { deliveryOf, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { scratchFolder, until } from "../support/process.js";
import { bearer } from "../support/tokens.js";

const epoch = "1970-01-01T00:01:00Z";
const day = 86_400_000;
const clockOf = async (box) => (await box.get("/v1/status")).clock;
const alertsOf = async (box) => (await box.get("/v1/status")).alerts.map(({ name }) => name);
const settled = (box) =>
  until("the clock to settle", async () => {
    const { believed, settles_in_seconds } = await clockOf(box);
    return believed && settles_in_seconds === null;
  });
const refuseStale = ({ headers }) => (Math.abs(headers["webhook-timestamp"] - Date.now() / 1000) > 300 ? 400 : 204);
const idsOf = async (box, collection) => (await box.list(`/v1/records/${collection}`)).map(({ id }) => id);

async function bootAt(box, set, changes) {
  await box.stop();
  set();
  await box.start(changes);
}

/** Returns once expiry has been over every collection, and the scheduler over all that is due. */
async function dutiesDone(box) {
  await box.put("/v1/collections/zz", { expire_after: "1ms" });
  for (const round of [1, 2]) {
    await box.put("/v1/records/zz/1", { round });
    await box.post("/v1/events", { type: "probe", data: {}, delay: "1ms", key: "probe" });
    await until("a later expiry", async () => (await idsOf(box, "zz")).length === 0);
    await until("a later event", async () => (await box.list("/v1/scheduled?type=probe")).length === 0);
  }
}

test("a signature that is refused while the clock is wrong makes no dead letter", async (t) => {
  const clock = settableClock(t);
  clock.setTo(epoch);
  const retry = { ...quickly(1), patience: "0s" };
  const { box, receiver } = await startHook(t, refuseStale, { events: ["orders.*"], retry }, { env: clock.env });
  await putOrders(box, [...Array(500).keys()]);
  await until("some refusals", () => receiver.requests.length >= 30);
  assert.ok((await alertsOf(box)).includes("clock_wrong"));
  assert.match((await box.lane("hook")).last_error, /HTTP 400, while the box's clock is wrong/);
  const { believed, now, calendar } = await clockOf(box);
  assert.deepEqual([believed, now.slice(0, 10), calendar.slice(0, 4)], [false, "2026-12-25", "1970"]);

  clock.setDays(0);
  await box.drained("hook");
  assert.equal(new Set(idsTaken(receiver)).size, 500);
  assert.equal((await box.lane("hook")).dead, 0);
  assert.deepEqual(await alertsOf(box), []);
});

test("nor does one that the receiver's own date shows to be off", async (t) => {
  const clock = settableClock(t);
  clock.setDays(1 / 12);
  const fields = { events: ["orders.*"], retry: quickly(12) };
  const { box, receiver } = await startHook(t, refuseStale, fields, { env: clock.env });
  await putOrders(box, [...Array(50).keys()]);
  const lane = await box.untilLane("hook", ({ state }) => state === "failing");
  assert.match(lane.last_error, /the receiver's clock says/);
  clock.setDays(0);
  await box.drained("hook");
  assert.equal(new Set(idsTaken(receiver)).size, 50);
});

test("setting the clock of a board that started in 1970 shortens no delay and ages no record", async (t) => {
  const clock = settableClock(t);
  clock.setTo(epoch);
  const fields = { events: ["orders.*"], delay: "2d" };
  const { box, receiver } = await startHook(t, undefined, fields, { env: clock.env });
  const [order] = await putOrders(box, ["unpaid"]);
  await box.post("/v1/events", { type: "offer.ends", data: {}, delay: "8h", key: "offer" });
  assert.ok((await box.list("/v1/records/orders"))[0].created_at >= "2026");

  clock.setDays(700);
  await settled(box);
  await box.post("/v1/events", { type: "offer.ends", data: {}, delay: "1h", key: "sooner" });
  await until("the list's order", async () => (await box.list("/v1/scheduled"))[0].key === "sooner");
  await box.restart();
  await box.put("/v1/collections/orders", { expire_after: "365d" });
  await dutiesDone(box);
  assert.deepEqual([await idsOf(box, "orders"), idsTaken(receiver)], [["unpaid"], []]);
  const hoursFromNow = (time) => Math.round((Date.parse(time) - Date.now() - 700 * day) / 3_600_000);
  assert.equal(hoursFromNow((await deliveryOf(box, order)).next_attempt_at), 48);
  assert.equal(hoursFromNow((await box.get("/v1/scheduled/offer")).deliver_at), 8);
});

test("a token that has ended stays so in 1970, and one that has not still works", async (t) => {
  const clock = settableClock(t);
  const box = await startBox(t, { env: clock.patientEnv, args: ["--auth", "token"] });
  const create = (name, expires, env) =>
    outboxd(t, ["token", "create", name, "--scope", "admin", "--expires", expires, "--data-dir", box.dataDir], { env });
  const tokens = [(await create("ended", "30d")).stdout.trim(), (await create("lasts", "90d")).stdout.trim()];
  const backup = path.join(scratchFolder(t), "backup.db");
  assert.equal((await outboxd(t, ["backup", backup, "--data-dir", box.dataDir])).code, 0);
  const statuses = () =>
    Promise.all(tokens.map(async (token) => (await box.request("GET", "/v1/status", undefined, bearer(token))).status));
  for (const set of [() => clock.setDays(60), () => clock.setTo(epoch), () => clock.setDays(1)]) {
    await bootAt(box, set);
    assert.deepEqual(await statuses(), [401, 200]);
  }
  assert.match((await create("stillborn", "10d", clock.patientEnv)).stderr, /clock is wrong/);

  await box.stop();
  clock.setTo(epoch);
  const restore = ["restore", backup, "--data-dir", box.dataDir, "--force"];
  assert.equal((await outboxd(t, restore, { env: clock.patientEnv })).code, 0);
  await box.start();
  assert.deepEqual(await statuses(), [401, 200]);

  const quick = { env: clock.env };
  for (const days of [60, 1]) {
    await bootAt(box, () => clock.setDays(days), quick);
    box.headers = bearer(tokens[1]);
    await settled(box);
  }
  assert.deepEqual(await statuses(), [401, 200]);
});

test("a till that is off at night keeps nothing for longer than it was told to", async (t) => {
  const clock = settableClock(t);
  const config = '[retention]\nevents_age = "24h"';
  const box = await startBox(t, { env: clock.env, config });
  await box.put("/v1/collections/cards", { expire_after: "24h" });
  const put = (data) => box.request("PUT", "/v1/records/cards/1", data, { "idempotency-key": "k" });
  await put({ number: "4111" });
  await bootAt(box, () => clock.setDays(14 / 24));
  await settled(box);
  await dutiesDone(box);
  assert.deepEqual([await idsOf(box, "cards"), (await put({})).status], [["1"], 422]);

  await bootAt(box, () => clock.setDays(28 / 24));
  await until("the card to expire", async () => (await idsOf(box, "cards")).length === 0);
  await until("its event to go", async () => (await box.list("/v1/events?type=cards.created")).length === 0);
  assert.equal((await put({})).status, 201);
});

test("a time that has passed means at once, also before the night has settled", async (t) => {
  const clock = settableClock(t);
  const box = await startBox(t, { env: clock.patientEnv });
  await box.put("/v1/records/things/1", {});
  await bootAt(box, () => clock.setDays(1));
  await box.post("/v1/events", { type: "late", data: {}, deliver_at: (await clockOf(box)).now });
  const [{ id }] = await until("the event", async () => {
    const events = await box.list("/v1/events?type=late");
    return events.length > 0 && events;
  });
  assert.ok((await clockOf(box)).settles_in_seconds > 0);
  const stream = await fetch(`${box.url}/v1/events/stream`, { headers: { "last-event-id": id } });
  assert.equal(stream.status, 200);
  await stream.body.cancel();
});

test("one boot in 2099 poisons nothing, and a clock that is set back is believed once it has settled", async (t) => {
  const clock = settableClock(t);
  const box = await startBox(t, { env: clock.env });
  await box.put("/v1/collections/cards", { expire_after: "7d" });
  await box.put("/v1/records/cards/1", {});
  const deliver_at = new Date(Date.now() + 3 * day).toISOString();
  await box.post("/v1/events", { type: "offer.ends", data: {}, deliver_at, key: "offer" });
  await bootAt(box, () => clock.setTo("2099-01-01T00:00:00Z"));
  await settled(box);
  await dutiesDone(box);

  await bootAt(box, () => clock.setDays(2), { env: clock.patientEnv });
  assert.deepEqual([(await clockOf(box)).believed, await idsOf(box, "cards")], [true, ["1"]]);
  assert.equal((await box.get("/v1/scheduled/offer")).deliver_at, deliver_at);
  await bootAt(box, () => clock.setDays(1), { env: clock.patientEnv });
  assert.deepEqual(await alertsOf(box), ["clock_wrong"]);
  await box.restart("SIGTERM", { env: clock.env });
  await settled(box);
  assert.deepEqual(await alertsOf(box), []);
});
