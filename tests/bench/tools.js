// What the scenarios are made of: load, receivers and gauges.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "../e2e/support/box.js";
import { defer, freePort, inParallel, launch, range, run, scratchFolder, until } from "../e2e/support/process.js";

/** 310 bytes as JSON. */
export const sale = {
  till: "north-3",
  cashier: "u_5521",
  state: "settled",
  currency: "GBP",
  amount: 8745,
  sold_at: "2026-05-02T16:41:07Z",
  items: [
    { code: "COF-2210", title: "Espresso beans one kilo", count: 3, each: 1915 },
    { code: "MUG-0031", title: "Stoneware mug, blue", count: 2, each: 1500 },
  ],
  remark: "gift wrap, no receipt",
};

export const percentile = (values, share) => [...values].sort((a, b) => a - b)[Math.floor(values.length * share)];
export const secondsSince = (began) => (performance.now() - began) / 1000;

/** A box with the given webhooks, by name, and without `search` unless asked. */
export async function boxWith(t, webhooks, { search = false } = {}) {
  const box = await startBox(t);
  if (!search) await box.delete("/v1/destinations/search");
  for (const [name, fields] of Object.entries(webhooks)) {
    await box.put(`/v1/destinations/${name}`, { kind: "webhook", concurrency: 64, ...fields });
  }
  return box;
}

/** nginx, answering at once. Gives its URL. */
export async function fastReceiver(t, status = 204) {
  const [folder, port] = [scratchFolder(t), await freePort()];
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${folder};`);
  const site = `server { listen 127.0.0.1:${port}; return ${status}; }`;
  const config = path.join(folder, "receiver.conf");
  fs.writeFileSync(
    config,
    `master_process off; daemon off; pid ${folder}/pid; events {}
     http { ${scratch.join("")} access_log off; keepalive_requests 1000000000; client_max_body_size 0; ${site} }`,
  );
  launch(t, "/usr/sbin/nginx", ["-e", "stderr", "-c", config]);
  const url = `http://127.0.0.1:${port}/`;
  await until("nginx", () => fetch(url).catch(() => false));
  return url;
}

async function serveOnLoopback(t, server) {
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  const sockets = new Set();
  server.on("connection", (socket) => sockets.add(socket.on("error", () => {})));
  defer(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `http://127.0.0.1:${server.address().port}/`;
}

/** Answers each request once `handle(body)` has ended. Gives its URL. */
export function receiver(t, handle) {
  const server = http.createServer((request, response) => {
    const chunks = [];
    request.on("data", (chunk) => chunks.push(chunk));
    request.on("end", async () => {
      await handle(Buffer.concat(chunks));
      response.writeHead(204).end();
    });
  });
  return serveOnLoopback(t, server);
}

/** Accepts, and never answers. Gives its URL. */
export const hangingReceiver = (t) => serveOnLoopback(t, net.createServer({ pauseOnConnect: true }));

/** New records under scattered ids from wrk, `perRequest` at a time. Gives how many, and the replies' p99 in ms. */
export async function flood(t, box, { seconds, connections, perRequest = 1, varies = false, heads }) {
  const script = new URL("flood.lua", import.meta.url).pathname;
  const flags = ["--threads=1", `--connections=${connections}`, `--duration=${seconds}s`, "--timeout=10s"];
  const { stdout } = await run(t, "wrk", [
    ...flags,
    `--script=${decodeURIComponent(script)}`,
    box.url,
    JSON.stringify(sale),
    perRequest,
    varies,
    ...(heads ? [heads] : []),
  ]);
  const [requests, failures, p99] = stdout.trim().split("\n").at(-1).split(" ").map(Number);
  assert.equal(failures, 0);
  return { records: requests * perRequest, p99: p99 / 1000 };
}

/** Stores `count` records while the named destinations are paused. */
export async function pileUp(box, names, count, data = sale) {
  for (const name of names) await box.post(`/v1/destinations/${name}/pause`);
  await inParallel(range(Math.ceil(count / 500)), 2, (part) => {
    const ops = range(Math.min(500, count - part * 500)).map((n) => ({
      op: "put",
      collection: "sales",
      id: `${part}-${n}`,
      data,
    }));
    return box.post("/v1/transactions", { ops });
  });
  await box.untilLane(names[0], (lane) => lane.pending === count);
}

/** Waits until nothing is owed to anyone. */
export function allDelivered(box) {
  const isIdle = ({ outbox, destinations }) =>
    outbox.unfanned === 0 && destinations.every((lane) => lane.pending === 0);
  return until("every delivery", async () => isIdle(await box.get("/v1/status")), 900);
}

/** Resumes the named destinations, and gives the seconds until all is delivered. */
export async function drain(box, names) {
  const began = performance.now();
  await Promise.all(names.map((name) => box.post(`/v1/destinations/${name}/resume`)));
  await allDelivered(box);
  return secondsSince(began);
}

/** Writes one record after another, 5 ms apart, while `more(n)`. Gives each reply's time in ms. */
export async function trickle(box, more, onSend = () => {}) {
  const times = [];
  for (let n = 0; more(n); n++) {
    const began = performance.now();
    onSend(n, began);
    await box.put(`/v1/records/trickle/${began}`, { n, ...sale });
    times.push(performance.now() - began);
    await sleep(5);
  }
  return times;
}

const procFile = (box, name) => fs.readFileSync(`/proc/${box.program.child.pid}/${name}`, "utf8");

export const memoryMiB = (box) => Number(procFile(box, "smaps_rollup").match(/^Pss: +(\d+)/m)[1]) / 1024;
export const bytesWritten = (box) => Number(procFile(box, "io").match(/^write_bytes: (\d+)/m)[1]);

export function cpuSeconds(box) {
  const fields = procFile(box, "stat").split(") ")[1].split(" ");
  return (Number(fields[11]) + Number(fields[12])) / 100;
}

/** Gives what `work` gives, and the box's highest memory meanwhile. */
export async function withPeakMemory(box, work) {
  let peak = memoryMiB(box);
  const sampler = setInterval(() => {
    peak = Math.max(peak, memoryMiB(box));
  }, 500);
  return [await work().finally(() => clearInterval(sampler)), peak];
}
