import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { boxSendingTo } from "../support/brokers.js";
import { range } from "../support/process.js";
import { sinks } from "../support/sinks.js";

describe("rate_limit at a broker", { concurrency: 3 }, () => {
  for (const kind of ["kafka", "mqtt", "nats"]) {
    test(`${kind}: it counts messages, also across a restart`, async (t) => {
      const { destination, ids } = await sinks[kind](t);
      const box = await boxSendingTo(t, { ...destination, rate_limit: "5/h" });
      const settledAt = async (count) => {
        const lane = await box.untilLane("out", ({ delivered, in_flight }) => delivered >= count && in_flight === 0);
        assert.deepEqual([lane.delivered, (await ids()).length], [count, count]);
      };
      await box.write(Object.fromEntries(range(20).map((id) => [id, {}])));
      await settledAt(5);
      await box.restart();
      await box.point({ ...destination, rate_limit: "12/h" });
      await settledAt(12);
    });
  }
});
