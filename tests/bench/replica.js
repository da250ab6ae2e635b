// What a replica on S3 costs, against MinIO. BENCH_SCALE=0.05 gives a short trial.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { outboxd, startBox } from "../e2e/support/box.js";
import { makeKey } from "../e2e/support/keys.js";
import { s3Replica, startMinio, startRelay } from "../e2e/support/minio.js";
import { range, scratchFolder, until } from "../e2e/support/process.js";
import * as tools from "./tools.js";

const scale = Number(process.env.BENCH_SCALE ?? 1);
const scaled = (number) => Math.ceil(number * scale);
const configFor = async (t, server) =>
  (await makeKey(t)).config + s3Replica(server.endpoint, "tills/till-3", { every: `${scaled(10)}s` });

const caughtUp = (box) =>
  until(
    "the replica",
    async () => {
      const { replica } = await box.get("/v1/status");
      return replica === null || (replica.state === "ok" && replica.lag_seconds === 0);
    },
    1800,
  );

async function boxWithHook(t, config) {
  const box = await startBox(t, { config });
  await box.delete("/v1/destinations/search");
  await box.put("/v1/destinations/hook", { kind: "webhook", concurrency: 64, url: await tools.fastReceiver(t) });
  await caughtUp(box);
  return box;
}

/** The same flood without a replica and with one. MinIO shares the machine's cores. */
async function load(t) {
  const seconds = scaled(30);
  const flood = async (config) => {
    const box = await boxWithHook(t, config);
    const [{ records }, peak] = await tools.withPeakMemory(box, () =>
      tools.flood(t, box, { seconds, connections: 64 }),
    );
    const lag = (await box.get("/v1/status")).replica?.lag_seconds;
    await box.stop("SIGKILL");
    return { rate: records / seconds, peak, lag };
  };
  const config = await configFor(t, await startMinio(t));
  const [without, beside] = [await flood(""), await flood(config)];
  return {
    "writes/s without": without.rate,
    "writes/s with": beside.rate,
    "% of the rate": (100 * beside.rate) / without.rate,
    "added peak MiB": beside.peak - without.peak,
    "lag s at the end": beside.lag,
  };
}

/** Readings at 50 a second, and then none. Every byte towards the server counts, requests' headers too. */
async function uploads(t) {
  const [count, quiet] = [scaled(3000), scaled(60_000)];
  const relay = await startRelay(t, await startMinio(t));
  const box = await boxWithHook(t, await configFor(t, relay));
  const [before, began] = [relay.bytesUp, performance.now()];
  for (const n of range(count)) {
    await sleep(began + 20 * n - performance.now());
    const [celsius, humidity] = [Math.round(Math.random() * 4000) / 100, Math.round(Math.random() * 100)];
    await box.post("/v1/records/readings", { sensor: `boiler-${n % 8}`, celsius, humidity });
  }
  await tools.allDelivered(box);
  // The last deliveries' progress is saved within a second.
  await sleep(2000);
  await caughtUp(box);
  const busy = relay.bytesUp;
  await sleep(quiet);
  return { "bytes/write": (busy - before) / count, "bytes while idle": relay.bytesUp - busy };
}

/** Records that are all still owed, from the replica and from a backup file. */
async function restore(t) {
  const count = scaled(1_000_000);
  const config = await configFor(t, await startMinio(t));
  const box = await boxWithHook(t, config);
  await tools.pileUp(box, ["hook"], count);
  await caughtUp(box);
  await box.stop();
  const folder = scratchFolder(t);
  const [backup, target] = [path.join(folder, "backup.db"), path.join(folder, "data")];
  assert.equal((await outboxd(t, ["backup", backup, "--data-dir", box.dataDir])).code, 0);
  const secondsFor = async (source) => {
    const flags = ["--data-dir", target, "--config", path.join(box.folder, "outboxd.toml")];
    const began = performance.now();
    const { stdout, stderr } = await outboxd(t, ["restore", source, ...flags]);
    const seconds = tools.secondsSince(began);
    assert.ok(stdout.replaceAll(",", "").startsWith(`Restored ${count} records`), stdout + stderr);
    fs.rmSync(target, { recursive: true });
    return seconds;
  };
  const [local, remote] = [await secondsFor(backup), await secondsFor("s3://shops/tills/till-3")];
  return { "s from a file": local, "s from the replica": remote, "times as long": remote / local };
}

export const replicaScenarios = { "replica-load": load, "replica-uploads": uploads, "replica-restore": restore };
