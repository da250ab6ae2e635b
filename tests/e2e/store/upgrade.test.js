// What the migrations make of forms that only earlier releases read.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { fingerprint } from "../support/disk.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { fixtures, readHolds, requestsOf } from "../support/fixtures.js";
import { assertProblem } from "../support/problem.js";
import { run, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { replicated } from "../support/replica.js";

const holds = readHolds(path.join(fixtures, "old-forms"));

async function succeed(t, ...args) {
  const { code, stdout, stderr } = await outboxd(t, args);
  assert.equal(code, 0, stderr);
  return stdout;
}

async function sql(t, file, statements) {
  const { code, stdout, stderr } = await run(t, "sqlite3", [file, statements]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

/** A copy of a fixture, with a configuration file for its key. */
function copyOf(t, fixture) {
  const home = scratchFolder(t);
  fs.cpSync(path.join(fixtures, fixture), home, { recursive: true });
  const at = (name) => path.join(home, name);
  const config = fs.existsSync(at("key")) ? `[encryption]\nkey_file = "${at("key")}"\n${holds.file}` : "";
  fs.writeFileSync(at("outboxd.toml"), config);
  return {
    at,
    config,
    data: at("data"),
    database: at("data/outboxd.db"),
    replica: `file://${at("replica")}`,
    async fill(command, source, ...flags) {
      await succeed(t, command, source, "--data-dir", at("filled"), "--config", at("outboxd.toml"), ...flags);
      return at("filled");
    },
  };
}

async function assertSendsTheSame(t, box) {
  const receiver = await startReceiver(t);
  for (const name of ["odd", "changed"]) {
    const fields = await box.get(`/v1/destinations/${name}`);
    await box.put(`/v1/destinations/${name}`, { ...fields, url: fields.url.replace(/^.*\/hook/, receiver.url) });
    await box.post(`/v1/destinations/${name}/resume`);
    await box.drained(name);
  }
  assert.deepEqual(requestsOf(receiver), holds.sent);
  await box.put("/v1/records/orders/new", holds.matching);
  await box.put("/v1/records/orders/other", { ...holds.matching, $or: "unpaid" });
  assert.equal((await box.drained("odd")).delivered, 3);
}

const waysToOpen = {
  "a data folder": (_t, old) => old.data,
  async "a folder that was migrated without its key"(t, old) {
    await succeed(t, "token", "create", "early", "--scope", "read", "--data-dir", old.data);
    await succeed(t, "check", "--data-dir", old.data, "--config", old.at("outboxd.toml"));
    return old.data;
  },
  "a backup": (_t, old) => old.fill("restore", old.at("backup.db")),
  "a backup that is taken off its key": (_t, old) => old.fill("restore", old.at("backup.db"), "--without-key"),
  "a replica": (_t, old) => old.fill("restore", old.replica),
  "a salvaged folder": (_t, old) => old.fill("salvage", old.data),
  async "a folder with a damaged filter"(t, old) {
    await sql(t, old.database, "UPDATE filters SET filter = replace(filter, 'paid', 'pail')");
    return old.data;
  },
  async "a salvaged folder with a damaged filter"(t, old) {
    await sql(t, old.database, "UPDATE filters SET filter = replace(filter, 'paid', 'pail')");
    return old.fill("salvage", old.data);
  },
};

describe("an upgrade", { concurrency: 2 }, () => {
  for (const [source, open] of Object.entries(waysToOpen)) {
    test(`destinations in ${source} match and send what they did`, async (t) => {
      const old = copyOf(t, "old-forms");
      const box = await startBox(t, { dataDir: await open(t, old), config: old.config });
      // A second start must not rewrite them again.
      await box.restart();
      await assertSendsTheSame(t, box);
      const takers = async (id) =>
        (await box.get(`/v1/events/${id}?explain=true`)).deliveries.map((each) => each.destination);
      assert.ok((await takers(holds.taken)).includes("gone"));
      assert.ok(!(await takers(holds.passed_over)).includes("gone"));
      const mended = (await box.list("/v1/damage")).some(({ detail }) => /filters.*mended from its spare/.test(detail));
      assert.equal(mended, source.includes("damaged"));
    });
  }

  test("defaults that came from other fields no longer pass for typed", async (t) => {
    const old = copyOf(t, "old-forms");
    const box = await startBox(t, { dataDir: old.data, config: old.config });
    const [plain, both] = [await box.get("/v1/destinations/plain"), await box.get("/v1/destinations/both")];
    assert.deepEqual([plain.text, plain.retry.base, plain.retry.cap], [null, undefined, "10s"]);
    assert.deepEqual([both.text, both.retry.base, both.retry.cap], ["{{data}}", "2h", undefined]);
  });

  test("destinations from the file are not taken for changed", async (t) => {
    const old = copyOf(t, "old-forms");
    const box = await startBox(t, { dataDir: old.data, config: old.config });
    const { state, pending } = await box.untilLane("filed", () => true);
    assert.deepEqual([state, pending], ["paused", 1]);
    await until("the reconcile", () => box.log.includes("words: reconciled; 0 missing, 0 stale and 0 extra"));
    await box.stop();
    const filters = "SELECT count(*) FROM filters JOIN destinations ON id = destination WHERE from_file";
    assert.equal(await sql(t, old.database, filters), "2");
  });

  test("what a destination takes from the file in place of its sealed settings is not rewritten", async (t) => {
    const old = copyOf(t, "old-forms");
    const secret = holds.file.match(/secret = .*/)[0];
    const url = "http://127.0.0.1:1/{{'{{'}}x}}";
    fs.writeFileSync(old.at("outboxd.toml"), `[destinations.odd]\nkind = "webhook"\nurl = "${url}"\n${secret}\n`);
    const box = await startBox(t, { dataDir: await old.fill("restore", old.at("backup.db"), "--without-key") });
    assert.equal((await box.get("/v1/destinations/odd")).url, url);
  });

  test("a box that was replicating goes on, and both formats restore", async (t) => {
    const old = copyOf(t, "old-forms");
    const config = `${old.config}[replica]\nurl = "${old.replica}"\nevery = "100ms"\n`;
    const before = new Date().toISOString();
    const box = await startBox(t, { dataDir: old.data, config });
    await box.put("/v1/records/notes/since", {});
    await replicated(box);
    await box.stop();
    const flags = ["--data-dir", old.at("earlier"), "--config", old.at("outboxd.toml"), "--at", before];
    assert.match(await succeed(t, "restore", old.replica, ...flags), /Restored 16 records/);
    const restored = await startBox(t, { dataDir: await old.fill("restore", old.replica), config: old.config });
    assert.deepEqual(await restored.get("/v1/records/notes/since"), {});
    await assertSendsTheSame(t, restored);
  });

  for (const [fixture, format] of [
    ["0.1.0", "2"],
    ["0.2.0", "8"],
    ["old-forms", "8"],
  ]) {
    test(`check, backup and token list leave the folder of ${fixture} in its format`, async (t) => {
      const old = copyOf(t, fixture);
      const flags = ["--data-dir", old.data, "--config", old.at("outboxd.toml")];
      const files = () => ({ ...fingerprint(old.data), "outboxd.db-shm": null });
      const before = files();
      assert.match(await succeed(t, "check", ...flags), /is sound/);
      await succeed(t, "backup", old.at("new.db"), ...flags);
      assert.match(await succeed(t, "token", "list", ...flags), fixture === "old-forms" ? /no tokens/ : /keeper/);
      assert.deepEqual(files(), before);
      assert.equal(await sql(t, old.at("new.db"), "PRAGMA user_version"), format);
      await old.fill("restore", old.at("new.db"));
    });
  }

  test("check finds damage under a table's old name", async (t) => {
    const old = copyOf(t, "0.2.0");
    await sql(t, old.database, "UPDATE held SET attempts = attempts + 1");
    assert.match((await outboxd(t, ["check", "--data-dir", old.data])).stderr, /heads fails its checksum/);
  });

  test("without its key, a start changes nothing", async (t) => {
    const old = copyOf(t, "old-forms");
    assert.match((await outboxd(t, ["serve", "--data-dir", old.data, "--listen", "127.0.0.1:0"])).stderr, /encrypted/);
    assert.equal(await sql(t, old.database, "PRAGMA user_version"), "8");
  });

  test("every row of format 2 gains a checksum, and from then on none may lack one", async (t) => {
    const old = copyOf(t, "0.1.0");
    await sql(
      t,
      old.database,
      `INSERT INTO idempotency_keys VALUES ('old', x'00', (SELECT value FROM counters WHERE name = 'box_time'), '[]');
       UPDATE records SET data = '{"item' WHERE id = 'refused'`,
    );
    const box = await startBox(t, { dataDir: old.data });
    assert.deepEqual(await box.get("/v1/records/orders/refused"), { item: "saucer" });
    const putAgain = () => box.request("PUT", "/v1/records/orders/1", {}, { "idempotency-key": "old" });
    assert.equal((await putAgain()).json.code, "idempotency_key_reused");
    await box.stop();
    await succeed(t, "check", "--data-dir", old.data);

    const forget = (table) => `UPDATE ${table} SET checksum = NULL WHERE rowid = (SELECT min(rowid) FROM ${table});`;
    await sql(t, old.database, ["records", "outbox", "idempotency_keys"].map(forget).join(""));
    const { stderr } = await outboxd(t, ["check", "--data-dir", old.data]);
    assert.match(stderr, /The record \S+ fails its checksum\n.*Event \d+ fails its checksum/);
    await box.start();
    assertProblem(await putAgain(), 500, "data_damaged");
  });

  test("a damaged page that the migration would read is repaired first", async (t) => {
    const old = copyOf(t, "0.1.0");
    const page = Number(await sql(t, old.database, "SELECT rootpage FROM sqlite_schema WHERE name = 'records'"));
    await sql(t, old.database, "PRAGMA wal_checkpoint(TRUNCATE)");
    fs.writeFileSync(old.database, fs.readFileSync(old.database).fill(0, (page - 1) * 4096, page * 4096));
    const box = await startBox(t, { dataDir: old.data });
    assert.match(box.log, /The database is damaged/);
    assert.deepEqual(await box.get("/v1/records/orders/owed"), { item: "samovar" });
  });

  test("a unique index that lacks entries is mended before the first write", async (t) => {
    const old = copyOf(t, "0.2.0");
    await sql(
      t,
      old.database,
      `INSERT INTO collections VALUES ('orders', 0, '{"unique":[["item"]]}');
       INSERT INTO record_indexes (collection, terms, is_unique, state) VALUES ('orders', '["item"]', 1, 2);
       INSERT OR REPLACE INTO counters VALUES ('catalog_revision', 7);
       DELETE FROM counters WHERE name GLOB 'seal/*'`,
    );
    const box = await startBox(t, { dataDir: old.data });
    assertProblem(await box.request("PUT", "/v1/records/orders/twin", { item: "samovar" }), 409, "not_unique");
  });

  test("a recipient's window of format 2 is kept, and no longer under the address", async (t) => {
    const old = copyOf(t, "0.1.0");
    const notes = "SELECT key, value FROM notes WHERE key GLOB 'to[.#]*'";
    const [key, window] = (await sql(t, old.database, notes)).split("|");
    assert.equal(key, "to.ann@example.test");
    await (await startBox(t, { dataDir: old.data })).stop();
    const digest = createHash("sha256").update("ann@example.test").digest("hex").slice(0, 24);
    assert.equal(await sql(t, old.database, notes), `to#${digest}|${window}`);
  });

  test("no copy of an old reply outlasts an erasure, and what waited keeps its meaning", async (t) => {
    const { mark, notice } = readHolds(path.join(fixtures, "old-replies"));
    const old = copyOf(t, "old-replies");
    const box = await startBox(t, { dataDir: old.data });
    const alerts = await box.list("/v1/events?subject=outboxd/destination_failing/quoting");
    assert.equal(alerts[0].data.detail, "quoting is failing");
    await box.delete("/v1/records/customers/7?erase=true");
    await wiped(box);
    assert.deepEqual(filesHolding(old.data, mark), []);
    assert.deepEqual(await box.post("/v1/dead-letters/redrive"), { redriven: 0, superseded: 1 });

    const receiver = await startReceiver(t);
    await box.put("/v1/destinations/notified", { ...(await box.get("/v1/destinations/notified")), url: receiver.url });
    await box.post("/v1/destinations/notified/resume");
    await box.drained("notified");
    assert.deepEqual(
      receiver.events().map(({ id }) => id),
      [notice],
    );
    await box.stop();
    await succeed(t, "check", "--data-dir", old.data);
  });
});
