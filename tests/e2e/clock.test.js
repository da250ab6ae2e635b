// The real binary under a wall clock that jumps, by libfaketime.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { idsTaken, putOrders, quickly, startHook } from "./support/hook.js";
import { scratchFolder, until } from "./support/process.js";

test("a clock set back a day, then forward a year, stalls no retry and prunes nothing owed", async (t) => {
  const file = path.join(scratchFolder(t), "offset");
  const setClock = (days) => {
    fs.writeFileSync(`${file}.new`, `${days < 0 ? "" : "+"}${days}d`);
    fs.renameSync(`${file}.new`, file);
  };
  setClock(0);
  const env = {
    LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    // Setting a machine's clock leaves its steady clock alone.
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
  };
  const fields = { events: ["orders.*"], retry: quickly(1_000_000) };
  const { box, receiver } = await startHook(t, () => 500, fields, { env, config: '[retention]\nevents_age = "1ms"' });
  await putOrders(box, ["owed"]);

  const daysOff = ({ headers, at }) => Math.round((headers["webhook-timestamp"] - at / 1000) / 86_400);
  for (const days of [0, -1, 365]) {
    setClock(days);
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
