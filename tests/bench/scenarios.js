// Each scenario sets up its own box, and gives its figures by name.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { range, until } from "../e2e/support/process.js";
import { collectionScenarios } from "./collections.js";
import * as crowds from "./crowds.js";
import * as tools from "./tools.js";

const { allDelivered, boxWith, drain, fastReceiver, percentile, pileUp, receiver, secondsSince, trickle } = tools;

async function throughput(t, { search, connections = 64, perRequest = 1 }) {
  const box = await boxWith(t, { hook: { url: await fastReceiver(t), batch_size: perRequest } }, { search });
  const [began, bytesBefore, cpuBefore] = [performance.now(), tools.bytesWritten(box), tools.cpuSeconds(box)];
  const [{ records, p99 }, peak] = await tools.withPeakMemory(box, async () => {
    const load = await tools.flood(t, box, { seconds: 10, connections, perRequest });
    await allDelivered(box);
    return load;
  });
  const seconds = secondsSince(began);
  assert.ok((await box.lane("hook")).delivered >= records);
  return {
    "events/s": records / seconds,
    "write p99 ms": p99,
    "peak MiB": peak,
    "CPU µs/event": ((tools.cpuSeconds(box) - cpuBefore) * 1e6) / records,
    "disk KiB/event": (tools.bytesWritten(box) - bytesBefore) / 1024 / records,
  };
}

async function arrival(t, hanging) {
  const [count, sentAt, delays] = [1000, [], []];
  const url = await receiver(t, (body) => delays.push(performance.now() - sentAt[JSON.parse(body).data.n]));
  const stuck = { url: await tools.hangingReceiver(t), concurrency: 16 };
  const box = await boxWith(t, {
    hook: { url },
    ...Object.fromEntries(range(hanging).map((n) => [`stuck${n}`, stuck])),
  });
  const bytesBefore = tools.bytesWritten(box);
  await trickle(
    box,
    (n) => n < count,
    (_n, time) => sentAt.push(time),
  );
  await until("every arrival", () => delays.length === count);
  const warm = delays.slice(200);
  return {
    "p50 ms": percentile(warm, 0.5),
    "p99 ms": percentile(warm, 0.99),
    "disk KiB/event": (tools.bytesWritten(box) - bytesBefore) / 1024 / count,
  };
}

async function slow(t, millis, destinations) {
  const names = range(destinations).map((n) => `hook${n}`);
  const url = await receiver(t, () => sleep(millis));
  const box = await boxWith(t, Object.fromEntries(names.map((name) => [name, { url }])));
  const ideal = 64_000 / millis;
  await pileUp(box, names, ideal * 5);
  const rate = (ideal * 5) / (await drain(box, names));
  return { "events/s": rate, "% of 64 / latency": (100 * rate) / ideal };
}

async function backlog(t, count) {
  const box = await boxWith(t, { hook: { url: await fastReceiver(t) } });
  const reading = { sensor: "boiler-1", celsius: 20.25, ok: 1 };
  const [, fillPeak] = await tools.withPeakMemory(box, () => pileUp(box, ["hook"], count, reading));
  await box.stop();
  const began = performance.now();
  await box.start();
  await box.get("/readyz");
  const ready = secondsSince(began);
  const statusTimes = [];
  for (const _ of range(300)) {
    const asked = performance.now();
    await box.get("/v1/status");
    statusTimes.push(performance.now() - asked);
  }
  const [seconds, drainPeak] = await tools.withPeakMemory(box, () => drain(box, ["hook"]));
  return {
    "drain events/s": count / seconds,
    "fill peak MiB": fillPeak,
    "drain peak MiB": drainPeak,
    "ready s": ready,
    "status p50 ms": percentile(statusTimes, 0.5),
  };
}

async function largeToSlow(t) {
  const names = range(256).map((n) => `hook${n}`);
  const url = await receiver(t, () => sleep(1500));
  const box = await boxWith(t, Object.fromEntries(names.map((name) => [name, { url }])));
  const [, peak] = await tools.withPeakMemory(box, async () => {
    for (const id of range(20)) await box.put(`/v1/records/scans/${id}`, { image: "x".repeat(1_040_000) });
    await until("each destination's turn", async () =>
      (await box.get("/v1/status")).destinations.every(({ delivered }) => delivered > 0),
    );
  });
  return { "peak MiB": peak };
}

/** The first page for a word that every record holds, at two sizes of one index. */
async function searching(t) {
  const box = await boxWith(t, {}, { search: true });
  const figures = {};
  let stored = 0;
  for (const [name, size] of Object.entries({ "100k": 100_000, "1m": 1_000_000 })) {
    const rows = range(size - stored).map((n) => `${1e7 + stored + n},Wooden crate ${n % 90}\n`);
    await box.post("/v1/import/stock", `id,title\n${rows.join("")}`, { "Content-Type": "text/csv" });
    await tools.allDelivered(box);
    stored = size;
    for (const words of ["crate", "cra"]) {
      const times = [];
      for (const _ of range(21)) {
        const asked = performance.now();
        assert.equal((await box.get(`/v1/search?q=${words}`)).items.length, 100);
        times.push(performance.now() - asked);
      }
      figures[`"${words}" at ${name} ms`] = percentile(times, 0.5);
    }
  }
  return figures;
}

async function idle(t) {
  const box = await boxWith(t, { hook: { url: await fastReceiver(t) } }, { search: true });
  await trickle(box, (n) => n < 20);
  await box.drained("search");
  await sleep(2000);
  const [cpuBefore, bytesBefore] = [tools.cpuSeconds(box), tools.bytesWritten(box)];
  await sleep(5000);
  return {
    MiB: tools.memoryMiB(box),
    "% of a core": (100 * (tools.cpuSeconds(box) - cpuBefore)) / 5,
    "disk bytes": tools.bytesWritten(box) - bytesBefore,
  };
}

export const scenarios = {
  ...collectionScenarios,
  writes: (t) => throughput(t, {}),
  "writes-with-search": (t) => throughput(t, { search: true }),
  transactions: (t) => throughput(t, { connections: 16, perRequest: 100 }),
  arrival: (t) => arrival(t, 0),
  "arrival-beside-200-hanging": (t) => arrival(t, 200),
  idle,
  "receiver-20ms": (t) => slow(t, 20, 1),
  "receiver-100ms": (t) => slow(t, 100, 1),
  "three-receivers-100ms": (t) => slow(t, 100, 3),
  "large-events-to-256-slow": largeToSlow,
  "backlog-1m": (t) => backlog(t, 1_000_000),
  "backlog-10m": (t) => backlog(t, 10_000_000),
  "search-1m": searching,
  "200-lists": (t) => crowds.readers(t, 200, "/v1/records/notes"),
  "500-lists": (t) => crowds.readers(t, 500, "/v1/records/notes"),
  "500-exports": (t) => crowds.readers(t, 500, "/v1/export/notes"),
  "100-large-writes": (t) => crowds.writers(t, 100),
  "refused-transaction": crowds.amplifier,
};
