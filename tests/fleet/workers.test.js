import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "../e2e/support/box.js";
import { range, until } from "../e2e/support/process.js";

test("eight workers drain 10,000 events through kills: in order, never two on a subject, none after its ack", async (t) => {
  const [count, subjects] = [10_000, 500];
  const box = await startBox(t);
  await box.put("/v1/destinations/jobs", { kind: "pull", timeout: "5s", retry: { base: "1ms" } });
  // Until when each subject is held at the least, and the latest number that it has had.
  const [held, latest] = [new Map(), new Map()];
  const acked = new Set();
  let isDone = false;

  async function insist(route, body) {
    for (; !t.signal.aborted; await sleep(10)) {
      const reply = await box.request("POST", `/v1/destinations/jobs/${route}`, body).catch(() => null);
      if (reply?.status === 200) return reply.json;
      assert.ok(!reply || reply.status === 503, reply?.text);
    }
  }

  async function work() {
    while (!isDone) {
      const askedAt = Date.now();
      const { items } = await insist("receive", { max: 10, wait: "200ms" });
      for (const { event } of items) {
        assert.ok(!acked.has(event.data), `${event.data} came after its ack`);
        assert.ok((held.get(event.subject) ?? 0) <= Date.now(), `two workers hold ${event.subject}`);
        const before = latest.get(event.subject) ?? (event.data % subjects) - subjects;
        assert.ok([before, before + subjects].includes(event.data), `${event.data} came after ${before}`);
        latest.set(event.subject, event.data);
        held.set(event.subject, askedAt + 5000);
      }
      await sleep(5);
      for (const { event } of items) held.delete(event.subject);
      const { stale } = await insist("ack", { receipts: items.map(({ receipt }) => receipt) });
      for (const { receipt, event } of items) if (!stale.includes(receipt)) acked.add(event.data);
    }
  }

  async function disturb() {
    for (const round of range(10)) {
      const numbers = range(count / 10).map((n) => (round * count) / 10 + n);
      const ops = numbers.map((data) => ({ op: "emit", type: "job", subject: `s${data % subjects}`, data }));
      await box.post("/v1/transactions", { ops });
      await until("some work", () => latest.get("s250") >= numbers[0]);
      await box.restart("SIGKILL");
    }
    assert.equal((await box.drained("jobs")).delivered, count);
    isDone = true;
  }

  await Promise.all([disturb(), ...range(8).map(work)]);
  assert.ok(latest.size === subjects && [...latest.values()].every((n) => n >= count - subjects));
});
