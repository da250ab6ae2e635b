// Loading 1,000,000 short CSV rows into a box with no destination, and deleting them.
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

/** Readings of 50 sensors, a minute apart. */
async function deleting(t) {
  const [box, file] = [await boxWith(t, {}), path.join(scratchFolder(t), "readings.csv")];
  const lines = range(rows).map((n) => {
    const at = new Date(Date.UTC(2026, 0, 1, 0, Math.floor(n / 50))).toISOString();
    return `${at}-${n % 50},s${n % 50},${at},${(n % 400) / 10}\n`;
  });
  fs.writeFileSync(file, `id,sensor,at,celsius\n${lines.join("")}`);
  const measure = (...words) =>
    withPeakMemory(box, () => rowsPerSecond(() => outboxd(t, [...words, "--url", box.url])));
  const [imported, importPeak] = await measure("import", "readings", file, "--types", "celsius:number");
  const [deleted, deletePeak] = await measure("records", "delete", "readings", "--all");
  assert.deepEqual(await box.list("/v1/collections"), []);
  return {
    "imported rows/s": imported,
    "deleted rows/s": deleted,
    "% of the import's rate": (100 * deleted) / imported,
    "import peak MiB": importPeak,
    "delete peak MiB": deletePeak,
  };
}

export const importScenarios = { "import-1m": besideWrites, "import-1m-idle": againstSqlite, "delete-1m": deleting };
