// A shop and its head office, beside CouchDB's replication; and a head office with many shops that change nothing.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "../e2e/support/box.js";
import { startOffice, tokenOf, upTo } from "../e2e/support/chain.js";
import { defer, freePort, inParallel, launch, range, root, scratchFolder, until } from "../e2e/support/process.js";
import { bearer } from "../e2e/support/tokens.js";
import { cpuSeconds, percentile, sale, secondsSince, withPeakMemory } from "./tools.js";

const idsOf = (part) => range(1000).map((n) => `${part * 1000 + n}`.padStart(10, "0"));

/** The stored records of a shop go up to an empty head office. Neither has a search index, as CouchDB has none. */
async function up(t) {
  const count = 1_000_000;
  const [shop, office] = await Promise.all([startBox(t), startOffice(t)]);
  for (const box of [shop, office]) await box.delete("/v1/destinations/search");
  await inParallel(range(count / 1000), 2, (part) => {
    const ops = idsOf(part).map((id) => ({ op: "put", collection: "orders", id, data: sale }));
    return shop.post("/v1/transactions", { ops });
  });
  await shop.restart();

  const began = performance.now();
  const send = async () => {
    await shop.put("/v1/destinations/up", upTo(office, "shop1"));
    await until("the copies", async () => (await shop.lane("up")).delivered >= count, 900);
  };
  const [[, shopPeak], officePeak] = await withPeakMemory(office, () => withPeakMemory(shop, send));
  const seconds = secondsSince(began);
  assert.equal((await office.get("/v1/collections/orders")).records, count);

  const delays = [];
  for (const n of range(100)) {
    const written = performance.now();
    await shop.put(`/v1/records/orders/late-${n}`, sale);
    await until(
      "the change",
      async () => (await office.request("GET", `/v1/records/orders/shop1~late-${n}`)).status === 200,
    );
    delays.push(performance.now() - written);
  }
  return {
    "records/s": count / seconds,
    "shop peak MiB": shopPeak,
    "office peak MiB": officePeak,
    "one change p99 ms": percentile(delays, 0.99),
  };
}

/** A single node that joins no cluster, and so opens no port but its own. */
async function startCouch(t) {
  const [folder, port] = [scratchFolder(t), await freePort()];
  const home = path.join(root, ".deps/couchdb/lib/couchdb");
  const [settings, flags] = [path.join(folder, "local.ini"), path.join(folder, "vm.args")];
  fs.writeFileSync(flags, fs.readFileSync(path.join(home, "etc/vm.args"), "utf8").replace(/^-name .*$/m, ""));
  const lines = [
    ...["[couchdb]", "single_node = true", `database_dir = ${folder}`, `view_index_dir = ${folder}`],
    ...[
      "[chttpd]",
      "bind_address = 127.0.0.1",
      `port = ${port}`,
      "[admins]",
      "admin = bench",
      "[log]",
      "level = error",
    ],
  ];
  fs.writeFileSync(settings, `${lines.join("\n")}\n`);
  const env = { ...process.env, COUCHDB_ARGS_FILE: flags, COUCHDB_INI_FILES: `${home}/etc/default.ini ${settings}` };
  const program = launch(t, path.join(home, "bin/couchdb"), [], { env });
  const headers = { authorization: `Basic ${btoa("admin:bench")}`, "content-type": "application/json" };
  const call = async (method, target, body) => {
    const reply = await fetch(`http://127.0.0.1:${port}${target}`, { method, headers, body: JSON.stringify(body) });
    assert.ok(reply.ok, `${method} ${target}: ${reply.status}`);
    return reply.json();
  };
  await until("CouchDB", () => call("PUT", "/orders").catch(() => false), 30);
  return { program, call, database: { url: `http://127.0.0.1:${port}/orders`, headers } };
}

/** The same records from one CouchDB to another, with its defaults. */
async function couchdb(t) {
  const count = 50_000;
  const [shop, office] = await Promise.all([startCouch(t), startCouch(t)]);
  await inParallel(range(count / 1000), 2, (part) =>
    shop.call("POST", "/orders/_bulk_docs", { docs: idsOf(part).map((_id) => ({ _id, ...sale })) }),
  );
  const began = performance.now();
  const send = () => shop.call("POST", "/_replicate", { source: shop.database, target: office.database });
  const [[, shopPeak], officePeak] = await withPeakMemory(office, () => withPeakMemory(shop, send));
  const seconds = secondsSince(began);
  assert.equal((await office.call("GET", "/orders")).doc_count, count);
  return { "records/s": count / seconds, "shop peak MiB": shopPeak, "office peak MiB": officePeak };
}

/** Each simulated shop asks for changes every 5 s and reports once a minute, on a connection of its own. */
async function idleFleet(t) {
  const [names, seconds] = [range(1000).map((n) => `shop${n}`), 30];
  const office = await startOffice(t, { shops: names });
  await office.put("/v1/records/prices/teapot", { price: 129.5 });
  const changes = "/v1/follow/changes?collections=prices";
  const { cursor } = await office.get(changes);
  const shops = names.map((name) => {
    const agent = new http.Agent({ keepAlive: true });
    defer(t, () => agent.destroy());
    const call = async (method, target, body) => {
      const reply = await office.request.call(
        { port: office.port, agent, headers: bearer(tokenOf(name)) },
        method,
        target,
        body,
      );
      assert.equal(reply.status, 200, reply.text);
      return reply.json;
    };
    const caller = { lineage: name, place: name, run: name };
    const report = {
      box: name,
      version: "0.3.0",
      state: "ok",
      summary: "Everything is getting through",
      backlog: 0,
      alerts: [],
    };
    return {
      report: () => call("POST", "/v1/peers", { protocol: 1, caller, report }),
      poll: () => call("GET", `${changes}&cursor=${cursor}`),
    };
  });
  await inParallel(shops, 8, (shop) => shop.report().then(shop.poll));

  const [began, cpuBefore] = [performance.now(), cpuSeconds(office)];
  const live = async (shop, n) => {
    for (const turn of range(seconds / 5)) {
      await sleep(began + 5000 * turn + 5 * n - performance.now());
      assert.ok((await shop.poll()).whole);
      if (turn === n % 12) await shop.report();
    }
  };
  const [, peak] = await withPeakMemory(office, () => Promise.all(shops.map(live)));
  const share = (cpuSeconds(office) - cpuBefore) / secondsSince(began);
  assert.equal((await office.list("/v1/peers")).filter(({ silent }) => !silent).length, names.length);
  return { "% of a core": 100 * share, "peak MiB": peak };
}

export const chainScenarios = { "chain-up": up, "chain-couchdb": couchdb, "chain-idle": idleFleet };
