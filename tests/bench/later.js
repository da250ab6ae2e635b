// What waiting costs, and how late a due event is. BENCH_SCALE=0.01 runs them small.
import assert from "node:assert/strict";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { inParallel, range, until } from "../e2e/support/process.js";
import * as tools from "./tools.js";

const scale = Number(process.env.BENCH_SCALE ?? 1);
const waiting = 1000 * Math.ceil(1000 * scale);
/** Longer than the minute after which a box with a backlog saves its clock. */
const idleSeconds = Math.max(5, 70 * scale);

const inThousands = (box, from, to, opOf) =>
  inParallel(range((to - from) / 1000), 2, (part) =>
    box.post("/v1/transactions", { ops: range(1000).map((n) => opOf(from + 1000 * part + n)) }),
  );

async function settledMemory(box) {
  await tools.allDelivered(box);
  await sleep(12_000 * Math.max(scale, 0.4));
  // Not the proportional size, which moves as other programs come to share the same libraries.
  return Number(fs.readFileSync(`/proc/${box.program.child.pid}/status`, "utf8").match(/^VmRSS:\s+(\d+)/m)[1]) / 1024;
}

/** Makes `waiting` things wait. The first thousand warm the box up, so that its code and threads count as before. */
async function costOfWaiting(box, opOf) {
  await inThousands(box, 0, 1000, opOf);
  const before = await settledMemory(box);
  await inThousands(box, 1000, waiting, opOf);
  const after = await settledMemory(box);
  const [bytes, cpu] = [tools.bytesWritten(box), tools.cpuSeconds(box)];
  await sleep(1000 * idleSeconds);
  const idle = {
    "idle bytes written": tools.bytesWritten(box) - bytes,
    "idle % of a core": (100 * (tools.cpuSeconds(box) - cpu)) / idleSeconds,
  };
  await box.restart();
  return { "added MiB": after - before, "added MiB after a restart": (await settledMemory(box)) - before, ...idle };
}

async function scheduled(t) {
  const lateness = [];
  const url = await tools.receiver(t, (body) => lateness.push(Date.now() - JSON.parse(body).data.due));
  const box = await tools.boxWith(t, { hook: { url } });
  const cost = await costOfWaiting(box, (n) => ({
    op: "emit",
    type: "order.overdue",
    subject: `orders/${n}`,
    data: { order: n },
    delay: `${86_400 + ((n * 7919) % 2_000_000)}s`,
  }));

  const [count, first] = [1000, Date.now() + 2000];
  await inThousands(box, 0, count, (n) => {
    const due = first + 10 * n;
    return { op: "emit", type: "timer.rang", data: { due }, deliver_at: new Date(due).toISOString() };
  });
  await until("every arrival", () => lateness.length === count, 60);
  assert.ok(Math.min(...lateness) >= 0);
  return { ...cost, "late p50 ms": tools.percentile(lateness, 0.5), "late p99 ms": tools.percentile(lateness, 0.99) };
}

async function delayed(t) {
  const box = await tools.boxWith(t, { hook: { url: await tools.fastReceiver(t), delay: "2d" } });
  const cost = await costOfWaiting(box, (n) => ({
    op: "put",
    collection: "orders",
    id: `${n}`,
    data: { paid: false },
  }));
  assert.equal((await box.lane("hook")).delayed, waiting);
  return cost;
}

export const laterScenarios = { scheduled, delayed };
