// What a steady trickle of small writes costs the disk.
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../e2e/support/process.js";
import * as tools from "./tools.js";

/** Readings of 44 bytes at 50 a second, each a new record, with the built-in index and a webhook. */
async function loneWrites(t, hanging) {
  // Long enough for the log to be folded into the database once.
  const count = 3000;
  const stuck = { url: await tools.hangingReceiver(t), concurrency: 16 };
  const others = Object.fromEntries(range(hanging).map((n) => [`stuck${n}`, stuck]));
  const box = await tools.boxWith(t, { hook: { url: await tools.fastReceiver(t) }, ...others }, { search: true });
  const [bytesBefore, began] = [tools.bytesWritten(box), performance.now()];
  for (const n of range(count)) {
    await sleep(began + 20 * n - performance.now());
    await box.post("/v1/records/readings", { sensor: `boiler-${n % 8}`, celsius: 20.25 + (n % 40), ok: 1 });
  }
  for (const name of ["hook", "search"]) await box.untilLane(name, (lane) => lane.pending === 0);
  return { "disk KiB/write": (tools.bytesWritten(box) - bytesBefore) / 1024 / count };
}

export const wearScenarios = {
  "lone-writes": (t) => loneWrites(t, 0),
  "lone-writes-beside-200-hanging": (t) => loneWrites(t, 200),
};
