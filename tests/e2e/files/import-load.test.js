// Imports and exports that are large, slow, interrupted or short of room.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import test from "node:test";
import { startBox } from "../support/box.js";
import { MiB, smallDisk } from "../support/disk.js";
import { ndjsonRows, sendImport } from "../support/imports.js";
import { defer, range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const lastSeq = async (box) => (await box.get("/v1/status")).outbox.last_seq;

function scratchFilesOf(box) {
  const folder = `/proc/${box.program.child.pid}/fd`;
  const targets = fs.readdirSync(folder).map((name) => {
    try {
      return fs.readlinkSync(`${folder}/${name}`);
    } catch {
      return "closed meanwhile";
    }
  });
  return targets.filter((target) => target.includes("/import-"));
}

/** An import whose body is still being sent. */
function openImport(t, box) {
  const headers = { "Content-Type": "application/x-ndjson" };
  const request = http.request(`${box.url}/v1/import/things`, { method: "POST", headers, agent: false });
  request.on("error", () => {}).write(ndjsonRows(10));
  defer(t, () => request.destroy());
  return request;
}

for (const signal of ["SIGTERM", "SIGKILL"]) {
  test(`an import that ${signal} interrupts is finished by running it again, with one event a row`, async (t) => {
    const total = 40_000;
    const file = ndjsonRows(total);
    // Nothing holds an import still, so one that ends before the signal is begun again on another box.
    const { box, first, stored } = await until("an interrupted import", async () => {
      const box = await startBox(t);
      await box.delete("/v1/destinations/search");
      const first = sendImport(box, "ndjson", "things", file).catch((error) => error);
      await until("the first rows", () => lastSeq(box));
      await box.restart(signal);
      const stored = (await box.get("/v1/collections")).items[0].records;
      return stored < total && { box, first, stored };
    });
    if (signal === "SIGTERM") {
      const { status, json } = await first;
      assert.deepEqual([status, json.code], [503, "import_interrupted"]);
      assert.match(json.detail, new RegExp(`stopped after ${stored} of ${total} rows`));
    }
    assert.deepEqual(
      fs.readdirSync(box.dataDir).filter((name) => name.startsWith("import")),
      [],
    );

    const { json } = await sendImport(box, "ndjson", "things", file);
    assert.deepEqual([json.written, json.unchanged], [total - stored, stored]);
    const ids = (await box.list("/v1/events?type=things.*")).map((event) => event.record_id);
    assert.deepEqual(
      ids,
      range(total).map((n) => `r${n}`),
    );
  });
}

test("an upload that breaks off or meets a shutdown writes nothing, and at most eight run at once", async (t) => {
  const box = await startBox(t);
  const uploads = range(8).map(() => openImport(t, box));
  await until("eight imports", () => scratchFilesOf(box).length === 8);
  assert.equal((await sendImport(box, "ndjson", "things", "")).json.code, "overloaded");

  for (const upload of uploads.slice(1)) upload.destroy();
  await until("their scratch files to go", () => scratchFilesOf(box).length === 1);
  await until("a free place", async () => (await sendImport(box, "ndjson", "things", "")).status === 200);

  const answered = once(uploads[0], "response");
  await box.restart();
  assert.equal((await answered)[0].statusCode, 503);
  assert.deepEqual(await box.list("/v1/collections"), []);
});

test("checking finds an id repeated further apart than its memory reaches", async (t) => {
  const box = await startBox(t);
  const rows = 60_000;
  const lines = [...range(rows), 0].map((n) => `${"k".repeat(100)}${n}\n`);
  const { json } = await sendImport(box, "csv", "things", `id\n${lines.join("")}`);
  assert.match(json.detail, new RegExp(`line ${rows + 2}: The id .* is repeated from line 2`));
});

async function startOn(t, disk) {
  const config = '[disk]\nfloor = "8MiB"\nballast = "1MiB"\n';
  const box = await startBox(t, { dataDir: `${disk.folder}/data`, wrapper: disk.wrapper, config });
  await box.delete("/v1/destinations/search");
  return box;
}

test("an import that does not fit gets 507, writes nothing and leaves the disk to other writes", async (t) => {
  const box = await startOn(t, await smallDisk(t, 48 * MiB));
  const megabytes = (count) => ndjsonRows(count * 16, () => ({ pad: "x".repeat(MiB / 16) }));

  for (const [size, cause] of [
    [60, /checking it has used the room/],
    [20, /its records and events need about/],
  ]) {
    const reply = await sendImport(box, "ndjson", "things", megabytes(size));
    assert.deepEqual([reply.status, reply.json.code], [507, "disk_full"]);
    assert.match(reply.json.detail, cause);
    assert.deepEqual(await box.list("/v1/collections"), []);
  }
  await box.put("/v1/records/orders/1", {});
});

test("rows that are stored already need no room, so an import can be finished on a tight disk", async (t) => {
  const disk = await smallDisk(t, 48 * MiB);
  const box = await startOn(t, disk);
  // Owed events are not pruned, so the free space stays as it is measured.
  await box.put("/v1/destinations/erp", (await startReceiver(t)).destination());
  await box.post("/v1/destinations/erp/pause");
  assert.equal((await sendImport(box, "ndjson", "things", ndjsonRows(20_000))).json.written, 20_000);
  await box.untilLane("erp", (lane) => lane.pending === 20_000);
  await box.restart();
  const floor = (await box.get("/v1/status")).disk.free_bytes - 4 * MiB;
  await box.restart("SIGTERM", { config: `[disk]\nfloor = "${floor}B"\nballast = "1MiB"\n` });

  assert.equal((await sendImport(box, "ndjson", "other", ndjsonRows(20_100))).status, 507);
  assert.equal((await sendImport(box, "ndjson", "things", ndjsonRows(20_100))).json.written, 100);
});

test("exports whose clients stall hold no database connection", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await sendImport(
    box,
    "ndjson",
    "things",
    ndjsonRows(200, () => ({ pad: "x".repeat(100_000) })),
  );

  // There are six connections, and the export is far larger than a socket's buffers.
  const stalled = [];
  for (const _ of range(8)) {
    const [reply] = await once(http.get(`${box.url}/v1/export/things`, { agent: false }), "response");
    reply.on("error", () => {});
    defer(t, () => reply.destroy());
    await once(reply, "readable");
    stalled.push(reply);
  }
  await box.put("/v1/records/things/zz", { late: true });
  assert.deepEqual(await box.get("/v1/records/things/zz"), { late: true });

  const lines = Buffer.concat(await stalled[0].toArray())
    .toString()
    .trimEnd()
    .split("\n");
  assert.deepEqual([lines.length, JSON.parse(lines.at(-1)).id], [201, "zz"]);
});

test("saturation: bulk import surge", async (t) => {
  const box = await startBox(t);
  const receiver = await startReceiver(t);
  await box.put("/v1/destinations/erp", receiver.destination({ batch_size: 500 }));
  const [records, rounds] = [1500, 4];
  const alertsNow = async () => (await box.get("/v1/status")).alerts.map((alert) => alert.name);
  const alerts = async (type) =>
    (await box.list(`/v1/events?type=outboxd.alert.${type}`)).filter(({ data }) => data.destination === "erp");
  const indexWrites = async () => {
    const { text } = await box.request("GET", "/metrics");
    return Number(/^outboxd_deliveries_total\{destination="search",verdict="delivered"\} (\d+)$/m.exec(text)[1]);
  };

  for (const name of ["search", "erp"]) await box.post(`/v1/destinations/${name}/pause`);
  for (const round of range(rounds)) {
    const file = ndjsonRows(records, () => ({ word: `round${round}` }));
    assert.equal((await sendImport(box, "ndjson", "things", file)).json.written, records);
  }
  await until("the alert", async () => (await alerts("raised")).length > 0);
  assert.equal((await alerts("raised"))[0].data.name, "destination_backlog");
  // Only changes that are queued already can be merged.
  await box.untilLane("erp", (lane) => lane.pending === records * rounds);

  for (const name of ["search", "erp"]) await box.post(`/v1/destinations/${name}/resume`);
  await Promise.all([box.drained("search"), box.drained("erp")]);
  assert.equal(await indexWrites(), records);
  assert.equal(new Set(receiver.events().map((event) => event.id)).size, records * rounds);
  assert.deepEqual(await box.post("/v1/destinations/search/reconcile"), { missing: 0, stale: 0, extra: 0 });

  await until("the alert to clear", async () => (await alerts("cleared")).length > 0);
  await until("no backlog", async () => !(await alertsNow()).some((name) => name.endsWith("_backlog")));
  assert.equal((await box.get("/v1/status")).state, "normal");
});
