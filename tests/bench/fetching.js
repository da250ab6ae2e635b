// Sources that fetch: a broker's backlog, a shop's copy, and what idle shops cost head office.
import assert from "node:assert/strict";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import tls from "node:tls";
import { makeAuthority } from "../e2e/support/authority.js";
import { startBox } from "../e2e/support/box.js";
import { startMosquitto } from "../e2e/support/mosquitto.js";
import { defer, inParallel, range, until } from "../e2e/support/process.js";
import { following, subscribe, untilSource } from "../e2e/support/sources.js";
import { bearer, createToken } from "../e2e/support/tokens.js";
import { boxWith, cpuSeconds, flood, memoryMiB, sale, secondsSince, withPeakMemory } from "./tools.js";

async function mqttIn(t) {
  const [parts, each, seconds] = [4, 25_000, 4];
  const plain = await boxWith(t, {});
  const { records } = await flood(t, plain, { seconds, connections: 64 });
  await plain.stop();

  const [box, broker] = [await boxWith(t, {}), await startMosquitto(t, { reads: false })];
  await subscribe(box, broker.source());
  await box.post("/v1/sources/sensors/pause");
  for (const part of range(parts)) {
    await broker.publish(`sensors/${part}`, `${JSON.stringify(sale)}\n`.repeat(each), "-l");
  }
  const began = performance.now();
  await box.post("/v1/sources/sensors/resume");
  const [, peak] = await withPeakMemory(box, () => untilSource(box, "sensors", ({ stored }) => stored >= parts * each));
  return { "messages/s": (parts * each) / secondsSince(began), "plain writes/s": records / seconds, "peak MiB": peak };
}

async function follow(t) {
  const count = 1_000_000;
  const [hq, shop] = [await boxWith(t, {}), await boxWith(t, {})];
  const put = (n) => ({ op: "put", collection: "prices", id: `${n}`.padStart(7, "0"), data: sale });
  const fill = (parts, op) =>
    inParallel(range(parts), 2, (part) =>
      hq.post("/v1/transactions", { ops: range(1000).map((n) => op(part * 1000 + n)) }),
    );
  await fill(count / 1000, put);
  await hq.restart();

  const isDone = (goal) => async () => (await shop.get("/v1/sources/hq")).status.stored >= goal;
  async function timed(start, isOver) {
    const began = performance.now();
    await start();
    await until("the shop", isOver, 900);
    return secondsSince(began);
  }
  const copy = () => timed(() => shop.put("/v1/sources/hq", following(hq, { every: "1s" })), isDone(count));
  const [[copying, shopPeak], hqPeak] = await withPeakMemory(hq, () => withPeakMemory(shop, copy));
  await untilSource(shop, "hq", (status) => status.caught_up_at !== null);
  const delays = [];
  for (const n of range(3)) {
    delays.push(await timed(() => hq.put(`/v1/records/prices/new${n}`, sale), isDone(count + n + 1)));
  }

  await shop.post("/v1/sources/hq/pause");
  await fill(count / 10_000, (n) => ({ ...put(n), data: { ...sale, amount: n + 0.5 } }));
  const catchingUp = await timed(() => shop.post("/v1/sources/hq/resume"), isDone(count * 1.1 + 3));
  // Another filter has it compare everything.
  const comparing = await timed(
    () => shop.put("/v1/sources/hq", following(hq, { where: { currency: "GBP" } })),
    async () => (await shop.get("/v1/sources/hq")).status.caught_up_at,
  );
  return {
    "copied/s": count / copying,
    "shop MiB": shopPeak,
    "head office MiB": hqPeak,
    "slowest change s": Math.max(...delays),
    "changes/s": count / 10 / catchingUp,
    "compared/s": count / comparing,
  };
}

/** Each shop has a connection and a TLS session of its own, and asks as the source does. */
async function idleShops(t) {
  const [shops, every, rounds] = [1000, 5000, 2];
  const hq = await startBox(t);
  await hq.put("/v1/records/prices/1", sale);
  const headers = bearer(await createToken(t, hq.dataDir, "shops", "read"));
  const authority = await makeAuthority(t);
  const { key, cert } = await authority.issue("IP:127.0.0.1");
  const file = path.join(hq.folder, "both.pem");
  fs.writeFileSync(file, Buffer.concat([key, cert]));
  const config = `[tls]\ncertificate = "${file}"\nkey = "${file}"`;
  await hq.restart("SIGTERM", { config, args: ["--auth", "token"] });

  const secureContext = tls.createSecureContext({ ca: fs.readFileSync(authority.caFile) });
  const poll = (agent, cursor) =>
    new Promise((resolve, reject) => {
      const target = `/v1/follow/changes?collections=prices${cursor ? `&cursor=${cursor}` : ""}`;
      const read = async (reply) => resolve(JSON.parse(Buffer.concat(await reply.toArray())));
      https.get({ host: "127.0.0.1", port: hq.port, path: target, agent, headers }, read).on("error", reject);
    });
  const newAgent = () => {
    const agent = new https.Agent({ keepAlive: true, secureContext });
    defer(t, () => agent.destroy());
    return agent;
  };
  const { cursor } = await poll(newAgent());
  const polling = range(shops).map(async (n) => {
    const agent = newAgent();
    await sleep((n * every) / shops);
    for (const _ of range(rounds + 1)) {
      const pause = sleep(every);
      assert.equal((await poll(agent, cursor)).whole, true);
      await pause;
    }
  });
  await sleep(every);
  const before = cpuSeconds(hq);
  await sleep(rounds * every);
  const figures = { "% of a core": (100_000 * (cpuSeconds(hq) - before)) / (rounds * every), MiB: memoryMiB(hq) };
  await Promise.all(polling);
  return figures;
}

export const fetchingScenarios = {
  "mqtt-in": mqttIn,
  "chain-down": follow,
  "chain-idle-tls": idleShops,
};
