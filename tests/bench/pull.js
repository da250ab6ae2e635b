// Four workers drain a backlog: of a pull destination, and of BullMQ on a Redis that syncs every write.
import assert from "node:assert/strict";
import path from "node:path";
import { defer, freePort, launch, range, root, scratchFolder, until } from "../e2e/support/process.js";
import { boxWith, drain, pileUp, sale, secondsSince } from "./tools.js";

/** Gives the seconds that `timed` gives while the workers run. */
async function withWorkers(t, words, timed) {
  const script = path.join(root, "tests/bench/pull-worker.js");
  const workers = range(4).map(() => launch(t, process.execPath, [script, ...words]));
  await until("the workers", () => workers.every(({ stdout, ended }) => stdout !== "" || ended));
  for (const { ended, stderr } of workers) assert.ok(!ended, stderr);
  const seconds = await timed();
  await Promise.all(workers.map((worker) => worker.stop("SIGKILL")));
  return seconds;
}

async function drainBox(t, count, inHand) {
  const box = await boxWith(t, { jobs: { kind: "pull", concurrency: 1000 } });
  await pileUp(box, ["jobs"], count);
  const seconds = await withWorkers(t, ["outboxd", box.port, inHand], () => drain(box, ["jobs"]));
  assert.equal((await box.lane("jobs")).delivered, count);
  await box.stop();
  return count / seconds;
}

async function startRedis(t) {
  const port = await freePort();
  const durable = ["--dir", scratchFolder(t), "--appendonly", "yes", "--appendfsync", "always", "--save", ""];
  // Debian's redis-server is this program under another name.
  const program = path.join(root, ".deps/redis-tools/usr/bin/redis-check-rdb");
  const redis = launch(t, program, ["--bind", "127.0.0.1", "--port", port, ...durable], { argv0: "redis-server" });
  await until("Redis", () => redis.stdout.includes("Ready to accept connections"));
  return port;
}

async function drainBullMQ(t, count, inHand) {
  const { Queue } = await import("bullmq");
  const port = await startRedis(t);
  const queue = new Queue("jobs", { connection: { host: "127.0.0.1", port } });
  defer(t, () => queue.close());
  await queue.pause();
  const jobs = range(1000).map(() => ({ name: "sale", data: sale, opts: { removeOnComplete: true } }));
  for (const _ of range(count / jobs.length)) await queue.addBulk(jobs);
  const seconds = await withWorkers(t, ["bullmq", port, inHand], async () => {
    const began = performance.now();
    await queue.resume();
    await until("every job", async () => (await queue.getJobCountByTypes("waiting", "active")) === 0, 900);
    return secondsSince(began);
  });
  assert.equal(await queue.getFailedCount(), 0);
  return count / seconds;
}

async function compare(t, count, inHand) {
  const [ours, theirs] = [await drainBox(t, count, inHand), await drainBullMQ(t, count, inHand)];
  return { "events/s": ours, "BullMQ jobs/s": theirs, ratio: ours / theirs };
}

export const pullScenarios = {
  "pull-1": (t) => compare(t, 10_000, 1),
  "pull-10": (t) => compare(t, 50_000, 10),
  "pull-100": (t) => compare(t, 50_000, 100),
};
