import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gate, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { range } from "../support/process.js";

const patient = { batch_size: 10, batch_wait: "1h" };
const sizes = (receiver) => receiver.requests.map(({ json }) => json.data.length);
const untilWaiting = (box, count) => box.untilLane("hook", (lane) => lane.pending === count && lane.in_flight === 0);

describe("a batch that fills", { concurrency: 4 }, () => {
  for (const [ordering, idOf] of [
    ["subject", (n) => n],
    ["subject", (n) => n % 2],
    ["strict", (n) => n],
    ["none", (n) => n],
  ]) {
    test(`goes when it is full, and the rest wait across a kill: ${ordering}, ${idOf}`, async (t) => {
      const { box, receiver } = await startHook(t, undefined, { ...patient, ordering });
      for (const n of range(23)) await putOrders(box, [idOf(n)], () => ({ n }));
      await untilWaiting(box, 3);
      assert.deepEqual(sizes(receiver), [10, 10]);
      await box.drained("search");
      assert.equal((await box.get("/v1/status")).state, "normal");

      await box.restart("SIGKILL");
      await untilWaiting(box, 3);
      await box.post("/v1/destinations/hook/retry");
      await box.drained("hook");
      assert.deepEqual(sizes(receiver), [10, 10, 3]);
      const numbers = receiver.events().map(({ data }) => data.n);
      assert.deepEqual(
        numbers.toSorted((a, b) => a - b),
        range(23),
      );
    });
  }

  test("goes once its oldest event has waited, however many keep coming", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { batch_size: 1000, batch_wait: "300ms" });
    while (receiver.requests.length < 2) await box.post("/v1/records/orders", {});
    for (const { at, json } of receiver.requests) {
      assert.ok(json.data.length === 1000 || at - Date.parse(json.data[0].timestamp) >= 290);
    }
  });

  test("goes when it is full by its bytes", async (t) => {
    const { box, receiver } = await startHook(t, undefined, patient);
    for (const n of range(4)) await putOrders(box, [n], () => ({ text: "x".repeat(400_000) }));
    await untilWaiting(box, 1);
    assert.deepEqual(sizes(receiver), [3]);
  });

  test("does not wait again when it is split or retried", async (t) => {
    const answer = ({ json }) => (json.data.some((event) => event.record_id === "6") ? 500 : 204);
    const { box } = await startHook(t, answer, { ...patient, retry: quickly(2) });
    await putOrders(box, range(10));
    const { delivered, dead } = await box.drained("hook");
    assert.deepEqual([delivered, dead], [9, 1]);
  });

  test("saturates the box only when a whole batch has no request free", async (t) => {
    const held = gate();
    const { box } = await startHook(t, () => held, { ...patient, concurrency: 1, timeout: "5m" });
    await putOrders(box, range(15));
    await box.untilLane("hook", (lane) => lane.in_flight === 10 && lane.pending === 15);
    await box.drained("search");
    assert.equal((await box.get("/v1/status")).state, "normal");
    await putOrders(box, ["a", "b", "c", "d", "e"]);
    await box.untilLane("hook", (lane) => /in flight/.test(lane.reason));
    assert.equal((await box.get("/v1/status")).state, "saturated");
    held.open(204);
    await box.drained("hook");
  });

  for (const ordering of ["subject", "strict"]) {
    test(`holds only events that give one URL: ${ordering}`, async (t) => {
      const { box, receiver } = await startHook(t);
      const fields = { url: `${receiver.url}/{{data.shop}}`, batch_size: 10, concurrency: 1, ordering };
      await box.put("/v1/destinations/hook", receiver.destination(fields));
      await putOrders(box, range(7), (n) => ({ shop: ["a", "a", "b", "b", "b", "..", "a"][n] }));
      assert.equal((await box.drained("hook")).dead, 1);
      assert.deepEqual(
        receiver.requests.map(({ url, json }) => `${url} ${json.data.length}`),
        ["/hook/a 2", "/hook/b 3", "/hook/a 1"],
      );
      assert.deepEqual(idsTaken(receiver), ["0", "1", "2", "3", "4", "6"]);
    });
  }
});
