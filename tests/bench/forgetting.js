// Scenarios about expiry and erasure. BENCH_SCALE=0.02 runs them small.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "../e2e/support/box.js";
import { filesHolding, wiped } from "../e2e/support/erasure.js";
import { inParallel, range } from "../e2e/support/process.js";
import * as tools from "./tools.js";

const scale = Number(process.env.BENCH_SCALE ?? 1);
const mib = 2 ** 20;

async function folderMiB(box) {
  const { disk } = await box.get("/v1/status");
  return (disk.database_bytes + disk.queue_bytes + disk.search_bytes) / mib;
}

/** Writes into a collection that expires. The last third should peak no higher than the second. */
async function expiry(t, { search, perSecond }) {
  const config = '[retention]\nevents_age = "5s"\n[collections.readings]\nexpire_after = "5s"';
  const box = await startBox(t, { config });
  if (!search) await box.delete("/v1/destinations/search");
  const third = Math.max(2, 15 * scale) * 1000;
  const peaks = [0, 0, 0];
  const began = performance.now();
  const part = () => Math.floor((performance.now() - began) / third);
  let [written, oldest] = [0, 0];
  const writing = inParallel(range(8), 8, async () => {
    while (part() < 3) {
      const ops = range(100).map(() => ({
        op: "put",
        collection: "readings",
        id: `${written++}`.padStart(10, "0"),
        data: tools.sale,
      }));
      await box.post("/v1/transactions", { ops });
      await sleep(began + (1000 * written) / perSecond - performance.now());
    }
  });
  for (let now = 0; now < 3; now = part()) {
    peaks[now] = Math.max(peaks[now], await folderMiB(box));
    const [first] = (await box.get("/v1/records/readings?limit=1")).items;
    if (first) oldest = Math.max(oldest, Date.now() - Date.parse(first.updated_at));
    await sleep(500);
  }
  await writing;
  return {
    "writes/s": written / tools.secondsSince(began),
    "peak MiB in the second third": peaks[1],
    "peak MiB in the last third": peaks[2],
    "latest expiry s": Math.max(0, oldest / 1000 - 5),
  };
}

/** Erases one of the records of a 1 GiB database, which has the built-in index beside it, while writes go on. */
async function erasure(t) {
  const box = await tools.boxWith(t, { hook: { url: await tools.fastReceiver(t), batch_size: 100 } }, { search: true });
  const mark = "zqxwvjk";
  for (let part = 0; (await box.get("/v1/status")).disk.database_bytes < 1024 * mib * scale; part++) {
    const ops = range(999).map((n) => ({ op: "put", collection: "sales", id: `${part}-${n}`, data: tools.sale }));
    ops.push({ op: "put", collection: "customers", id: "7", data: { name: `name${part}${mark}` } });
    await box.post("/v1/transactions", { ops });
  }
  await tools.allDelivered(box);
  const { disk } = await box.get("/v1/status");

  let isDone = false;
  const writing = tools.trickle(box, () => !isDone);
  const [began, bytesBefore] = [performance.now(), tools.bytesWritten(box)];
  await box.delete("/v1/records/customers/7?erase=true");
  const replied = tools.secondsSince(began);
  await wiped(box, 900);
  const ended = tools.secondsSince(began);
  isDone = true;
  const writes = await writing;
  assert.deepEqual(filesHolding(box.dataDir, mark), []);
  return {
    "database MiB": disk.database_bytes / mib,
    "search MiB": disk.search_bytes / mib,
    "reply s": replied,
    "wiped s": ended,
    "MiB written": (tools.bytesWritten(box) - bytesBefore) / mib,
    "write p99 ms": tools.percentile(writes, 0.99),
    "slowest write ms": Math.max(...writes),
  };
}

export const forgettingScenarios = {
  expiry: (t) => expiry(t, { search: false, perSecond: Number.POSITIVE_INFINITY }),
  "expiry-with-search": (t) => expiry(t, { search: true, perSecond: 5000 }),
  erasure,
};
