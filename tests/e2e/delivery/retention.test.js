import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { fingerprint, MiB } from "../support/disk.js";
import { defer, range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const typesInFeed = async (box) =>
  (await box.list("/v1/events")).map((event) => event.type).filter((type) => !type.startsWith("outboxd."));
const diskOf = async (box) => (await box.get("/v1/status")).disk;

// Retention looks once a second, so these wait side by side.
test("retention", { concurrency: true }, async (t) => {
  const cases = [];
  const each = (name, body) => cases.push(t.test(name, body));

  each("by age: settled events go, while pending and dead ones stay until they are settled", async (t) => {
    const box = await startBox(t, { config: '[retention]\nevents_age = "100ms"' });
    const erp = await startReceiver(t, ({ json }) => (json.type === "dead" ? 422 : 204));
    await box.put("/v1/destinations/erp", erp.destination({ events: ["dead", "orders.*"] }));
    await box.put("/v1/destinations/later", erp.destination({ events: ["pending"] }));
    await box.post("/v1/destinations/later/pause");
    for (const type of ["dead", "pending"]) await box.post("/v1/events", { type, data: {} });
    const { seq, event_id } = await box.put("/v1/records/orders/1", { total: 5 });
    await until("pruning", async () => (await box.request("GET", `/v1/events/${event_id}`)).status === 404);
    assert.deepEqual(await typesInFeed(box), ["dead", "pending"]);
    assert.deepEqual(await box.get("/v1/records/orders/1"), { total: 5 });

    for (const target of [`/v1/events?after=${seq - 1}`, `/v1/events/stream?after=${seq - 1}`]) {
      const { status, json } = await box.request("GET", target);
      assert.deepEqual([status, json.code], [410, "events_pruned"]);
    }
    await box.get(`/v1/events?after=${(await box.get("/v1/status")).outbox.last_seq}`);

    erp.answer = () => 204;
    await box.post("/v1/dead-letters/redrive");
    await box.post("/v1/destinations/later/resume");
    await until("an empty outbox", async () => (await diskOf(box)).events_bytes === 0);
    assert.deepEqual(
      erp
        .events()
        .map((event) => event.type)
        .sort(),
      ["dead", "orders.created", "pending"],
    );
    await box.restart();
    assert.ok((await box.put("/v1/records/orders/2", {})).seq > seq);
  });

  each("by size: the oldest go first, and their space is given back", async (t) => {
    const box = await startBox(t, { config: '[retention]\nevents_size = "2MiB"' });
    const scan = { op: "emit", type: "scan.made", data: { image: "x".repeat(100_000) } };
    const seqs = [];
    for (const _ of range(4)) {
      seqs.push(...(await box.post("/v1/transactions", { ops: Array(50).fill(scan) })).results.map(({ seq }) => seq));
    }
    await until("the database to shrink", async () => (await diskOf(box)).database_bytes < 4 * MiB);
    assert.deepEqual(
      (await box.list("/v1/events")).map(({ seq }) => seq),
      seqs.slice(-20),
    );
    assert.equal((await outboxd(t, ["check", "--data-dir", box.dataDir])).stderr, "");
  });

  each("an idempotency key is forgotten after its age", async (t) => {
    const box = await startBox(t, { config: '[retention]\nidempotency_age = "200ms"' });
    const emit = () => box.post("/v1/events", { type: "ping", data: {} }, { "Idempotency-Key": "once" });
    const first = await emit();
    await until("a second event", async () => (await emit()).seq > first.seq);
  });

  each("an idle box writes nothing to its disk, however much it is read", async (t) => {
    const box = await startBox(t);
    const erp = await startReceiver(t);
    await box.put("/v1/destinations/erp", erp.destination());
    await box.put("/v1/records/orders/1?wait=30s", { item: "teapot" }, { "Idempotency-Key": "once" });
    await box.drained("erp");
    const uptime = async () => {
      for (const target of ["/metrics", "/readyz", "/v1/events", "/v1/search?q=teapot", "/v1/dead-letters"])
        await box.get(target);
      return (await box.get("/v1/status")).uptime_seconds;
    };
    // Every duty runs once a second. One that kept writing would never leave three seconds unchanged.
    await until(
      "three seconds without a write",
      async () => {
        const start = await uptime();
        const before = JSON.stringify(fingerprint(box.dataDir));
        const same = () => JSON.stringify(fingerprint(box.dataDir)) === before;
        await until("a write or the time", async () => (await uptime()) > start + 3 || !same());
        return same();
      },
      30,
    );
  });

  await Promise.all(cases);
});

test("growth: history and the log level off while clients stall in large reads", async (t) => {
  const box = await startBox(t, { config: '[retention]\nevents_size = "4MiB"' });
  await box.delete("/v1/destinations/search");
  const update = (round) => {
    const data = { text: `${round % 10}`.repeat(40_000) };
    return box.post("/v1/transactions", {
      ops: range(100).map((id) => ({ op: "put", collection: "notes", id: `${id}`, data })),
    });
  };
  await update(0);
  for (const target of ["/v1/records/notes", "/v1/export/notes", "/v1/events/stream", "/v1/backup"]) {
    const stalled = net.connect({ port: box.port, host: "127.0.0.1" }).on("error", () => {});
    defer(t, () => stalled.destroy());
    stalled.write(`GET ${target} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n`);
    await once(stalled, "readable");
  }

  // 20 rounds send 160 MB through the log.
  for (const round of range(20)) {
    await update(round + 1);
    assert.ok(fs.statSync(path.join(box.dataDir, "outboxd.db-wal")).size < 80 * MiB);
  }
  await until("history to be within its budget", async () => (await diskOf(box)).events_bytes <= 4 * MiB);
  await until("the space to come back", async () => (await diskOf(box)).database_bytes < 32 * MiB);
});
