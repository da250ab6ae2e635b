// Loading 1,000,000 short CSV rows with scattered ids, into a box with no destination.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { outboxd } from "../e2e/support/box.js";
import { range, run, scratchFolder } from "../e2e/support/process.js";
import { boxWith, bytesWritten, percentile, secondsSince, trickle, withPeakMemory } from "./tools.js";

const rows = 1_000_000;

/** Differs for each `n` below 2^32, in no order. */
const scattered = (n) => (Math.imul(n, 0x9e3779b1) >>> 0).toString(16);

function stockFile(t) {
  const file = path.join(scratchFolder(t), "stock.csv");
  const lines = range(rows).map((n) => `sku-${scattered(n)},Article number ${n},${n % 90}\n`);
  fs.writeFileSync(file, `id,title,count\n${lines.join("")}`);
  return file;
}

async function rowsPerSecond(load) {
  const began = performance.now();
  const { code, stderr } = await load();
  assert.equal(code, 0, stderr);
  return rows / secondsSince(began);
}

const importInto = (t, box, file) => rowsPerSecond(() => outboxd(t, ["import", "stock", file, "--url", box.url]));

async function besideWrites(t) {
  const [box, file] = [await boxWith(t, {}), stockFile(t)];
  const idle = await trickle(box, (n) => n < 600);
  let isRunning = true;
  const importing = importInto(t, box, file).finally(() => {
    isRunning = false;
  });
  const [[busy, rate], peak] = await withPeakMemory(box, () => Promise.all([trickle(box, () => isRunning), importing]));
  return {
    "idle p99 ms": percentile(idle, 0.99),
    "busy p99 ms": percentile(busy, 0.99),
    "rows/s": rate,
    "peak MiB": peak,
  };
}

async function againstSqlite(t) {
  const [box, file] = [await boxWith(t, {}), stockFile(t)];
  const table = "CREATE TABLE stock (id TEXT PRIMARY KEY, title TEXT, count INTEGER)";
  const database = path.join(scratchFolder(t), "stock.db");
  const bare = await rowsPerSecond(() =>
    run(t, "sqlite3", [database, table, `.import --csv --skip 1 '${file}' stock`]),
  );
  const [rate, peak] = await withPeakMemory(box, () => importInto(t, box, file));
  return {
    "rows/s": rate,
    "sqlite3 rows/s": bare,
    "% of sqlite3": (100 * rate) / bare,
    "peak MiB": peak,
    "disk KiB/row": bytesWritten(box) / 1024 / rows,
  };
}

export const importScenarios = { "import-1m": besideWrites, "import-1m-idle": againstSqlite };
