// Clients that write without a pause, and a check that nothing they were promised is missing.
import assert from "node:assert/strict";
import { range, until } from "./process.js";

/** Writes new `orders`. `acknowledged` maps each id whose receipt came to that receipt. */
export class Load {
  acknowledged = new Map();
  sent = 0;

  constructor(box) {
    this.box = box;
  }

  /** Each client goes on until `stop`, or until its connection breaks. */
  start(clients = 4) {
    this.running = true;
    this.clients = Promise.all(range(clients).map(() => this.#write()));
  }

  async #write() {
    while (this.running) {
      const id = `o${this.sent++}`;
      const reply = await this.box.request("PUT", `/v1/records/orders/${id}`, { ref: id }).catch(() => null);
      if (!reply) return;
      assert.equal(reply.status, 201, reply.text);
      this.acknowledged.set(id, reply.json);
    }
  }

  untilMore(count) {
    const goal = this.acknowledged.size + count;
    return until(`${goal} writes`, () => this.acknowledged.size >= goal);
  }

  stop() {
    this.running = false;
    return this.clients;
  }
}

/** Every receipt has its record, and every record has its delivery and its index entry. Nothing else was sent. */
export async function assertNothingLost(box, receipts, events) {
  const records = new Map((await box.list("/v1/records/orders")).map((record) => [record.id, record]));
  for (const { id, seq } of receipts)
    assert.deepEqual([records.get(id)?.seq, records.get(id)?.data], [seq, { ref: id }]);

  const delivered = new Map(events.map((event) => [event.record_id, event]));
  for (const { id, seq } of records.values()) assert.equal(delivered.get(id)?.seq, seq, `the delivery of ${id}`);
  assert.equal(new Set(events.map((event) => event.id)).size, records.size);

  await box.drained("search");
  const { missing, stale, extra } = await box.post("/v1/destinations/search/reconcile");
  assert.deepEqual({ missing, stale, extra }, { missing: 0, stale: 0, extra: 0 });
  const { id } = receipts.at(-1);
  assert.ok((await box.get(`/v1/search?q=${id}`)).items.some((item) => item.id === id));
}
