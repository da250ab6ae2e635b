// Scenarios about queries, indexes and schemas.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { built } from "../e2e/support/collections.js";
import { inParallel, range } from "../e2e/support/process.js";
import { boxWith, flood, percentile, sale, secondsSince, trickle } from "./tools.js";

const schema = {
  type: "object",
  required: ["till", "amount", "items"],
  properties: {
    till: { type: "string", maxLength: 40 },
    state: { enum: ["open", "settled"] },
    amount: { type: "integer", minimum: 0 },
    items: { type: "array", items: { required: ["code", "count"], properties: { count: { type: "integer" } } } },
  },
};

function storeSales(box, from, to) {
  return inParallel(range((to - from) / 1000), 2, (part) => {
    const ops = range(1000).map((n) => {
      const at = from + part * 1000 + n;
      const data = { ...sale, till: `till-${at % 3}`, amount: (at * 7919) % 100_003 };
      return { op: "put", collection: "sales", id: `${at}`.padStart(10, "0"), data };
    });
    return box.post("/v1/transactions", { ops });
  });
}

async function medianMillis(box, target, times) {
  const took = [];
  for (const _ of range(times)) {
    const began = performance.now();
    const { status, text } = await box.request("GET", target);
    took.push(performance.now() - began);
    assert.equal(status, 200, text);
  }
  return percentile(took, 0.5);
}

async function queries(t) {
  const box = await boxWith(t, {});
  const page = "/v1/records/sales?where.amount[gte]=100&sort=-amount";
  const declare = (indexes) => box.put("/v1/collections/sales", { indexes });
  await storeSales(box, 0, 100_000);
  await declare([["amount"]]);
  await built(box, "sales");
  const small = await medianMillis(box, page, 500);
  await declare([]);
  await storeSales(box, 100_000, 1_000_000);
  const scan = await medianMillis(box, page, 3);
  const totals = await medianMillis(box, "/v1/aggregate/sales?group_by=till&sum=amount", 1);

  const began = performance.now();
  await declare([["amount"]]);
  const writes = await trickle(box, (n) => n < 500);
  await built(box, "sales", 900);
  const building = secondsSince(began);
  return {
    "page ms at 100,000": small,
    "page ms at 1,000,000": await medianMillis(box, page, 500),
    "scan ms": scan,
    "aggregate ms": totals,
    "build s": building,
    "write p99 ms while building": percentile(writes, 0.99),
  };
}

async function hourlyAverages(t) {
  const box = await boxWith(t, {});
  await inParallel(range(1000), 2, (part) => {
    const ops = range(1000).map((n) => {
      const count = part * 1000 + n;
      const at = new Date(Date.UTC(2026, 0, 1) + count * 30_000).toISOString();
      const data = { sensor: `s${count % 12}`, at, celsius: ((count * 7919) % 4001) / 100 };
      return { op: "put", collection: "readings", id: `${count}`, data };
    });
    return box.post("/v1/transactions", { ops });
  });
  const totals = (query) => medianMillis(box, `/v1/aggregate/readings?${query}`, 5);
  const plain = await totals("group_by=sensor&sum=celsius");
  const hourly = await totals("group_by=at:hour&avg=celsius&tz=Europe/Berlin");
  return { "grouped sum ms": plain, "hourly averages ms": hourly, "times as long": hourly / plain };
}

async function rules(t) {
  const rates = [];
  for (const settings of [{}, { indexes: [["amount"], ["till", "@created_at"]], schema }]) {
    const box = await boxWith(t, {});
    await box.put("/v1/collections/sales", settings);
    rates.push((await flood(t, box, { seconds: 10, connections: 64, varies: true })).records / 10);
    await box.stop();
    await sleep(1000);
  }
  return { "writes/s": rates[0], "writes/s with rules": rates[1], "% left": (100 * rates[1]) / rates[0] };
}

export const collectionScenarios = { queries, averages: hourlyAverages, rules };
