// The world remembers what a restored box forgot: ids, erasures and seqs.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { copyFolder } from "../support/disk.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { fixtures } from "../support/fixtures.js";
import { assertProblem } from "../support/problem.js";
import { run, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica, replicated } from "../support/replica.js";
import { bearer } from "../support/tokens.js";

async function succeed(t, args, options) {
  const result = await outboxd(t, args, options);
  assert.equal(result.code, 0, result.stderr);
  return result.stdout;
}

async function backUp(t, box) {
  const file = path.join(scratchFolder(t), "backup.db");
  await succeed(t, ["backup", file, "--data-dir", box.dataDir]);
  return file;
}

/** Stops the box, does `meanwhile`, restores over its folder and starts it again. Gives the report. */
async function restore(box, source, { flags = [], meanwhile, signal } = {}) {
  await box.stop(signal);
  await meanwhile?.(box);
  const env = { ...process.env, ...box.options.env };
  const report = await succeed(box.t, ["restore", source, "--data-dir", box.dataDir, "--force", ...flags], { env });
  await box.start();
  return report;
}

function setDatabaseBack(box, file) {
  for (const ending of ["-wal", "-shm"]) fs.rmSync(inFolder(box, `outboxd.db${ending}`), { force: true });
  fs.copyFileSync(file, inFolder(box, "outboxd.db"));
}

const inFolder = (box, name) => path.join(box.dataDir, name);
const loseFolder = (box) => fs.rmSync(box.dataDir, { recursive: true });
const loseDatabase = (box) => fs.writeFileSync(inFolder(box, "outboxd.db"), "nothing of it is left");
const declare = (box, name) => box.put(`/v1/collections/${name}`, { ids: "sequence" });
const nextId = async (box, name = "invoices") => Number((await box.post(`/v1/records/${name}`, {})).id);
const nextSeq = async (box) => (await box.post("/v1/events", { type: "till.rang", data: {} })).seq;
const erase = (box, id) => box.delete(`/v1/records/customers/${id}?erase=true`);
const customers = async (box) => (await box.list("/v1/records/customers")).map(({ id }) => id);

test("sequences go on past all that the replaced folder gave, also at a second restore", async (t) => {
  const box = await startBox(t);
  for (const name of ["invoices", "unused"]) await declare(box, name);
  await nextId(box);
  const file = await backUp(t, box);
  await declare(box, "later");
  for (const name of ["invoices", "invoices", "unused", "later"]) await nextId(box, name);

  for (const round of [0, 1]) {
    const report = await restore(box, file, { signal: round === 0 ? "SIGKILL" : "SIGTERM" });
    assert.match(report, new RegExp(`The sequence of invoices goes on at 000000000${4 + round}`));
    await declare(box, "later");
    const ids = [await nextId(box), await nextId(box, "unused"), await nextId(box, "later")];
    assert.deepEqual(ids, [4 + round, 2 + round, 2 + round]);
  }
  await restore(box, file, { flags: ["--keep-sequences"], meanwhile: loseFolder });
  assert.equal(await nextId(box), 2);
});

test("where the ids given are not known, every sequence skips to the next million", async (t) => {
  const box = await startBox(t);
  for (const name of ["invoices", "nearly"]) await declare(box, name);
  await box.post("/v1/collections/nearly/sequence", { next: 999_998 });
  await nextId(box);
  const file = await backUp(t, box);

  const report = await restore(box, file, { meanwhile: loseFolder });
  assert.match(report, /not known which ids.*invoices goes on at 0001000000/s);
  await declare(box, "later");
  assert.deepEqual([await nextId(box), await nextId(box, "later"), await nextId(box, "nearly")], [1e6, 1e6, 2e6]);

  await restore(box, file);
  assert.equal(await nextId(box), 1e6 + 1);
  assert.match(await restore(box, file, { meanwhile: loseDatabase }), /Not all of the folder could be read/);
  assert.equal(await nextId(box), 2e6);
});

test("a folder that is behind its queue or the backup is not taken at its word", async (t) => {
  const box = await startBox(t);
  await declare(box, "invoices");
  const first = await backUp(t, box);
  await nextId(box);
  await box.drained("search");
  const second = await backUp(t, box);
  const setBack = () => setDatabaseBack(box, first);
  await restore(box, first, { meanwhile: setBack });
  assert.equal(await nextId(box), 1e6);

  const withNothingElse = () => {
    loseFolder(box);
    fs.mkdirSync(box.dataDir);
    setBack();
  };
  await restore(box, second, { meanwhile: withNothingElse });
  assert.equal(await nextId(box), 1e6);
});

test("a start that finds the last writes lost gives none of their ids again", async (t) => {
  const box = await startBox(t);
  await declare(box, "invoices");
  const file = await backUp(t, box);
  await nextId(box);
  await box.drained("search");
  await box.stop();
  setDatabaseBack(box, file);
  await box.start();
  assert.equal(await nextId(box), 1e6);

  await box.put("/v1/records/notes/1", { text: "amid the log" });
  await nextId(box);
  await nextId(box);
  await box.stop("SIGKILL");
  const log = fs.readFileSync(inFolder(box, "outboxd.db-wal"));
  log[log.indexOf("amid the log")] ^= 1;
  fs.writeFileSync(inFolder(box, "outboxd.db-wal"), log);
  fs.rmSync(inFolder(box, "queue"), { recursive: true });
  await box.start();
  assert.equal(await nextId(box), 2e6);
});

test("a rehearsal's folder does not have the last word, and a replica that is away is said to be", async (t) => {
  const box = await startBox(t);
  await declare(box, "invoices");
  const file = await backUp(t, box);
  await restore(box, file, { flags: ["--paused", "--keep-sequences"], meanwhile: loseFolder });
  const config = path.join(scratchFolder(t), "outboxd.toml");
  fs.writeFileSync(config, `[replica]\nurl = "file://${scratchFolder(t)}"\nallow_unencrypted = true`);
  assert.match(await restore(box, file, { flags: ["--config", config] }), /Not all of the replica could be read/);
  assert.equal(await nextId(box), 1e6);
});

test("a sequence whose counter is lost goes on past ids that have left no trace", async (t) => {
  const box = await startBox(t);
  await declare(box, "invoices");
  await box.post("/v1/collections/invoices/sequence", { next: 3_000_005 });
  await box.stop();
  await run(t, "sqlite3", [inFolder(box, "outboxd.db"), "DELETE FROM counters WHERE name = 'sequence/invoices'"]);
  await box.start();
  assert.equal(await nextId(box), 4e6);
});

test("a copy that may hold an erased record is named after a restore from before that record", async (t) => {
  const box = await startBox(t);
  const file = await backUp(t, box);
  await box.put("/v1/records/customers/1", { card: "4111" });
  await erase(box, "1");
  await restore(box, file);
  assert.match((await box.get("/v1/status")).erased_copies[0].path, /^replaced-/);
});

test("an id of a dead letter is not given twice", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/destinations/picky", (await startReceiver(t, () => 422)).destination({ events: ["till.*"] }));
  const file = await backUp(t, box);
  const ids = new Set();
  for (const meanwhile of [undefined, loseFolder, undefined]) {
    await nextSeq(box);
    ids.add((await until("a dead letter", async () => (await box.list("/v1/dead-letters"))[0])).id);
    if (ids.size < 3) await restore(box, file, { meanwhile });
  }
  assert.equal(ids.size, 3);
});

test("an erased record does not come back, and nothing of it is sent after its notice", async (t) => {
  const box = await startBox(t);
  const crm = await startReceiver(t, () => 503);
  const retry = { base: "50ms", cap: "50ms", max_attempts: 1e6 };
  await box.put("/v1/destinations/crm", crm.destination({ events: ["customers.*"], retry, cooldown: "1s" }));
  for (const id of ["kept", "gone", "deleted"]) await box.put(`/v1/records/customers/${id}`, { card: `card-of-${id}` });
  await box.delete("/v1/records/customers/deleted");
  await box.post("/v1/events", { type: "note.due", subject: "customers/due", data: "card-of-due", delay: "1d" });
  const file = await backUp(t, box);
  for (const id of ["gone", "deleted", "due", "never-used"]) await erase(box, id);
  await wiped(box);

  const meanwhile = () => {
    crm.answer = () => 204;
    crm.requests.length = 0;
  };
  assert.match(await restore(box, file, { meanwhile }), /3 records were erased since/);
  assert.deepEqual(await customers(box), ["kept"]);
  assert.deepEqual(await box.list("/v1/scheduled"), []);
  assert.doesNotMatch(JSON.stringify(await box.list("/v1/events")), /card-of-(gone|deleted)/);
  await box.drained("crm");
  assert.deepEqual(
    crm
      .events()
      .map((event) => `${event.record_id} ${event.erased ?? event.data.card}`)
      .sort(),
    ["deleted true", "due true", "gone true", "kept card-of-kept"],
  );
  await wiped(box);
  for (const text of ["card-of-gone", "card-of-deleted", "card-of-due"]) {
    assert.deepEqual(filesHolding(box.dataDir, text), []);
  }
  assert.deepEqual(
    filesHolding(box.dataDir, "never-used").filter((name) => !name.startsWith("replaced-")),
    [],
  );
  await succeed(t, ["check", "--data-dir", box.dataDir]);
});

test("through a chain of restores an erasure holds, and a record that was written anew stays", async (t) => {
  const box = await startBox(t);
  const empty = await backUp(t, box);
  await box.put("/v1/records/customers/7", { is: "old" });
  const before = await backUp(t, box);
  await erase(box, 7);
  await box.put("/v1/records/customers/7", { is: "new" });
  const after = await backUp(t, box);

  await restore(box, empty);
  await restore(box, before);
  assert.deepEqual(await customers(box), []);
  await restore(box, after);
  assert.deepEqual(await box.get("/v1/records/customers/7"), { is: "new" });
  await restore(box, before, { meanwhile: loseDatabase });
  assert.deepEqual(await customers(box), []);

  const other = await startBox(t);
  await other.put("/v1/records/customers/7", { is: "another's" });
  assert.match(await restore(box, await backUp(t, other)), /another box's data/);
  assert.deepEqual(await customers(box), ["7"]);
  await restore(box, before);
  assert.deepEqual(await customers(box), []);
});

test("a damaged folder still tells of its erasures, and no leftover of its repair overrides the restore", async (t) => {
  const box = await startBox(t);
  for (const id of [1, 2]) await box.put(`/v1/records/customers/${id}`, {});
  const file = await backUp(t, box);
  await erase(box, 1);
  await box.put("/v1/records/customers/3", {});
  const later = await backUp(t, box);
  const leaveSalvage = () => {
    loseDatabase(box);
    fs.copyFileSync(later, inFolder(box, "outboxd.db.salvaged"));
    fs.writeFileSync(inFolder(box, "needs-survey"), "Something was lost\n");
  };
  await restore(box, file, { meanwhile: leaveSalvage });
  assert.deepEqual(await customers(box), ["2"]);
  assert.deepEqual(await box.list("/v1/damage"), []);
});

test("the replica tells of erasures, ids and seqs, also those after --at and for a backup file", async (t) => {
  const replica = await folderReplica(t);
  const clock = settableClock(t);
  const box = await startBox(t, { config: replica.config, env: clock.env });
  await declare(box, "invoices");
  for (const id of [1, 2]) await box.put(`/v1/records/customers/${id}`, {});
  const file = await backUp(t, box);
  const { last_at: at } = await replicated(box);
  await erase(box, 1);
  await box.post("/v1/collections/invoices/sequence", { next: 3_000_005 });
  let seq = await nextSeq(box);
  await replicated(box);
  clock.setDays(-20_000);

  for (const [index, [source, ...flags]] of [[replica.url, "--at", at], [replica.url], [file]].entries()) {
    await restore(box, source, { flags: ["--config", replica.file, ...flags], meanwhile: loseFolder });
    assert.deepEqual(await customers(box), ["2"]);
    assert.equal(await nextId(box), (4 + index) * 1e6);
    const earlier = seq;
    seq = await nextSeq(box);
    assert.ok(seq > earlier + 2 ** 31, `${seq} after ${earlier}`);
    if (source !== file) await replicated(box);
  }
});

test("a folder and a replica of an earlier release tell of their erasures and ids", async (t) => {
  const home = scratchFolder(t);
  const at = (name) => path.join(home, name);
  copyFolder(path.join(fixtures, "0.2.0/sealed"), home);
  const config = `[encryption]\nkey_file = "${at("key")}"\n`;
  fs.writeFileSync(at("key.toml"), config);
  fs.writeFileSync(at("replica.toml"), `${config}[replica]\nurl = "file://${at("replica")}"\n`);
  const flags = ["--config", at("key.toml"), "--paused"];

  // Its first object is from before anything was written, so this copy never hears of the erasure of customers/7.
  const filter = (file) => !/-rm$/.test(file);
  fs.cpSync(at("replica"), at("early"), { recursive: true, filter });
  await succeed(t, ["restore", `file://${at("early")}`, "--data-dir", at("box"), "--keep-sequences", ...flags]);
  const box = await startBox(t, { dataDir: at("box"), config });
  for (const id of [7, 8]) await box.put(`/v1/records/customers/${id}`, {});
  const file = await backUp(t, box);

  const putOldFolder = () => {
    loseFolder(box);
    copyFolder(at("data"), box.dataDir);
  };
  const upgradeOldFolder = async () => {
    putOldFolder();
    await box.start();
    await box.stop();
  };
  for (const way of [
    { flags, meanwhile: putOldFolder },
    { flags, meanwhile: upgradeOldFolder },
    { flags: ["--config", at("replica.toml")], meanwhile: loseFolder },
  ]) {
    await restore(box, file, way);
    assert.deepEqual(await customers(box), ["8"]);
  }
  await restore(box, at("backup.db"), { flags, meanwhile: putOldFolder });
  assert.equal((await box.get("/v1/collections/orders")).next_id, "0000000003");
});

test("seq passes all that the folder has known, whatever the calendar says", async (t) => {
  const clock = settableClock(t);
  const box = await startBox(t, { env: clock.env });
  let seq = await nextSeq(box);
  const file = await backUp(t, box);
  for (const [days, meanwhile] of [[0], [-20_000], [26_000], [0], [-20_000, loseDatabase]]) {
    clock.setDays(days);
    await restore(box, file, { meanwhile });
    const earlier = seq;
    seq = await nextSeq(box);
    assert.ok(seq > earlier && Number.isSafeInteger(seq), `${seq} after ${earlier}`);
  }
});

test("the feed refuses a seq that a restore has lost, and lists and exports say where to start over", async (t) => {
  const box = await startBox(t);
  const kept = await nextSeq(box);
  const file = await backUp(t, box);
  const lost = [await nextSeq(box), await nextSeq(box)];
  const { next_cursor: cursor } = await box.get(`/v1/events?limit=2`);
  await restore(box, file, { meanwhile: loseFolder });
  lost.push(await nextSeq(box));
  await restore(box, file, { meanwhile: loseFolder });

  const starts = [];
  for (const target of ["records/orders", "export/orders", "export/orders?format=csv"]) {
    starts.push((await box.request("GET", `/v1/${target}`)).headers["follow-after"]);
  }
  const exported = await succeed(t, ["export", "orders", path.join(box.folder, "out"), "--json", "--url", box.url]);
  starts.push(JSON.parse(exported).follow_after);
  const fresh = [await nextSeq(box)];
  // A rebuilt queue makes seq jump too, and loses nothing.
  await box.stop();
  fs.rmSync(inFolder(box, "queue"), { recursive: true });
  await box.start();
  fresh.push(await nextSeq(box));
  assert.ok(fresh[1] > fresh[0] + 2 ** 31);

  const feed = async (after) => (await box.list(`/v1/events?after=${after}`)).map(({ seq }) => seq);
  for (const after of [kept, ...starts]) assert.deepEqual(await feed(after), fresh);
  assert.deepEqual([await feed(fresh[0]), await feed(fresh[1])], [[fresh[1]], []]);

  const refuses = async (target, headers) =>
    assertProblem(await box.request("GET", target, undefined, headers), 410, "history_changed", /history has changed/);
  for (const seq of [...lost, fresh[1] + 1]) {
    await refuses(`/v1/events?after=${seq}`);
    await refuses(`/v1/events/stream?after=${seq}`);
    await refuses("/v1/events/stream", { "last-event-id": `${seq}` });
  }
  await refuses(`/v1/events?cursor=${cursor}`);
  const tail = await outboxd(t, ["tail", "--after", `${lost[0]}`, "--url", box.url]);
  assert.equal(tail.code, 1);
  assert.match(tail.stderr, /history has changed.*To start over/s);
});

test("a narrow token gets a 410 only for pruned events that it could have seen", async (t) => {
  const box = await startBox(t, { config: '[retention]\nevents_age = "1ms"', args: ["--auth", "token"] });
  const token = async (...words) =>
    bearer((await succeed(t, ["token", "create", ...words, "--data-dir", box.dataDir])).trim());
  box.headers = await token("keeper", "--scope", "admin");
  const till = await token("till", "--allow", "orders:read");
  const { seq } = await box.put("/v1/records/orders/1", {});
  await box.put("/v1/records/wages/1", {});
  await nextSeq(box);
  await until("the events to be pruned", async () => (await box.list("/v1/events")).length === 0);

  const read = (after, headers) => box.request("GET", `/v1/events?after=${after}`, undefined, headers);
  assertProblem(await read(seq), 410, "events_pruned");
  assert.equal((await read(seq, till)).status, 200);
  assertProblem(await read(seq - 1, till), 410, "events_pruned", new RegExp(`seq ${seq} `));
});
