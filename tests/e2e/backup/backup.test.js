import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { copyFolder, fingerprint } from "../support/disk.js";
import { assertNothingLost, Load } from "../support/load.js";
import { range, run, scratchFolder, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

async function succeed(t, args) {
  const result = await outboxd(t, args);
  assert.equal(result.code, 0, result.stderr);
  return result.stdout;
}

async function fail(t, args, message) {
  const result = await outboxd(t, args);
  assert.equal(result.code, 1, result.stdout);
  assert.match(result.stderr, message);
}

async function backUp(t, box) {
  const file = path.join(scratchFolder(t), "backup.db");
  await succeed(t, ["backup", file, "--data-dir", box.dataDir]);
  return file;
}

async function restoreElsewhere(t, source, ...flags) {
  const dataDir = path.join(scratchFolder(t), "restored");
  await succeed(t, ["restore", source, "--data-dir", dataDir, ...flags]);
  await succeed(t, ["check", "--data-dir", dataDir]);
  return startBox(t, { dataDir });
}

async function stoppedBox(t) {
  const box = await startBox(t);
  const ops = range(200).map((id) => ({ op: "put", collection: "notes", id: `${id}`, data: { text: `note ${id}.` } }));
  await box.post("/v1/transactions", { ops });
  // search.db is made by the first index write, which a stop could forestall.
  await box.drained("search");
  await box.stop();
  return box;
}

const modeOf = (file) => fs.statSync(file).mode & 0o777;

const waysToCopy = {
  "outboxd backup": backUp,
  "GET /v1/backup": async (t, box) => {
    const reply = await box.request("GET", "/v1/backup");
    assert.equal(reply.headers["content-type"], "application/vnd.sqlite3");
    assert.deepEqual(
      fs.readdirSync(box.dataDir).filter((name) => name.includes("partial")),
      [],
    );
    const file = path.join(scratchFolder(t), "backup.db");
    fs.writeFileSync(file, reply.bytes);
    return file;
  },
  "a copy of a killed server's folder": async (t, box) => {
    await box.stop("SIGKILL");
    const copy = path.join(scratchFolder(t), "copy");
    copyFolder(box.dataDir, copy);
    assert.ok(fs.statSync(path.join(copy, "outboxd.db-wal")).size > 0);
    return copy;
  },
};

for (const [way, copy] of Object.entries(waysToCopy)) {
  test(`${way}, under load, restores every record, destination, dead letter and owed delivery`, async (t) => {
    const box = await startBox(t);
    const erp = await startReceiver(t, () => 503);
    const picky = await startReceiver(t, () => 422);
    await box.put("/v1/destinations/erp", erp.destination({ retry: { base: "50ms", cap: "50ms", max_attempts: 1e6 } }));
    await box.put("/v1/destinations/picky", picky.destination({ events: ["till.*"] }));
    for (const number of range(3)) await box.post("/v1/events", { type: "till.closed", data: { number } });
    await box.untilLane("picky", (lane) => lane.dead === 3);
    const letters = await box.list("/v1/dead-letters");
    const specsOf = async (one) => (await one.list("/v1/destinations")).map(({ status, ...spec }) => spec);
    const specs = await specsOf(box);

    const load = new Load(box);
    load.start();
    await load.untilMore(100);
    const promised = [...load.acknowledged.values()];
    const source = await copy(t, box);
    await load.stop();
    await box.stop("SIGKILL");

    const before = fingerprint(path.dirname(source));
    const restored = await restoreElsewhere(t, source);
    assert.deepEqual(fingerprint(path.dirname(source)), before);
    assert.deepEqual(await specsOf(restored), specs);
    assert.deepEqual(await restored.list("/v1/dead-letters"), letters);
    erp.answer = picky.answer = () => 204;
    assert.deepEqual(await restored.post("/v1/dead-letters/redrive"), { redriven: 3, superseded: 0 });
    await restored.drained("erp");
    await restored.drained("picky");
    assert.equal(picky.events().length, 3);
    verify(erp.requests.at(-1));
    await assertNothingLost(
      restored,
      promised,
      erp.events().filter((event) => event.collection === "orders"),
    );
  });
}

test("a downloaded backup repeats nothing that was delivered before it", async (t) => {
  const box = await startBox(t);
  const erp = await startReceiver(t);
  await box.put("/v1/destinations/erp", erp.destination());
  await box.put("/v1/records/orders/1", {});
  await box.drained("erp");
  const restored = await restoreElsewhere(t, await waysToCopy["GET /v1/backup"](t, box));
  await restored.put("/v1/records/orders/2", {});
  await restored.drained("erp");
  assert.deepEqual(
    erp.events().map((event) => event.record_id),
    ["1", "2"],
  );
});

test("restore: no id or seq is used twice, and what was lost leaves the index", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/notes/a", { text: "anvil" });
  const [{ timestamp }] = await box.list("/v1/events");
  const file = await backUp(t, box);
  assert.equal(modeOf(file), 0o600);
  const lost = await box.put("/v1/records/notes/b?wait=30s", { text: "bellows" });

  await fail(t, ["restore", file, "--data-dir", box.dataDir, "--force"], /in use by another outboxd/);
  await fail(t, ["restore", box.dataDir, "--data-dir", scratchFolder(t)], /source .* is in use/);
  await box.stop();
  await fail(t, ["restore", file, "--data-dir", box.dataDir], /already holds data\nAdd --force/);
  await fail(t, ["restore", box.dataDir, "--data-dir", box.dataDir, "--force"], /the data folder itself/);
  const report = await succeed(t, ["restore", file, "--data-dir", box.dataDir, "--force"]);
  assert.ok(report.includes(timestamp), report);

  await box.start();
  const next = await box.put("/v1/records/notes/c", { text: "chisel" });
  assert.ok(next.seq > lost.seq + 2 ** 31);
  assert.notEqual(next.event_id, lost.event_id);
  await box.drained("search");
  const found = async (word) => (await box.get(`/v1/search?q=${word}`)).items.length;
  assert.deepEqual([await found("anvil"), await found("bellows"), await found("chisel")], [1, 0, 1]);

  const earlier = await restoreElsewhere(t, report.match(/now in (.*)\. Remove/)[1]);
  assert.deepEqual(await earlier.get("/v1/records/notes/b"), { text: "bellows" });
});

test("restore --paused holds outside destinations, and not the built-in index", async (t) => {
  const erp = await startReceiver(t, () => 503);
  const box = await startBox(t);
  await box.put("/v1/destinations/erp", erp.destination());
  await box.put("/v1/records/orders/1", {});
  await box.stop();
  const requests = erp.requests.length;
  erp.answer = () => 204;

  const drill = await restoreElsewhere(t, await backUp(t, box), "--paused");
  assert.equal((await drill.put("/v1/records/orders/2?wait=30s", {})).indexed, true);
  const lane = await drill.lane("erp");
  assert.deepEqual([lane.state, lane.pending, erp.requests.length], ["paused", 2, requests]);
  await drill.post("/v1/destinations/erp/resume");
  await drill.post("/v1/destinations/erp/retry");
  await drill.drained("erp");
  assert.equal(erp.events().length, 2);
});

test("a truncated or damaged backup is refused, and the current data is untouched", async (t) => {
  const box = await stoppedBox(t);
  const file = await backUp(t, box);
  const whole = fs.readFileSync(file);
  const changed = (change) => {
    const bytes = Buffer.from(whole);
    change(bytes);
    return bytes;
  };
  const sources = [
    [whole.subarray(0, 0), /It is empty/],
    [whole.subarray(0, 50), /malformed|not a database/],
    [whole.subarray(0, whole.length - 4096), /malformed/],
    [whole.subarray(0, whole.length - 1), /cut short/],
    [Buffer.from("id,text\n".repeat(1000)), /not a database/],
    [changed((bytes) => bytes.fill(0, bytes.length - 4096)), /damaged/],
    [changed((bytes) => bytes.write("\0\0\0\0", bytes.indexOf("note 7."))), /is not JSON/],
    [changed((bytes) => bytes.writeUInt32BE(999, 60)), /newer version/],
    [fs.readFileSync(path.join(box.dataDir, "search.db")), /not made by outboxd/],
  ];
  const before = fingerprint(box.dataDir);
  for (const [bytes, message] of sources) {
    fs.writeFileSync(file, bytes);
    await fail(t, ["restore", file, "--data-dir", box.dataDir, "--force"], message);
    assert.deepEqual(fingerprint(box.dataDir), before);
  }
  await fail(t, ["restore", `${file}.absent`, "--data-dir", box.dataDir, "--force"], /No such file/);
  await fail(t, ["restore", path.dirname(file), "--data-dir", box.dataDir, "--force"], /outboxd\.db: No such file/);
});

test("a backup that cannot be made harms neither the data nor the last backup", async (t) => {
  const box = await stoppedBox(t);
  const file = await backUp(t, box);
  const database = path.join(box.dataDir, "outboxd.db");
  const before = [fingerprint(box.dataDir), fingerprint(path.dirname(file))];
  for (const target of [database, `${database}-wal`]) {
    await fail(t, ["backup", target, "--data-dir", box.dataDir], /may be in use/);
  }
  await fail(t, ["backup", box.dataDir, "--data-dir", box.dataDir], /is not a file/);
  await fail(t, ["backup", `${file}.absent/a.db`, "--data-dir", box.dataDir], /Cannot write in .*No such file/);
  await fail(t, ["backup", file, "--data-dir", scratchFolder(t)], /outboxd\.db: No such file/);
  assert.deepEqual(fingerprint(box.dataDir), before[0]);

  await run(t, "sqlite3", [database, "UPDATE records SET data = '{' WHERE id = '7'"]);
  await fail(t, ["backup", file, "--data-dir", box.dataDir], /not sound: The record notes\/7 is not JSON/);
  assert.deepEqual(fingerprint(path.dirname(file)), before[1]);
});

test("check changes nothing, and names what is wrong", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/notes/a", {});
  const sound = /is sound: 1 record, 1 event, 1 destination and 0 dead letters/;
  assert.match(await succeed(t, ["check", "--data-dir", box.dataDir]), sound);
  await box.stop("SIGKILL");
  const before = fingerprint(box.dataDir);
  assert.match(await succeed(t, ["check", "--data-dir", box.dataDir]), sound);
  assert.deepEqual(fingerprint(box.dataDir), before);

  for (const [sql, message] of [
    ["DELETE FROM records", /counter records\/notes says 1, but a recount gives 0/],
    ["UPDATE outbox SET bytes = 5", /counter events_bytes says \d+, but a recount gives 5/],
    ["UPDATE progress SET dead = 2", /dead letters of search says 2, but a recount gives 0/],
    ["UPDATE counters SET value = 0 WHERE name = 'last_seq'", /counter last_seq fails its checksum/],
    ["INSERT INTO notes VALUES (99, 'key', 'value')", /row of notes refers to a destination that is gone/],
    [`UPDATE destinations SET spec = '{"kind":"webhook"}'`, /stored destination search: .*url/],
  ]) {
    const copy = scratchFolder(t);
    copyFolder(box.dataDir, copy);
    assert.equal((await run(t, "sqlite3", [path.join(copy, "outboxd.db"), sql])).stderr, "");
    await fail(t, ["check", "--data-dir", copy], message);
  }

  const config = path.join(box.folder, "outboxd.toml");
  fs.writeFileSync(config, "[backup]\nkeep = 0");
  await fail(t, ["check", "--config", config], /backup\.keep/);
  fs.writeFileSync(config, '[destinations.search]\nkind = "meilisearch"\nurl = "http://127.0.0.1:7700"');
  await fail(t, ["check", "--config", config, "--data-dir", box.dataDir], /stored as index/);
  const absent = path.join(box.folder, "absent");
  fs.writeFileSync(config, `data_dir = "${absent}"`);
  assert.match(await succeed(t, ["check", "--config", config]), /configuration is valid.\nThere is no data/);
  await fail(t, ["check", "--data-dir", absent], /No such file/);
  assert.ok(!fs.existsSync(absent));
});

const schedule = (every, folder) => ({ config: `[backup]\nevery = "${every}"\nkeep = 2\nfolder = "${folder}"` });
const keptIn = (folder) =>
  fs
    .readdirSync(folder)
    .filter((name) => name.endsWith(".db"))
    .sort();
const numberOf = (name) => Number(name.split("-")[2]);
const lastBackup = (box) => until("a backup", async () => (await box.get("/v1/status")).backup.last_at);

test("scheduled backups keep the last N, and never remove those of other data", async (t) => {
  const folder = scratchFolder(t);
  const lost = await startBox(t, schedule("1h", folder));
  await lastBackup(lost);
  await lost.stop();
  const [foreign] = keptIn(folder);

  const box = await startBox(t, schedule("20ms", folder));
  await box.put("/v1/records/notes/a", { kept: true });
  const latest = Math.max(...keptIn(folder).map(numberOf));
  await until("more backups", () => keptIn(folder).some((name) => numberOf(name) > latest + 3));
  await box.stop();
  const own = fs
    .readdirSync(folder)
    .filter((name) => name !== foreign)
    .sort();
  assert.deepEqual(
    own.map((name) => numberOf(name) - numberOf(own[0])),
    [0, 1],
  );
  assert.ok(fs.existsSync(path.join(folder, foreign)));
  assert.equal(modeOf(path.join(folder, own[1])), 0o600);
  const restored = await restoreElsewhere(t, path.join(folder, own[1]));
  assert.deepEqual(await restored.get("/v1/records/notes/a"), { kept: true });
});

test("the backup schedule survives restarts, and a name from the future", async (t) => {
  const folder = scratchFolder(t);
  const box = await startBox(t, schedule("1h", folder));
  const first = await lastBackup(box);
  await box.restart("SIGKILL");
  assert.equal((await box.get("/v1/status")).backup.last_at, first);
  assert.match((await box.request("GET", "/metrics")).text, /^outboxd_last_backup_timestamp_seconds \d/m);
  await box.stop();
  assert.deepEqual(keptIn(folder).map(numberOf), [1]);

  const dateLast = (year) => {
    const name = keptIn(folder).at(-1);
    fs.renameSync(path.join(folder, name), path.join(folder, name.replace(/-\d{4}(?=-\d\d-\d\dT)/, `-${year}`)));
  };
  dateLast(2201);
  await box.start(schedule("50ms", folder));
  await until("the one from the future to be outlived", () => numberOf(keptIn(folder)[0]) > 1);
});

test("the status names a backup in the data folder that holds an erased record", async (t) => {
  const box = await startBox(t, { config: '[backup]\nevery = "1h"' });
  await lastBackup(box);
  assert.deepEqual((await box.get("/v1/status")).erased_copies, []);
  await box.delete("/v1/records/customers/7?erase=true");
  const [copy] = (await box.get("/v1/status")).erased_copies;
  assert.ok(fs.existsSync(path.join(box.dataDir, copy.path)));
  assert.equal(Math.round((Date.parse(copy.goes_at) - Date.now()) / 86_400_000), 30);
  assert.match(await succeed(t, ["status", "--url", box.url]), /backups\/outboxd-\S+ may hold an erased record/);
});

test("a scheduled backup that fails raises backup_failed until one succeeds", async (t) => {
  const folder = path.join(scratchFolder(t), "backups");
  fs.writeFileSync(folder, "in the way");
  const box = await startBox(t, schedule("50ms", folder));
  const alert = async () => (await box.get("/v1/status")).alerts.find(({ name }) => name === "backup_failed");
  assert.match((await until("the alert", alert)).detail, /Cannot make the folder/);
  fs.rmSync(folder);
  await lastBackup(box);
  assert.equal(await alert(), undefined);
});
