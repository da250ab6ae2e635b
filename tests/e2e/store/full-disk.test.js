// A real file system of 136 MiB, with the default floor (64 MiB) and ballast (32 MiB).
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { Box, binary } from "../support/box.js";
import { MiB, smallDisk } from "../support/disk.js";
import { assertNothingLost, Load } from "../support/load.js";
import { freePort, range, run, scratchFolder, until } from "../support/process.js";
import { secret, startReceiver } from "../support/receiver.js";

async function boxOnSmallDisk(t) {
  const disk = await smallDisk(t, 136 * MiB);
  const box = new Box(t, await freePort(), { dataDir: path.join(disk.folder, "data"), wrapper: disk.wrapper });
  const command = (...args) =>
    run(t, disk.wrapper[0], [...disk.wrapper.slice(1), binary, ...args, "--data-dir", box.dataDir]);
  return { disk, box, command };
}

const readiness = async (box) => (await box.request("GET", "/readyz")).status;
const untilReady = (box) => until("writes to be taken again", async () => (await readiness(box)) === 200);
const hasBallast = (disk) => fs.existsSync(path.join(disk.fromOutside, "data/ballast"));

async function assertRefusesWrites(box) {
  const refused = await box.request("PUT", "/v1/records/orders/refused", {});
  assert.deepEqual([refused.status, refused.json.code], [507, "disk_full"]);
  assert.match(refused.json.detail, /disk is full/);
  assert.ok(refused.headers["retry-after"]);
  assert.equal((await box.request("GET", "/v1/records/orders/refused")).status, 404);
  assert.deepEqual(await box.list("/v1/events?subject=orders/refused"), []);
  const status = await box.get("/v1/status");
  assert.equal(status.state, "writes_refused");
  for (const name of ["writes_refused", "disk_low"]) assert.ok(status.alerts.some((alert) => alert.name === name));
  assert.deepEqual([await readiness(box), (await box.request("GET", "/healthz")).status], [503, 200]);
}

async function writeOrders(box, count) {
  const load = new Load(box);
  load.start();
  await load.untilMore(count);
  await load.stop();
  return load;
}

async function fillByWriting(box) {
  const event = JSON.stringify({ type: "scan.made", data: { image: "x".repeat(MiB / 4) } });
  for (let count = 0; ; count++) {
    const reply = await box.request("POST", "/v1/events", event);
    if (reply.status === 507) return count;
    assert.equal(reply.status, 201, reply.text);
  }
}

test("saturation: disk full", { concurrency: true }, async (t) => {
  const cases = [];
  const each = (name, body) => cases.push(t.test(name, body));

  each("filled from outside: reads, deliveries and alerts go on, and freeing it is enough", async (t) => {
    const { disk, box } = await boxOnSmallDisk(t);
    await box.start();
    const [erp, pager] = [await startReceiver(t), await startReceiver(t)];
    await box.put("/v1/destinations/erp", erp.destination());
    await box.put("/v1/destinations/pager", pager.destination({ events: ["outboxd.alert.*"] }));
    await box.post("/v1/destinations/erp/pause");
    const load = await writeOrders(box, 50);
    const paged = (type) => () => pager.events().some((e) => e.type === type && e.data.name === "writes_refused");

    disk.fill();
    await assertRefusesWrites(box);
    assert.deepEqual(await box.get("/v1/records/orders/o1"), { ref: "o1" });
    await until("the alert", paged("outboxd.alert.raised"));
    await until("the ballast to go", () => !hasBallast(disk));
    await box.post("/v1/destinations/erp/resume");
    await box.drained("erp");
    assert.equal(erp.events().length, load.acknowledged.size);

    disk.free();
    await untilReady(box);
    load.start();
    await load.untilMore(10);
    await load.stop();
    await until("the alert to clear", paged("outboxd.alert.cleared"));
    await box.drained("erp");
    await assertNothingLost(box, [...load.acknowledged.values()], erp.events());
    await box.stop();
  });

  for (const signal of ["SIGKILL", "SIGTERM"]) {
    each(`the ballast's space taken too, then ${signal} and a start while full`, async (t) => {
      const { disk, box, command } = await boxOnSmallDisk(t);
      const erp = await startReceiver(t, () => 503);
      const retry = 'retry = { base = "50ms", cap = "50ms", max_attempts = 1000000 }';
      await box.start({
        config: `[destinations.erp]\nkind = "webhook"\nurl = "${erp.url}"\nsecret = "${secret}"\n${retry}`,
      });
      const load = await writeOrders(box, 50);
      disk.fill();
      await until("the ballast to go", () => !hasBallast(disk));
      await until("deliveries to stop", () => disk.fill() ?? box.log.includes("Deliveries are stopped"));
      await assertRefusesWrites(box);

      await box.stop(signal);
      disk.fill();
      await box.start();
      await assertRefusesWrites(box);
      assert.deepEqual(await box.get("/v1/records/orders/o1"), { ref: "o1" });

      erp.answer = () => 204;
      disk.free();
      await untilReady(box);
      await box.drained("erp");
      await assertNothingLost(box, [...load.acknowledged.values()], erp.events());
      await until("the ballast to be laid again", () => hasBallast(disk));
      assert.equal((await command("check")).stderr, "");
      await box.stop();
    });
  }

  each("filled by writing, restarted, and freed by discarding a backlog", async (t) => {
    const { box, command } = await boxOnSmallDisk(t);
    await box.start();
    const erp = await startReceiver(t);
    await box.put("/v1/destinations/erp", erp.destination({ events: ["orders.*"] }));
    await box.put("/v1/destinations/archive", erp.destination({ events: ["scan.*"] }));
    await box.post("/v1/destinations/erp/pause");
    await box.post("/v1/destinations/archive/pause");
    const load = await writeOrders(box, 20);
    let scans = await fillByWriting(box);
    await box.restart("SIGKILL");
    // Folding the log into the database gives a little room, more than once.
    await until("the disk to stay full", async () => {
      scans += await fillByWriting(box);
      const { disk } = await box.get("/v1/status");
      return disk.database_bytes < disk.events_bytes + 2 * MiB && disk.free_bytes < disk.floor_bytes;
    });
    const archive = await box.untilLane("archive", (lane) => lane.pending === scans);
    assert.ok(archive.pending_bytes > 30 * MiB);

    assert.deepEqual(await box.post("/v1/deliveries/discard", { destination: "archive" }), { discarded: scans });
    await until("the space to come back", async () => (await box.get("/v1/status")).disk.free_bytes > 72 * MiB);
    assert.equal(await readiness(box), 200);
    await box.put("/v1/records/notes/after", {});
    await box.post("/v1/destinations/erp/resume");
    await box.drained("erp");
    await assertNothingLost(box, [...load.acknowledged.values()], erp.events());
    assert.equal((await command("check")).stderr, "");
    await box.stop();
  });

  each("settled events of any age make way, so that writes go on", async (t) => {
    const { disk, box } = await boxOnSmallDisk(t);
    await box.start();
    disk.fill(84 * MiB);
    const event = JSON.stringify({ type: "scan.made", data: { image: "x".repeat(MiB / 2) } });
    for (const _ of range(60))
      await until("room", async () => (await box.request("POST", "/v1/events", event)).status === 201);
    assert.equal((await box.request("GET", "/v1/events?after=0")).status, 410);
    await box.stop();
  });

  each("old backups give way before a write is refused, and deletes are never refused", async (t) => {
    const { disk, box } = await boxOnSmallDisk(t);
    await box.start();
    for (const n of range(2)) await box.put(`/v1/records/scans/${n}`, { image: "x".repeat(MiB / 2) });
    await box.stop();
    await box.start({ config: '[backup]\nevery = "20ms"\nkeep = 4' });
    const folder = path.join(disk.fromOutside, "data/backups");
    const kept = () => (fs.existsSync(folder) ? fs.readdirSync(folder).filter((name) => name.endsWith(".db")) : []);
    await until("four backups", () => kept().length >= 4);
    await box.stop();
    await box.start({ config: '[backup]\nevery = "1h"' });
    const newest = kept().sort().at(-1);

    disk.fill(63 * MiB);
    await box.put("/v1/records/orders/1", {});
    assert.ok(kept().length > 1);
    disk.fill(30 * MiB);
    await assertRefusesWrites(box);
    assert.deepEqual(kept(), [newest]);
    await box.delete("/v1/records/scans/0");
    await box.stop();
  });

  each("a first start waits for room", async (t) => {
    const { disk, box } = await boxOnSmallDisk(t);
    disk.fill();
    const started = box.start();
    await until("the complaint", () => box.log.includes("waiting for space"));
    disk.free();
    await started;
    assert.equal((await box.put("/v1/records/orders/1?wait=30s", {})).indexed, true);
  });

  each("a backup never takes the room that writes need, and one to another disk still works", async (t) => {
    const { disk, box, command } = await boxOnSmallDisk(t);
    await box.start();
    for (const _ of range(8)) await box.post("/v1/events", { type: "scan.made", data: { image: "x".repeat(MiB / 2) } });
    disk.fill(83 * MiB);
    const refused = await box.request("GET", "/v1/backup");
    assert.equal(refused.status, 507);
    assert.match(refused.json.detail, /no room .* 80MiB must stay free/);
    assert.match((await command("backup", path.join(disk.folder, "backup.db"))).stderr, /no room/);
    assert.deepEqual(fs.readdirSync(disk.fromOutside).sort(), ["data", "filler"]);
    await box.put("/v1/records/orders/1", {});

    disk.fill();
    const result = await command("backup", path.join(scratchFolder(t), "backup.db"));
    assert.match(result.stdout, /Backed up 1 record/, result.stderr);
  });

  await Promise.all(cases);
});
