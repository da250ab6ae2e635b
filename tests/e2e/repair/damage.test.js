// Files that the disk has damaged, and what the box and its commands make of them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { Box, outboxd, startBox } from "../support/box.js";
import { copyFolder, fingerprint, MiB, smallDisk } from "../support/disk.js";
import { idsTaken, putOrders, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { freePort, range, root, run, scratchFolder, until } from "../support/process.js";
import { verify } from "../support/receiver.js";

const hook = "/v1/destinations/hook";
const pageBytes = 1024;
const databaseOf = (box) => path.join(box.dataDir, "outboxd.db");
const noteOf = (id) => ({ note: `number ${id}.` });
const alertsOf = async (box) => Object.fromEntries((await box.get("/v1/status")).alerts.map((a) => [a.name, a.detail]));
const untilAlert = (box, name) => until(name, async () => (await alertsOf(box))[name]);
const untilNoAlert = (box, name) => until(`no ${name}`, async () => !(await alertsOf(box))[name]);

function change(file, edit) {
  const bytes = fs.readFileSync(file);
  edit(bytes);
  fs.writeFileSync(file, bytes, { flag: "r+" });
}

/** Flips a bit in the last character but two of each place where `text` stands. */
const flipIn = (file, text) =>
  change(file, (bytes) => {
    assert.ok(bytes.includes(text), text);
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text)) bytes[at + text.length - 3] ^= 1;
  });
/** An event's data follows the box's name, and a record's follows its times. */
const flipCopy = (file, id, ofEvent) =>
  change(file, (bytes) => {
    const text = `{"note":"number ${id}.`;
    for (let at = bytes.indexOf(text); at >= 0; at = bytes.indexOf(text, at + 1)) {
      if (/-[0-9a-z]{6}$/.test(bytes.toString("latin1", at - 7, at)) === ofEvent) bytes[at + 12] ^= 1;
    }
  });
const flipEvent = (file, id) => flipCopy(file, id, true);
const flipRecord = (file, id) => flipCopy(file, id, false);
const flipBoth = (file, id) => flipIn(file, `{"note":"number ${id}.`);

/** Zeroes the page of the outbox that holds a seq, and gives the seqs that were on it. */
async function zeroEventsAround(t, file, seq) {
  const query = "SELECT pageno, ncell FROM dbstat WHERE name = 'outbox' AND pagetype = 'leaf' ORDER BY path";
  const { stdout } = await run(t, "sqlite3", [`file:${file}?immutable=1`, query]);
  let first = 1;
  for (const line of stdout.trim().split("\n")) {
    const [page, cells] = line.split("|").map(Number);
    if (seq < first + cells) {
      change(file, (bytes) => bytes.fill(0, (page - 1) * pageBytes, page * pageBytes));
      return range(cells).map((each) => first + each);
    }
    first += cells;
  }
  assert.fail(`no page holds seq ${seq}`);
}

/** A stopped box that owes its paused webhook `count` events, whose record ids are their seqs. */
async function owing(t, count, options) {
  const { box, receiver } = await startHook(t, undefined, { batch_size: 100 }, options);
  await box.delete("/v1/destinations/search");
  await box.post(`${hook}/pause`);
  const ids = range(count).map((each) => each + 1);
  for (let at = 0; at < count; at += 1000) await putOrders(box, ids.slice(at, at + 1000), noteOf);
  await box.untilLane("hook", ({ pending }) => pending === count);
  await box.stop();
  return { box, receiver, ids };
}

async function resumeAndTake(box, receiver) {
  await until("the resume", async () => (await box.request("POST", `${hook}/resume`)).status === 200);
  await box.drained("hook");
  for (const request of receiver.requests) verify(request);
  for (const event of receiver.events()) assert.deepEqual(event.data, noteOf(event.record_id));
  return [...new Set(idsTaken(receiver).map(Number))].sort((left, right) => left - right);
}

async function command(t, code, ...args) {
  const result = await outboxd(t, args);
  assert.equal(result.code, code, result.stdout + result.stderr);
  return result.stdout + result.stderr;
}

test("a queue whose MANIFEST is cut is rebuilt, and everything arrives", async (t) => {
  const { box, receiver, ids } = await owing(t, 200);
  await box.start();
  // Deliveries reach the queue's files only once a much later one has joined them.
  const later = Date.now() + 300;
  await until("them to have lingered", () => Date.now() > later);
  await putOrders(box, [201], noteOf);
  await box.untilLane("hook", ({ pending }) => pending === 201);
  await box.restart();
  await box.stop();
  const queue = path.join(box.dataDir, "queue");
  const manifest = path.join(queue, fs.readFileSync(path.join(queue, "CURRENT"), "utf8").trim());
  fs.truncateSync(manifest, fs.statSync(manifest).size >> 1);
  await box.start();
  assert.match(box.log, /rebuilding it from the database/);
  assert.deepEqual(await resumeAndTake(box, receiver), [...ids, 201]);
});

test("a damaged log is kept aside and replayed, and data_lost lasts until it is cleared", async (t) => {
  const box = await startBox(t);
  for (const id of range(100)) await box.put(`/v1/records/orders/${id}`, noteOf(id));
  await box.stop("SIGKILL");
  const log = `${databaseOf(box)}-wal`;
  change(log, (bytes) => {
    bytes[32 + 3 * (24 + pageBytes) + 1000] ^= 1;
  });
  const damaged = fs.readFileSync(log);
  assert.match(await command(t, 1, "check", "--data-dir", box.dataDir), /outboxd\.db-wal is damaged at frame 4/);
  assert.match(await command(t, 1, "restore", box.dataDir, "--data-dir", scratchFolder(t)), /wal is damaged/);

  await box.start();
  const aside = fs.readdirSync(box.dataDir).find((name) => name.startsWith("damaged-"));
  assert.deepEqual(fs.readFileSync(path.join(box.dataDir, aside, "outboxd.db-wal")), damaged);
  assert.equal((await box.list("/v1/records/orders")).length, 100);
  await box.restart("SIGKILL");
  assert.match((await alertsOf(box)).data_lost, /outboxd\.db-wal is damaged at frame 4/);
  assert.match((await box.request("GET", "/metrics")).text, /^outboxd_alert{name="data_lost",destination=""} 1/m);
  const announced = (verb) =>
    until(verb, async () => (await box.list(`/v1/events?type=*.${verb}&subject=outboxd/data_lost`)).length === 1);
  await announced("raised");
  assert.match(await command(t, 0, "damage", "--url", box.url), /lost +outboxd\.db-wal/);
  assert.equal(await command(t, 0, "damage", "clear", "--url", box.url), "Cleared 1 loss.\n");
  await announced("cleared");
  assert.deepEqual(await alertsOf(box), {});
});

test("a log that has lost its end is noticed by the queue", async (t) => {
  const { box } = await owing(t, 5);
  await box.start();
  await putOrders(box, [6, 7, 8], noteOf);
  await box.untilLane("hook", ({ pending }) => pending === 8);
  await box.post(`${hook}/pause`);
  await box.stop("SIGKILL");
  for (const ending of ["-wal", "-shm"]) fs.truncateSync(databaseOf(box) + ending, 0);
  await box.start();
  assert.match((await alertsOf(box)).data_lost, /3 events are lost: seq 6 to 8/);
  assert.ok((await box.put("/v1/records/orders/9", {})).seq > 2 ** 32);
});

test("a folder that has been used does not start without its database", async (t) => {
  const { box } = await owing(t, 1);
  for (const harm of [fs.truncateSync, fs.rmSync]) {
    harm(databaseOf(box));
    const before = fingerprint(box.dataDir);
    await assert.rejects(box.start(), /outboxd\.db is (empty|missing).*\n.*outboxd restore.*afresh on purpose/);
    await command(t, 1, "token", "create", "till", "--scope", "read", "--data-dir", box.dataDir);
    assert.deepEqual(fingerprint(box.dataDir), before);
  }
  fs.rmSync(box.dataDir, { recursive: true });
  await box.start();
});

test("a flipped bit fails check and restore, and is mended from the record's event or the event's record", async (t) => {
  const { box, receiver, ids } = await owing(t, 50);
  const backup = path.join(scratchFolder(t), "backup.db");
  await command(t, 0, "backup", backup, "--data-dir", box.dataDir);
  for (const file of [databaseOf(box), backup]) {
    flipRecord(file, 17);
    flipEvent(file, 23);
  }
  assert.match(
    await command(t, 1, "check", "--data-dir", box.dataDir),
    /orders\/17 fails its checksum\n +Event 23 fails/,
  );
  assert.match(await command(t, 1, "restore", backup, "--data-dir", scratchFolder(t)), /orders\/17 fails/);
  assert.match(
    await command(t, 0, "salvage", backup, "--data-dir", scratchFolder(t)),
    /50 records.*\n.*\nNothing is missing/,
  );

  await box.start();
  assert.deepEqual(await box.get("/v1/records/orders/17"), noteOf(17));
  assert.deepEqual(await resumeAndTake(box, receiver), ids);
  await until(
    "the alert's end",
    async () => (await box.list("/v1/events?subject=outboxd/storage_damaged")).length === 2,
  );
  assert.deepEqual(
    (await box.list("/v1/damage")).map(({ lost, record, first_seq }) => [lost, record ?? first_seq]),
    [
      [false, 23],
      [false, "orders/17"],
    ],
  );
  assert.deepEqual(await alertsOf(box), {});
  await command(t, 0, "check", "--data-dir", box.dataDir);
});

test("a record that cannot be mended gives a clear error, until it is written again", async (t) => {
  const { box, receiver, ids } = await owing(t, 50);
  flipBoth(databaseOf(box), 17);
  await box.start();
  const read = () => box.request("GET", "/v1/records/orders/17");
  assertProblem(await read(), 500, "data_damaged", /orders\/17 is damaged/);
  assert.match(await untilAlert(box, "data_lost"), /Event 17 is lost; The record orders\/17 is lost/);
  assertProblem(await read(), 500, "data_damaged");
  assertProblem(await box.request("PATCH", "/v1/records/orders/17", {}), 500, "data_damaged");
  assert.equal((await box.list("/v1/records/orders")).length, 49);
  assert.deepEqual(
    await resumeAndTake(box, receiver),
    ids.filter((id) => id !== 17),
  );

  await box.post("/v1/damage/clear");
  await until("the alerts end", async () => Object.keys(await alertsOf(box)).length === 0);
  assert.match(await command(t, 0, "damage", "--url", box.url), /damaged +The record orders\/17 is lost/);
  assertProblem(await read(), 500, "data_damaged");
  await box.put("/v1/records/orders/17", noteOf(17));
  assert.deepEqual(await box.list("/v1/damage"), []);
  assert.deepEqual((await read()).json, noteOf(17));
  await untilNoAlert(box, "storage_damaged");
});

test("a zeroed page costs its events alone, and backups of the rest go on beside the last sound one", async (t) => {
  const folder = scratchFolder(t);
  const { box, receiver, ids } = await owing(t, 2000);
  const schedule = (every) => ({ config: `[backup]\nevery = "${every}"\nkeep = 1\nfolder = "${folder}"` });
  await box.start(schedule("1h"));
  await until("a backup", async () => (await box.get("/v1/status")).backup.last_at);
  await box.stop();
  const [sound] = fs.readdirSync(folder);
  const lost = await zeroEventsAround(t, databaseOf(box), 900);
  const named = new RegExp(`${lost.length} events are lost: seq ${lost[0]} to ${lost.at(-1)}`);
  const file = path.join(scratchFolder(t), "backup.db");
  const backUp = (code, ...flags) => command(t, code, "backup", file, "--data-dir", box.dataDir, ...flags);
  assert.match(await backUp(1), /not sound.*\n.*--allow-damage/);
  assert.match(await backUp(0, "--allow-damage"), named);
  assert.match(await command(t, 0, "restore", file, "--data-dir", scratchFolder(t)), named);

  await box.start();
  await putOrders(box, [2001], noteOf);
  assert.deepEqual(await resumeAndTake(box, receiver), [...ids.filter((id) => !lost.includes(id)), 2001]);
  assert.match((await alertsOf(box)).data_lost, named);
  const listed = (await box.list("/v1/damage")).filter((each) => each.lost);
  assert.deepEqual(
    listed.map(({ first_seq, last_seq }) => [first_seq, last_seq]),
    [[lost[0], lost.at(-1)]],
  );
  assertProblem(await box.request("GET", "/v1/backup"), 500, "data_damaged", named);
  assert.equal((await box.request("GET", "/v1/backup?allow_damage=true")).status, 200);
  await backUp(1);

  await box.restart("SIGTERM", schedule("10ms"));
  assert.match((await alertsOf(box)).storage_damaged, named);
  // Each one replaces the one before it.
  await until("three more backups", () =>
    fs.readdirSync(folder).some((name) => name.endsWith("Z-damaged.db") && Number(name.split("-")[2]) >= 4),
  );
  assert.equal((await box.get("/v1/status")).backup.damaged, true);
  assert.ok(fs.existsSync(path.join(folder, sound)));
  await box.post("/v1/damage/clear");
  await until("a sound backup", () => !fs.existsSync(path.join(folder, sound)));
});

test("without room to repair, the lost events are listed and passed over", async (t) => {
  const { box, receiver, ids } = await owing(t, 300);
  const lost = await zeroEventsAround(t, databaseOf(box), 100);
  await box.start({ config: '[disk]\nfloor = "900000GiB"' });
  assert.deepEqual(
    await resumeAndTake(box, receiver),
    ids.filter((id) => !lost.includes(id)),
  );
  // Deliveries go on before the repair has ended.
  await until("the alert to ask for room", async () =>
    /repairing it needs .* more free space/.test((await alertsOf(box)).storage_damaged),
  );
  assert.match((await alertsOf(box)).data_lost, new RegExp(`seq ${lost[0]} to ${lost.at(-1)}`));
});

test("salvage makes a sound folder, lists what is missing, and leaves the source alone", async (t) => {
  const { box, receiver, ids } = await owing(t, 300);
  const lost = await zeroEventsAround(t, databaseOf(box), 100);
  flipRecord(databaseOf(box), lost[0]);
  change(databaseOf(box), (bytes) => bytes.fill(0, 0, 100));
  const before = fingerprint(box.dataDir);
  const dataDir = path.join(scratchFolder(t), "salvaged");
  const report = await command(t, 0, "salvage", box.dataDir, "--data-dir", dataDir);
  assert.match(
    report,
    new RegExp(`299 records.*\n.*\n.*\n.*seq ${lost[0]} to ${lost.at(-1)}\n +The record orders/${lost[0]} is lost`),
  );
  assert.deepEqual(fingerprint(box.dataDir), before);
  await command(t, 0, "check", "--data-dir", dataDir);

  const salvaged = await startBox(t, { dataDir });
  assert.deepEqual(
    await resumeAndTake(salvaged, receiver),
    ids.filter((id) => !lost.includes(id)),
  );
  assert.deepEqual(Object.keys(await alertsOf(salvaged)), ["data_lost"]);

  fs.writeFileSync(databaseOf(box), "id,text\n".repeat(5000));
  assert.match(await command(t, 1, "salvage", box.dataDir, "--data-dir", scratchFolder(t)), /Nothing of outboxd's/);
  await assert.rejects(box.start(), /outboxd\.db is damaged.*\n.*outboxd restore/);
});

test("a damaged destination is mended from its spare copy before anything is sent", async (t) => {
  const { box, receiver, ids } = await owing(t, 3);
  await run(t, "sqlite3", [databaseOf(box), "UPDATE destinations SET spec = replace(spec, '/hook', '/hood')"]);
  await box.start();
  assert.deepEqual(await resumeAndTake(box, receiver), ids);
  assert.deepEqual([...new Set(receiver.requests.map(({ url }) => url))], ["/hook"]);
  assert.match((await box.list("/v1/damage"))[0].detail, /destinations was damaged, and is mended/);
});

test("the scrub finds damage that nobody reads, and status says when it last finished", async (t) => {
  const { box } = await owing(t, 50);
  flipRecord(databaseOf(box), 17);
  await box.start();
  assert.deepEqual([(await box.get("/v1/status")).scrub, await box.list("/v1/damage")], [{ last_at: null }, []]);
  await box.restart("SIGTERM", { config: '[scrub]\nevery = "100ms"' });
  await until("the record's mending", async () => (await box.list("/v1/damage"))[0]?.record === "orders/17");
  await until("the end of a pass", async () => (await box.get("/v1/status")).scrub.last_at);
  assert.match((await box.request("GET", "/metrics")).text, /^outboxd_last_scrub_timestamp_seconds \d/m);
});

test("data from format 2 is sound without checksums, and has them once the box serves", async (t) => {
  const dataDir = path.join(scratchFolder(t), "data");
  copyFolder(path.join(root, "tests/fixtures/0.1.0/data"), dataDir);
  await command(t, 0, "check", "--data-dir", dataDir);
  assert.match(
    await command(t, 0, "salvage", dataDir, "--data-dir", scratchFolder(t)),
    /5 records.*\n.*\nNothing is missing/,
  );
  const box = await startBox(t, { dataDir });
  await box.stop();
  const unsummed =
    "SELECT count(*) FROM (SELECT checksum FROM records UNION ALL SELECT checksum FROM outbox) WHERE checksum IS NULL";
  assert.equal((await run(t, "sqlite3", [databaseOf(box), unsummed])).stdout, "0\n");
  assert.doesNotMatch(box.log, /database (is|may be) damaged/);
  await command(t, 0, "check", "--data-dir", dataDir);
});

test("while a start is held up, /healthz answers, /readyz does not, and a write waits for it", async (t) => {
  const disk = await smallDisk(t, 16 * MiB);
  disk.fill();
  const env = { OUTBOXD_DISK_FLOOR: "0B", OUTBOXD_DISK_BALLAST: "0B" };
  const box = new Box(t, await freePort(), { wrapper: disk.wrapper, dataDir: disk.folder, env });
  const started = box.start();
  await until("the wait for room", () => box.log.includes("waiting for space"));
  const write = box.put("/v1/records/orders/1", {});
  assert.deepEqual(await box.get("/healthz"), { status: "ok" });
  assertProblem(await box.request("GET", "/readyz"), 503, "overloaded", /starting/);
  assert.doesNotMatch(box.log, /listening/);
  disk.free();
  await started;
  assert.match((await write).event_id, /^evt_/);
  await box.get("/readyz");
});
