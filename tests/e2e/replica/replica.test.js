import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { assertNothingLost, Load } from "../support/load.js";
import { range, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica, replicated, untilAlert } from "../support/replica.js";

const idsIn = async (box) => (await box.list("/v1/records/orders")).map((record) => record.id);

test("a box that is killed under load and deleted comes back from its replica, and delivers what it owed", async (t) => {
  const replica = await folderReplica(t);
  const erp = await startReceiver(t, () => 503);
  const box = await startBox(t, { config: replica.config });
  await box.put("/v1/destinations/erp", erp.destination({ retry: { base: "20ms", cap: "100ms" } }));
  await box.put("/v1/collections/orders", { unique: [["ref"]] });
  const load = new Load(box);

  let promised;
  for (const round of range(4)) {
    if (round > 0) await box.start();
    load.start();
    await load.untilMore(100);
    // Whatever was acknowledged before a moment's time must be in it.
    promised = [...load.acknowledged.values()];
    const now = Date.now();
    await until("a later moment", async () => Date.parse((await box.get("/v1/status")).replica.last_at) > now + 10);
    await box.stop("SIGKILL");
    await load.stop();
  }
  fs.rmSync(box.dataDir, { recursive: true });

  const restored = await replica.restore(box.dataDir);
  assert.equal(restored.code, 0, restored.stderr);
  assert.match(restored.stdout, /^Restored \d+ records.*\n.*That is the data as it was at /s);
  assert.match(restored.stderr, /^Fetching: 0%.*Checking: 100%/s);
  erp.answer = () => 204;
  await box.start();
  await box.drained("erp");
  await assertNothingLost(box, promised, erp.events());
  assert.equal((await box.request("PUT", "/v1/records/orders/twin", { ref: promised[0].id })).json.code, "not_unique");

  await t.test("and it goes on replicating, up to a clean stop", async (t) => {
    await replicated(box);
    await box.stop();
    const token = (folder, ...words) => outboxd(t, ["token", ...words, "--data-dir", folder]);
    assert.equal((await token(box.dataDir, "create", "till", "--scope", "read")).code, 0);
    await box.start({ config: replica.config.replace("100ms", "1h") });
    for (const id of ["first", "last"]) await box.put(`/v1/records/orders/${id}`, { ref: id });
    assert.deepEqual((await box.get("/v1/status")).alerts, []);
    const ids = await idsIn(box);
    await box.stop();
    const dataDir = path.join(scratchFolder(t), "data");
    assert.equal((await replica.restore(dataDir, "--paused")).code, 0);
    assert.match((await token(dataDir, "list")).stdout, /till/);
    const heir = await startBox(t, { dataDir, config: replica.config.split("[replica]")[0] });
    assert.deepEqual(await idsIn(heir), ids);
    assert.equal((await heir.lane("erp")).state, "paused");
    assert.equal((await heir.get("/v1/status")).replica, null);
  });
});

test("replica status lists the moments, and restore takes one, or offers the last sound one", async (t) => {
  const replica = await folderReplica(t);
  const box = await startBox(t, { config: replica.config });
  await box.delete("/v1/destinations/search");
  const times = [];
  for (const id of ["a", "b", "c"]) {
    await box.put(`/v1/records/orders/${id}`, { customer: "Wilhelmina" });
    times.push((await replicated(box)).last_at);
  }
  assert.match((await box.request("GET", "/metrics")).text, /^outboxd_replica_lag_seconds 0$/m);
  assert.match((await outboxd(t, ["status", "--url", box.url])).stdout, /^Replica +ok, /m);
  await box.stop("SIGKILL");
  for (const object of replica.objects()) assert.ok(!fs.readFileSync(object).includes("Wilhelmina"));

  const { latest_at, branches } = JSON.parse((await outboxd(t, ["replica", "status", replica.url, "--json"])).stdout);
  assert.deepEqual([branches.length, branches[0].role, branches[0].spans.at(-1).to], [1, "current", latest_at]);
  const table = await outboxd(t, ["replica", "status", "--config", replica.file]);
  assert.ok(table.stdout.includes(`as it was at ${latest_at}`), table.stdout);

  const dataDir = path.join(scratchFolder(t), "data");
  const keyless = await outboxd(t, ["restore", replica.url, "--data-dir", dataDir]);
  assert.equal(keyless.code, 1);
  assert.match(keyless.stderr, /encrypted.*key_file/s);
  assert.deepEqual(fs.readdirSync(dataDir), []);
  assert.match((await replica.restore(dataDir, "--at", times[0])).stdout, /^Restored 1 record,/);
  assert.match((await replica.restore(dataDir)).stderr, /already holds data/);

  fs.truncateSync(
    replica.objects().find((name) => name.includes(`-${Date.parse(times[2])}-`)),
    100,
  );
  const refused = await replica.restore(dataDir, "--force");
  assert.equal(refused.code, 1);
  const [, offered] = refused.stderr.match(/add --at (\S+)/);
  assert.match((await replica.restore(dataDir, "--force", "--at", offered)).stdout, /^Restored 2 records,/);
});

test("a backup that is restored over a replicated box carries its replica on", async (t) => {
  const replica = await folderReplica(t);
  const box = await startBox(t, { config: replica.config });
  const [backup, dataDir] = ["backup.db", "data"].map((name) => path.join(scratchFolder(t), name));
  const run = async (...words) => {
    const { code, stderr } = await outboxd(t, [...words, "--data-dir", box.dataDir, "--config", replica.file]);
    assert.equal(code, 0, stderr);
  };
  await box.put("/v1/records/orders/kept", {});
  await run("backup", backup);
  await box.put("/v1/records/orders/undone", {});
  const { branch } = await replicated(box);
  await box.stop();
  await run("restore", backup, "--force");
  await box.start();
  await box.put("/v1/records/orders/later", {});
  assert.equal((await replicated(box)).branch, branch);
  await box.stop();
  assert.equal((await replica.restore(dataDir)).code, 0);
  assert.deepEqual(await idsIn(await startBox(t, { dataDir, config: replica.key.config })), ["kept", "later"]);
});

test("restore --at refuses a time in a run of 1970, and --moment takes its moments", async (t) => {
  const replica = await folderReplica(t);
  const clock = settableClock(t);
  const box = await startBox(t, { config: replica.config, env: clock.env });
  const work = async (id) => {
    await box.put(`/v1/records/orders/${id}`, {});
    const { last_at } = await replicated(box);
    await box.stop();
    return last_at;
  };
  const evening = await work("a");
  clock.setTo("1970-01-02T00:00:00Z");
  await box.start();
  await work("b");
  clock.setDays(1);
  await box.start();
  await work("c");

  const dataDir = path.join(scratchFolder(t), "data");
  const refused = await replica.restore(dataDir, "--at", new Date(Date.parse(evening) + 3_600_000).toISOString());
  assert.equal(refused.code, 1);
  assert.match(refused.stderr, /clock was wrong.*was written between .*--moment \d+/s);
  const { branches } = JSON.parse((await outboxd(t, ["replica", "status", replica.url, "--json"])).stdout);
  const doubted = branches[0].spans.find((span) => !span.dated);
  assert.match((await replica.restore(dataDir, "--moment", "last")).stderr, /--moment must be a number/);
  assert.match(
    (await replica.restore(dataDir, "--moment", `${doubted.last}`)).stdout,
    /^Restored 2 records.*in doubt/s,
  );
});

test("a replica that cannot be written is an alert, and an empty replacement another", async (t) => {
  const replica = await folderReplica(t);
  const box = await startBox(t, { config: replica.config });
  await replicated(box);
  fs.renameSync(replica.folder, `${replica.folder}.away`);
  fs.writeFileSync(replica.folder, "");
  await box.put("/v1/records/orders/1", {});
  assert.match((await untilAlert(box, "replica_behind")).detail, /^The replica is \d+s behind: /);
  fs.rmSync(replica.folder);
  fs.renameSync(`${replica.folder}.away`, replica.folder);
  await untilAlert(box, "replica_behind", false);
  await box.stop();

  const objects = replica.objects();
  const empty = await startBox(t, { config: replica.config });
  assert.match((await untilAlert(empty, "replica_conflict")).detail, /holds other data/);
  await empty.stop();
  assert.deepEqual(replica.objects(), objects);
});

test("settings and flags that cannot work are refused", async (t) => {
  const folder = scratchFolder(t);
  const file = path.join(folder, "outboxd.toml");
  const s3 = 'url = "s3://bucket/till"\nendpoint = "http://127.0.0.1:1"\naccess_key = "a"\nsecret_key = "b"';
  for (const [table, complaint] of [
    ['every = "1s"', /replica\.every needs replica\.url/],
    ['url = "ftp://host/till"', /replica\.url/],
    ['url = "file:///mnt/stick"\nkeep = "0s"', /replica\.keep/],
    [s3, /S3 needs a key.*allow_unencrypted/s],
  ]) {
    fs.writeFileSync(file, `[replica]\n${table}`);
    for (const command of ["check", "serve"]) {
      const { code, stderr } = await outboxd(t, [command, "--config", file], { cwd: folder });
      assert.equal(code, 1);
      assert.match(stderr, complaint);
    }
  }
  fs.writeFileSync(file, `[replica]\n${s3}\nallow_unencrypted = true`);
  assert.equal((await outboxd(t, ["check", "--config", file], { cwd: folder })).code, 0);

  const restore = (...words) => outboxd(t, ["restore", ...words, "--data-dir", path.join(folder, "data")]);
  assert.match((await restore(file, "--at", "2026-01-01T00:00:00Z")).stderr, /--at .* a replica/);
  assert.match((await restore(`file://${folder}`, "--at", "noon")).stderr, /--at must be a time/);
  assert.match((await restore(`file://${folder}`)).stderr, /no replica there/);
});
