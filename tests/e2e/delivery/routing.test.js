// Which events a destination gets, and in what order.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { deliveryOf, gate, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

test("events and where choose what a destination gets", async (t) => {
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  const choices = [
    [{}, "abcde"],
    [{ events: ["orders.*"] }, "abcd"],
    [{ events: ["*.updated", "door.front.opened"] }, "de"],
    [{ where: { status: "paid", total: { gte: 100 } } }, "b"],
    [{ where: { total: { gt: 99, lt: 101 } } }, "b"],
    [{ where: { total: { lte: 99 } } }, "a"],
    [{ where: { status: { not: "paid" } } }, "cde"],
    [{ where: { status: { in: ["open", null] } } }, "cd"],
    [{ where: { status: { exists: false } } }, "e"],
    [{ where: { "to.city": "Ulm" } }, "c"],
  ];
  for (const [at, [fields]] of choices.entries()) {
    await box.put(`/v1/destinations/d${at}`, receiver.destination({ ...fields, url: `${receiver.url}${at}` }));
  }
  const records = [
    { is: "a", status: "paid", total: 99 },
    { is: "b", status: "paid", total: 100 },
    { is: "c", status: "open", total: "100", to: { city: "Ulm" } },
    { is: "d", status: null },
  ];
  await putOrders(box, [1, 2, 3, 3], (_, at) => records[at]);
  await box.post("/v1/events", { type: "door.front.opened", data: { is: "e" } });

  for (const [at, [fields, expected]] of choices.entries()) {
    await box.drained(`d${at}`);
    const got = receiver.requests.filter(({ url }) => url === `/hook${at}`).map(({ json }) => json.data.is);
    assert.equal(got.sort().join(""), expected, JSON.stringify(fields));
  }
});

test("the box's own events go only to those who ask for them by name", async (t) => {
  const { box, receiver } = await startHook(t);
  const [watcher, refuser] = [await startReceiver(t), await startReceiver(t, () => 400)];
  await box.put("/v1/destinations/watcher", watcher.destination({ events: ["outboxd.*"] }));
  await box.put("/v1/destinations/refuser", refuser.destination());
  await putOrders(box, [1]);
  await until("the alert", () => watcher.events().some(({ data }) => data.name === "dead_letters"));
  await box.drained("hook");
  assert.deepEqual(
    receiver.events().map(({ type }) => type),
    ["orders.created"],
  );
});

const heldBack = { subject: ["a2"], strict: ["b", "a2"], none: [] };

for (const [ordering, held] of Object.entries(heldBack)) {
  test(`under ordering ${ordering}, a delivery that retries holds back [${held}], and a dead one nothing`, async (t) => {
    const answer = ({ json }) => (json.data.is === "a1" ? 500 : 204);
    const { box, receiver } = await startHook(t, answer, { ordering, retry: { base: "1h", max_attempts: 2 } });
    const [first] = await putOrders(box, ["a", "b", "a"], (_, at) => ({ is: ["a1", "b", "a2"][at] }));
    await until("the first attempt", async () => (await deliveryOf(box, first)).attempts.length === 1);
    await box.restart();
    const lane = await box.untilLane("hook", ({ in_flight }) => in_flight === 0);
    assert.equal(lane.pending, 1 + held.length);
    assert.equal(/strict ordering/.test(lane.reason), ordering === "strict");

    await box.post("/v1/destinations/hook/retry");
    assert.equal((await box.drained("hook")).dead, 1);
    const sent = receiver.requests.map(({ json }) => json.data.is);
    assert.deepEqual(sent.slice(sent.lastIndexOf("a1") + 1), held);
  });
}

test("events with no subject wait for no other", async (t) => {
  const both = gate();
  const { box, receiver } = await startHook(t, () => both.then(() => 204), { timeout: "5m" });
  for (const data of [1, 2]) await box.post("/v1/events", { type: "ping", data });
  await receiver.untilRequests(2);
  both.open();
  assert.equal((await box.drained("hook")).delivered, 2);
});

test("each subject stays in order through failures and a kill", async (t) => {
  const answer = () => (receiver.requests.length % 4 === 0 ? 500 : 204);
  const { box, receiver } = await startHook(t, answer, { retry: quickly(1000) });
  await putOrders(
    box,
    range(400).map((at) => at % 10),
    (_, at) => ({ at }),
  );
  await receiver.untilRequests(200);
  await box.restart("SIGKILL");
  await box.drained("hook");
  assert.equal(new Set(idsTaken(receiver)).size, 10);
  for (const id of range(10)) {
    const arrived = receiver.events().flatMap(({ record_id, data }) => (record_id === `${id}` ? data.at : []));
    assert.deepEqual(
      [...new Set(arrived)],
      range(40).map((step) => step * 10 + id),
    );
  }
});
