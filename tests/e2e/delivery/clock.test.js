// The real binary under a wall clock that jumps, by libfaketime.
import assert from "node:assert/strict";
import { test } from "node:test";
import { settableClock } from "../support/clock.js";
import { idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { until } from "../support/process.js";

test("a clock set back a day, then forward a year, stalls no retry and prunes nothing owed", async (t) => {
  const { env, setDays } = settableClock(t);
  const fields = { events: ["orders.*"], retry: quickly(1_000_000) };
  const { box, receiver } = await startHook(t, () => 500, fields, {
    env,
    config: '[retention]\nevents_age = "1ms"',
  });
  await putOrders(box, ["owed"]);

  const daysOff = ({ headers, at }) => Math.round((headers["webhook-timestamp"] - at / 1000) / 86_400);
  for (const days of [0, -1, 364]) {
    setDays(days);
    await until("five more retries", () => receiver.requests.filter((each) => daysOff(each) === days).length >= 5);
  }
  await box.post("/v1/events", { type: "unwanted", data: {} });
  await until("a pruning", async () => (await box.list("/v1/events?type=unwanted")).length === 0);
  assert.equal((await box.list("/v1/events?type=orders.created")).length, 1);

  receiver.answer = () => 204;
  await box.drained("hook");
  assert.deepEqual(idsTaken(receiver), ["owed"]);
  await box.stop();
});
