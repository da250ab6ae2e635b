// The key, and destinations' secrets under it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { filesHolding } from "../support/erasure.js";
import { makeKey } from "../support/keys.js";
import { freePort, run, scratchFolder, until } from "../support/process.js";
import { secret, startReceiver, verify } from "../support/receiver.js";
import { folderReplica, replicated } from "../support/replica.js";

const header = "a-header-that-is-secret";
const urlToken = "a-token-in-the-url";
const nextSecret = `whsec_${Buffer.from("the secret that comes after").toString("base64")}`;
const hookFor = (receiver) =>
  receiver.destination({ url: `${receiver.url}/${urlToken}`, headers: { "X-Key": header }, events: ["orders.*"] });

const secrets = [secret, nextSecret, header, urlToken];
const secretsIn = (bytes) => secrets.filter((each) => bytes.includes(each));
const withKey = (key) => ({ env: { ...process.env, ...(key && { OUTBOXD_ENCRYPTION_KEY_FILE: key.file }) } });

async function backUp(t, box) {
  const file = path.join(scratchFolder(t), "backup.db");
  const result = await outboxd(t, ["backup", file, "--data-dir", box.dataDir]);
  assert.equal(result.code, 0, result.stderr);
  return file;
}

async function assertSigned(receiver, id, keys) {
  const request = await until(id, () =>
    receiver.requests.find((each) => each.json.record_id === id && each.status < 300),
  );
  for (const key of keys) verify(request, key);
  assert.equal(request.headers["x-key"], header);
}

test("a key file is private, is never replaced, and shows a slip in copying", async (t) => {
  const key = await makeKey(t);
  const text = fs.readFileSync(key.file, "utf8");
  assert.equal(fs.statSync(key.file).mode & 0o777, 0o600);
  assert.match((await outboxd(t, ["key", key.file])).stderr, /exists, and was left as it is/);
  assert.equal(fs.readFileSync(key.file, "utf8"), text);

  fs.chmodSync(key.file, 0o640);
  assert.match(await key.rotate(), /Keep a copy of this file elsewhere/);
  assert.equal(fs.statSync(key.file).mode & 0o777, 0o640);
  assert.ok(fs.readFileSync(key.file, "utf8").endsWith(`${text.trim().split("\n").at(-1)}\n`));
  assert.deepEqual(fs.readdirSync(path.dirname(key.file)), ["key"]);

  const slipped = `${text.slice(0, -10)}${text.at(-10) === "A" ? "B" : "A"}${text.slice(-9)}`;
  for (const [content, message] of [
    [slipped, /line 3 is no key, or was copied wrongly/],
    ["", /holds no key/],
    ["x".repeat(100_000), /too large/],
  ]) {
    fs.writeFileSync(key.file, content);
    const result = await outboxd(t, ["check"], { ...withKey(key), cwd: scratchFolder(t) });
    assert.equal(result.code, 1);
    assert.match(result.stderr, message);
    assert.ok(!result.stderr.includes(text.slice(-30, -12)));
  }
});

test("a key seals the secrets that were there before it, and leaves none in any file", async (t) => {
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  // Enough of them to free whole pages.
  for (const name of ["a", "b", "c", "d"]) {
    await box.put(`/v1/destinations/${name}`, { ...hookFor(receiver), headers: { "X-Key": header.repeat(150) } });
  }
  await box.put("/v1/destinations/hook", hookFor(receiver));
  for (const name of ["a", "b", "c", "d"]) await box.delete(`/v1/destinations/${name}`);
  await box.post("/v1/destinations/hook/rotate-secret", { secret: nextSecret });
  assert.equal(secretsIn(fs.readFileSync(await backUp(t, box))).length, 4);
  const { status: _, ...before } = await box.get("/v1/destinations/hook");

  await box.restart("SIGKILL", { config: (await makeKey(t)).config });
  const { status: __, ...after } = await box.get("/v1/destinations/hook");
  assert.deepEqual(after, before);
  await box.put("/v1/destinations/later", { ...hookFor(receiver), events: ["other.*"] });
  await box.put("/v1/records/orders/1", {});
  await assertSigned(receiver, "1", [secret, nextSecret]);

  assert.deepEqual(secretsIn((await box.request("GET", "/v1/backup")).bytes), []);
  assert.deepEqual(secretsIn(fs.readFileSync(await backUp(t, box))), []);
  await box.stop("SIGKILL");
  for (const each of secrets) assert.deepEqual(filesHolding(box.dataDir, each), []);
});

test("a wrong or missing key is refused, and changes nothing", async (t) => {
  const [key, other] = [await makeKey(t), await makeKey(t)];
  const receiver = await startReceiver(t, () => 500);
  const box = await startBox(t, { config: key.config });
  await box.put("/v1/destinations/hook", hookFor(receiver));
  await box.put("/v1/records/orders/owed", {});
  const backup = await backUp(t, box);
  await box.stop();

  const database = path.join(box.dataDir, "outboxd.db");
  const bytes = fs.readFileSync(database);
  for (const [given, message] of [
    [null, /encrypted with key [0-9a-f]{16}, and no key is set/],
    [other, /encrypted with key [0-9a-f]{16}, which is not in the key file/],
    [{ file: `${key.file}.gone` }, /Cannot read the key file/],
  ]) {
    for (const command of [
      ["serve", "--listen", `127.0.0.1:${await freePort()}`],
      ["check"],
      ["restore", backup, "--force"],
      ["salvage", backup, "--force"],
    ]) {
      const result = await outboxd(t, [...command, "--data-dir", box.dataDir], withKey(given));
      assert.equal(result.code, 1, command[0]);
      assert.match(result.stderr, message);
      assert.ok(bytes.equals(fs.readFileSync(database)), command[0]);
    }
  }
  assert.equal((await outboxd(t, ["check", "--data-dir", box.dataDir], withKey(key))).code, 0);
});

test("after a rotation old backups still restore, and new ones need only the new key", async (t) => {
  const key = await makeKey(t);
  const receiver = await startReceiver(t, () => 500);
  const box = await startBox(t, { config: key.config });
  await box.put("/v1/destinations/hook", hookFor(receiver));
  await box.put("/v1/records/orders/owed", {});
  const old = await backUp(t, box);
  await key.rotate();
  await box.restart();
  const recent = await backUp(t, box);
  await box.stop();

  const restore = (file) => outboxd(t, ["restore", file, "--data-dir", box.dataDir, "--force"], withKey(key));
  assert.equal((await restore(old)).code, 0);
  fs.writeFileSync(key.file, fs.readFileSync(key.file, "utf8").trim().split("\n").slice(0, -1).join("\r\n"));
  assert.match((await restore(old)).stderr, /which is not in the key file/);
  assert.equal((await restore(recent)).code, 0);
  receiver.answer = () => 204;
  await box.start();
  await box.post("/v1/destinations/hook/retry");
  await assertSigned(receiver, "owed", [secret]);
});

test("a lost key costs no record, and nothing owed to a destination that the file describes", async (t) => {
  const receiver = await startReceiver(t, () => 500);
  const box = await startBox(t, { config: (await makeKey(t)).config });
  for (const name of ["hook", "forgotten"]) await box.put(`/v1/destinations/${name}`, hookFor(receiver));
  await box.put("/v1/records/orders/owed", {});
  const backup = await backUp(t, box);
  await box.stop();

  const config = path.join(scratchFolder(t), "spare.toml");
  const fields = `kind = "webhook"\nurl = "${receiver.url}"\nsecret = "${nextSecret}"\nheaders = { X-Key = "${header}" }`;
  fs.writeFileSync(config, `[destinations.hook]\n${fields}\n`);
  const flags = ["--data-dir", box.dataDir, "--force", "--without-key", "--config", config];
  const result = await outboxd(t, ["restore", backup, ...flags]);
  assert.match(result.stdout, /forgotten is left out/, result.stderr);
  receiver.answer = () => 204;
  await box.start({ config: "" });
  await box.post("/v1/destinations/hook/retry");
  await assertSigned(receiver, "owed", [nextSecret]);
  assert.equal(await box.lane("forgotten"), undefined);
});

test("sealed settings that are damaged are mended from their spare, or else cost that destination alone", async (t) => {
  const receiver = await startReceiver(t);
  const key = await makeKey(t);
  const box = await startBox(t, { config: key.config });
  for (const name of ["hook", "other"]) await box.put(`/v1/destinations/${name}`, hookFor(receiver));
  const names = async (each) => (await each.list("/v1/destinations")).map(({ name }) => name).sort();
  const harm = async (more = "") => {
    await box.stop();
    const sql = `UPDATE destinations SET spec = replace(spec, 'A', 'B') WHERE name = 'hook'; ${more}`;
    assert.equal((await run(t, "sqlite3", [path.join(box.dataDir, "outboxd.db"), sql])).code, 0);
  };
  await harm();
  await box.start();
  assert.deepEqual(await names(box), ["hook", "other", "search"]);

  await harm("DELETE FROM spares");
  const dataDir = path.join(scratchFolder(t), "data");
  const salvaged = await outboxd(t, ["salvage", box.dataDir, "--data-dir", dataDir], withKey(key));
  assert.match(salvaged.stdout, /destinations are lost or altered/, salvaged.stderr);
  assert.deepEqual(await names(await startBox(t, { config: key.config, dataDir })), ["other", "search"]);
});

test("a replica follows a first key and a rotation, and then needs only the newest key", async (t) => {
  const replica = await folderReplica(t);
  const { key } = replica;
  const box = await startBox(t, { config: replica.config.replace(key.config, "") });
  await box.put("/v1/destinations/hook", hookFor(await startReceiver(t)));
  let { snapshot } = await replicated(box);
  const restartToSnapshot = async () => {
    await box.restart("SIGTERM", { config: replica.config });
    const before = snapshot.last_at;
    await until("a new snapshot", async () => {
      ({ snapshot } = await replicated(box));
      return snapshot.last_at !== before;
    });
  };
  await restartToSnapshot();
  const first = fs.readFileSync(key.file, "utf8");
  await key.rotate();
  await restartToSnapshot();
  await box.put("/v1/records/orders/1", {});
  await box.stop();

  const newest = fs.readFileSync(key.file, "utf8").replace(first.trim().split("\n").at(-1), "");
  const dataDir = path.join(scratchFolder(t), "data");
  fs.writeFileSync(key.file, first);
  assert.match((await replica.restore(dataDir)).stderr, /which is not in the key file/);
  fs.writeFileSync(key.file, newest);
  const restored = await replica.restore(dataDir);
  assert.match(restored.stdout, /^Restored 1 record/, restored.stderr);
  for (const each of secrets) assert.deepEqual(filesHolding(dataDir, each), []);
});
