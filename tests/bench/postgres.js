// A backlog drains into PostgreSQL, and psql copies the same rows into the same table.
import assert from "node:assert/strict";
import path from "node:path";
import { startPostgres } from "../e2e/support/postgres.js";
import { scratchFolder } from "../e2e/support/process.js";
import { boxWith, cpuSeconds, drain, pileUp, secondsSince, withPeakMemory } from "./tools.js";

async function draining(t, count) {
  const server = await startPostgres(t, { syncs: true });
  const box = await boxWith(t, {});
  await box.put("/v1/destinations/out", server.destination());
  await box.drained("out");
  await pileUp(box, ["out"], count);
  await box.restart();
  const cpuBefore = cpuSeconds(box);
  const [seconds, peak] = await withPeakMemory(box, () => drain(box, ["out"]));
  const cpu = cpuSeconds(box) - cpuBefore;
  await box.stop();
  assert.equal(await server.sql("SELECT count(*) FROM sales"), `${count}`);

  const file = path.join(scratchFolder(t), "sales.tsv");
  await server.sql(`\\copy sales TO '${file}'\nTRUNCATE sales; CHECKPOINT`);
  const began = performance.now();
  await server.sql(`\\copy sales FROM '${file}'`);
  const copySeconds = secondsSince(began);
  return {
    "records/s": count / seconds,
    "\\copy rows/s": count / copySeconds,
    "share of \\copy": copySeconds / seconds,
    "CPU µs/record": (cpu * 1e6) / count,
    "peak MiB": peak,
  };
}

export const postgresScenarios = {
  "postgres-100k": (t) => draining(t, 100_000),
  "postgres-1m": (t) => draining(t, 1_000_000),
};
