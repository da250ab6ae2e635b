// Many clients that each want much memory at once.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../e2e/support/process.js";
import { boxWith, secondsSince } from "./tools.js";

const large = JSON.stringify({ text: "x".repeat(1024 * 1024 - 100) });

/** The kernel's own mark, which misses no peak between two samples. */
const peakMiB = (box) =>
  Number(fs.readFileSync(`/proc/${box.program.child.pid}/status`, "utf8").match(/^VmHWM:\s+(\d+)/m)[1]) / 1024;

async function boxOfLargeRecords(t) {
  const box = await boxWith(t, {});
  for (const id of range(8)) await box.put(`/v1/records/notes/${id}`, large);
  return box;
}

/** Reads a reply and drops it, starting once `pause` has ended. */
const download = (box, target, pause) =>
  new Promise((resolve, reject) => {
    http
      .get(box.url + target, { agent: false }, async (reply) => {
        await pause;
        reply.on("error", reject).on("end", () => resolve(reply.statusCode));
        reply.resume();
      })
      .on("error", reject);
  });

/** No client reads for the first two seconds. */
export async function readers(t, clients, target) {
  const box = await boxOfLargeRecords(t);
  const [began, pause] = [performance.now(), sleep(2000)];
  const statuses = await Promise.all(range(clients).map(() => download(box, target, pause)));
  assert.deepEqual(new Set(statuses), new Set([200]));
  return { "peak MiB": peakMiB(box), seconds: secondsSince(began) };
}

export async function writers(t, clients) {
  const box = await boxWith(t, {}, { search: true });
  const [began, body] = [performance.now(), Buffer.from(large)];
  await Promise.all(range(clients).map((id) => box.put(`/v1/records/notes/${id}`, body)));
  const seconds = secondsSince(began);
  await box.drained("search");
  return { "peak MiB": peakMiB(box), seconds };
}

/** A transaction of 60 kB that would write 2 GiB. */
export async function amplifier(t) {
  const box = await boxOfLargeRecords(t);
  const ops = range(1000).map((n) => ({ op: "patch", collection: "notes", id: "1", data: { n } }));
  const began = performance.now();
  assert.equal((await box.request("POST", "/v1/transactions", { ops })).status, 413);
  return { "seconds to the refusal": secondsSince(began) };
}
