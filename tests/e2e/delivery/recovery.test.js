// What an operator does about deliveries: redrive, discard, replay, backfill and test.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { deliveryOf, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

const hook = "/v1/destinations/hook";
const statesOf = (box, receipts) => Promise.all(receipts.map(async (each) => (await deliveryOf(box, each)).state));

async function restartWithoutQueue(box) {
  await box.stop("SIGKILL");
  fs.rmSync(path.join(box.dataDir, "queue"), { recursive: true });
  await box.start();
}

test("dead letters are listed, kept, redriven and discarded", async (t) => {
  const { box, receiver } = await startHook(t, () => 422, { ordering: "strict" });
  await box.put("/v1/destinations/other", receiver.destination());
  const receipts = await putOrders(box, range(3), (total) => ({ total }));
  for (const name of ["hook", "other"]) await box.drained(name);
  const letters = await box.list("/v1/dead-letters?destination=hook");
  const events = await box.list("/v1/events?type=orders.*");
  assert.deepEqual(
    letters.map(({ id, dead_at, ...rest }) => [typeof id, dead_at >= rest.event.timestamp, rest]),
    events.map((event) => [
      "string",
      true,
      { destination: "hook", event, attempt_count: 1, last_error: "HTTP 422", superseded: false },
    ]),
  );
  await restartWithoutQueue(box);
  assert.deepEqual(await box.list("/v1/dead-letters?destination=hook"), letters);
  const page = await box.get("/v1/dead-letters?destination=hook&limit=2");
  assert.deepEqual((await box.get(`/v1/dead-letters?destination=hook&cursor=${page.next_cursor}`)).items, [letters[2]]);

  receiver.answer = () => 204;
  const act = async (action, choice) => Object.entries(await box.post(`/v1/dead-letters/${action}`, choice)).join();
  assertProblem(await box.request("POST", "/v1/dead-letters/discard", {}), 422, "invalid_field", /ids or destination/);
  assertProblem(await box.request("POST", "/v1/dead-letters/redrive", { id: letters[0].id }), 422, "unknown_field");
  assertProblem(await box.request("POST", "/v1/dead-letters/redrive", { destination: "typo" }), 404, "not_found");
  assert.equal(await act("redrive", { ids: [] }), "redriven,0,superseded,0");
  assert.equal(await act("redrive", { dry_run: true }), "redriven,6,superseded,0");
  assert.equal(await act("discard", { destination: "other", dry_run: true }), "discarded,3");
  assert.equal(await act("discard", { destination: "other" }), "discarded,3");
  assert.equal(await act("discard", { ids: [letters[0].id] }), "discarded,1");
  assert.equal(await act("redrive", { ids: [letters[0].id, letters[1].id, letters[1].id] }), "redriven,1,superseded,0");
  await box.drained("hook");
  assert.deepEqual(await statesOf(box, receipts), ["discarded", "delivered", "dead"]);

  assert.equal(await act("redrive"), "redriven,1,superseded,0");
  assert.equal((await box.drained("hook")).dead, 0);
  assert.deepEqual(receiver.events(), events.slice(1));
  assert.deepEqual(await box.list("/v1/events?type=orders.*"), events);
});

test("a redrive starts afresh, behind the newer events of its subject", async (t) => {
  const answer = ({ json }) => (json.data.old ? 500 : 204);
  const { box, receiver } = await startHook(t, answer, { retry: quickly(2) });
  const old = await box.put("/v1/records/orders/1", { old: true });
  await box.drained("hook");
  await box.post(`${hook}/pause`);
  await box.put("/v1/records/orders/1", { old: false });
  await box.post("/v1/dead-letters/redrive");
  await restartWithoutQueue(box);
  await box.post(`${hook}/resume`);
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map(({ json }) => json.data.old),
    [true, true, false, true, true],
  );
  const letters = await box.list("/v1/dead-letters");
  assert.deepEqual(
    letters.map(({ event, attempt_count }) => [event.id, attempt_count]),
    [[old.event_id, 2]],
  );
});

test("owed deliveries are listed, and discarded for good by id, by seq, by time or all", async (t) => {
  const { box, receiver } = await startHook(t, () => null, { concurrency: 1, timeout: "5m" });
  const receipts = await putOrders(box, range(6));
  await receiver.untilRequests(1);
  await box.post(`${hook}/pause`);
  const owed = async () =>
    (await box.list("/v1/deliveries?destination=hook")).map(({ subject }) => subject.at(-1)).join("");
  const discard = async (choice) =>
    (await box.post("/v1/deliveries/discard", { destination: "hook", ...choice })).discarded;
  const page = await box.get("/v1/deliveries?destination=hook&limit=5");
  assert.equal(
    (await box.get(`/v1/deliveries?destination=hook&cursor=${page.next_cursor}`)).items[0].subject,
    "orders/5",
  );

  assertProblem(await box.request("POST", "/v1/deliveries/discard", {}), 422, "invalid_field", /destination/);
  assert.deepEqual([await discard({ dry_run: true }), await owed()], [6, "012345"]);
  assert.deepEqual([await discard({ event_ids: [receipts[3].event_id, "evt_unknown"] }), await owed()], [1, "01245"]);
  assert.deepEqual([await discard({ before: receipts[2].seq }), await owed()], [2, "245"]);
  assert.equal(await discard({ before: "2000-01-01T00:00:00Z" }), 0);
  assert.equal(await discard({ before: "2200-01-01T00:00:00Z", dry_run: true }), 3);
  await restartWithoutQueue(box);
  await box.untilLane("hook", () => true);
  assert.deepEqual([await owed(), await discard({}), await owed()], ["245", 3, ""]);

  receiver.answer = () => 204;
  await putOrders(box, ["later"]);
  await box.post(`${hook}/resume`);
  await box.drained("hook");
  assert.deepEqual(idsTaken(receiver), ["later"]);
  assert.deepEqual(await statesOf(box, receipts), Array(6).fill("discarded"));
});

test("discarding a backlog does not disown what was redriven and delivered meanwhile", async (t) => {
  const { box, receiver } = await startHook(t, ({ json }) => (json.record_id === "stuck" ? null : 400), {
    timeout: "5m",
  });
  const receipts = await putOrders(box, ["stuck", "redriven"]);
  await box.untilLane("hook", ({ dead }) => dead === 1);
  await receiver.untilRequests(2);
  receiver.answer = () => 204;
  await box.post("/v1/dead-letters/redrive");
  await box.untilLane("hook", ({ delivered }) => delivered === 1);
  assert.deepEqual(await box.post("/v1/deliveries/discard", { destination: "hook" }), { discarded: 1 });
  assert.deepEqual(await statesOf(box, receipts), ["discarded", "delivered"]);
});

test("a replay sends retained events again, to one destination and through its filter", async (t) => {
  const { box, receiver } = await startHook(t);
  const [first] = await putOrders(box, [1, 2]);
  await box.post("/v1/events", { type: "door.opened", data: {} });
  const [{ timestamp }] = await box.list("/v1/events?order=desc");
  await until("a later millisecond", () => Date.now() > Date.parse(timestamp));
  await putOrders(box, [3]);
  const orders = await box.list("/v1/events?type=orders.*");

  const late = await startReceiver(t);
  await box.put("/v1/destinations/late", late.destination({ events: ["orders.*"], ordering: "strict" }));
  const replay = async (choice) => (await box.post("/v1/destinations/late/replay", choice)).replayed;
  assert.equal(await replay({ dry_run: true }), 3);
  assert.deepEqual(
    [await replay(), await replay({ after: first.seq }), await replay({ since: orders[2].timestamp })],
    [3, 2, 1],
  );
  await box.drained("late");
  assert.deepEqual(late.events(), [...orders, ...orders.slice(1), orders[2]]);
  await box.drained("hook");
  assert.equal(receiver.requests.length, 4);
});

test("a backfill sends the stored records as snapshots, to one destination and not to the feed", async (t) => {
  const { box, receiver } = await startHook(t, undefined, { batch_size: 1000 });
  await putOrders(box, range(600), (id) => ({ paid: id % 2 === 0 }));
  await box.put("/v1/records/invoices/1", { paid: true });
  const late = await startReceiver(t);
  const fields = { events: ["orders.*"], where: { paid: true }, batch_size: 100, backfill: true };
  await box.put("/v1/destinations/late", late.destination(fields));
  await box.drained("late");
  assert.deepEqual(
    idsTaken(late).sort(),
    range(300)
      .map((half) => `${half * 2}`)
      .sort(),
  );

  await box.put("/v1/destinations/late", late.destination(fields));
  await box.post("/v1/destinations/late/backfill");
  await box.drained("late");
  assert.deepEqual(
    late.events().map(({ type }) => type),
    Array(600).fill("orders.snapshot"),
  );
  await box.drained("hook");
  assert.equal(receiver.events().length, 601);
  assert.deepEqual(await box.list("/v1/events?type=*.snapshot"), []);
});

test("a test sends one signed event now, also while paused, and leaves nothing behind", async (t) => {
  const { box, receiver } = await startHook(t, () => ({ status: 500, body: "oops" }));
  await box.post(`${hook}/pause`);
  const { ok, verdict, status, error, excerpt } = await box.post(`${hook}/test`);
  assert.deepEqual([ok, verdict, status, error, excerpt], [false, "failed", 500, "HTTP 500", "oops"]);
  receiver.answer = () => 200;
  assert.equal((await box.post(`${hook}/test`)).ok, true);
  assert.deepEqual(
    receiver.requests.map((request) => verify(request).type),
    ["outboxd.test", "outboxd.test"],
  );
  await receiver.stop();
  assert.equal((await box.post(`${hook}/test`)).verdict, "unreachable");
  const lane = await box.lane("hook");
  assert.deepEqual([lane.state, lane.pending, lane.dead, await box.list("/v1/events")], ["paused", 0, 0, []]);
});
