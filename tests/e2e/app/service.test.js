// What systemd and a container's engine expect of the server.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { binary, outboxd, startBox } from "../support/box.js";
import { launch, root, run, scratchFolder, until } from "../support/process.js";
import { secret } from "../support/receiver.js";

/** A box that reports to a socket as it would to systemd, on a disk that can hang. */
async function supervisedBox(t) {
  const folder = scratchFolder(t);
  const [socket, sign, library] = ["notify", "hang", "hanging_sync.so"].map((name) => path.join(folder, name));
  const source = path.join(root, "tests/e2e/support/hanging_sync.c");
  assert.equal((await run(t, "cc", ["-shared", "-fPIC", "-o", library, source])).code, 0);
  const manager = launch(t, "socat", ["-u", `UNIX-RECV:${socket}`, "-"]);
  await until("the socket", () => fs.existsSync(socket));
  const env = { NOTIFY_SOCKET: socket, WATCHDOG_USEC: "400000", LD_PRELOAD: library, HANG_WHILE: sign };
  return {
    box: await startBox(t, { env }),
    count: (message) => manager.stdout.split(message).length - 1,
    hang: () => fs.writeFileSync(sign, ""),
    release: () => fs.rmSync(sign),
  };
}

describe("under systemd", { concurrency: true }, () => {
  test("a hung sync starves the watchdog and fails /readyz, until it ends", async (t) => {
    const { box, count, hang, release } = await supervisedBox(t);
    await until("the start and the watchdog", () => count("READY=1") === 1 && count("WATCHDOG=1") > 2);
    hang();
    const write = box.put("/v1/records/orders/1", {});
    await until("/readyz to fail", async () => (await box.request("GET", "/readyz")).status === 503);
    const fed = count("WATCHDOG=1");
    assert.match((await box.get("/v1/status")).reason, /Writes are waiting/);
    await new Promise((resolve) => setTimeout(resolve, 500));
    assert.equal(count("WATCHDOG=1"), fed);
    release();
    await write;
    await until("the watchdog", () => count("WATCHDOG=1") > fed);
    await until("/readyz", async () => (await box.request("GET", "/readyz")).status === 200);
    await box.stop();
    await until("the stop's message", () => count("STOPPING=1") === 1);
  });

  test("a stop ends although the disk hangs, and loses nothing", async (t) => {
    const { box, hang, release } = await supervisedBox(t);
    await box.put("/v1/records/orders/1", { total: 5 });
    hang();
    await box.stop();
    assert.match(box.log, /Stopped without waiting longer for the disk/);
    release();
    await box.start();
    assert.deepEqual(await box.get("/v1/records/orders/1"), { total: 5 });
  });

  test("a reload waits, and fails on a bad file", async (t) => {
    const box = await startBox(t, { config: "" });
    const file = path.join(box.folder, "outboxd.toml");
    const reload = (text) => {
      fs.writeFileSync(file, `data_dir = "${box.dataDir}"\n${text}`);
      return outboxd(t, ["reload", "--config", file], { env: { ...process.env, MAINPID: box.program.child.pid } });
    };
    const hasFailed = async () => (await box.get("/v1/status")).alerts.some(({ name }) => name === "reload_failed");
    const hook = `[destinations.erp]\nkind = "webhook"\nurl = "http://127.0.0.1:${box.port}/"\nsecret = "${secret}"`;
    assert.equal((await reload(hook)).code, 0);
    assert.equal((await box.get("/v1/destinations/erp")).kind, "webhook");
    for (const [text, cause] of [
      [hook.replace("url", "urk"), /destinations\.erp/],
      ["[broken", /line 2/],
    ]) {
      const { code, stderr } = await reload(text);
      assert.equal(code, 1);
      assert.match(stderr, cause);
      await until("the alert", hasFailed);
      assert.equal((await reload(hook)).code, 0);
      await until("its end", async () => !(await hasFailed()));
    }
    await box.stop();
    assert.match((await reload(hook)).stderr, /No server answers/);
  });

  test("folders in the private /tmp are refused", async (t) => {
    const folder = scratchFolder(t);
    const [origin, tmp] = ["systemd-private-1-outboxd.service-a/tmp", "tmp"].map((name) => path.join(folder, name));
    for (const each of [origin, tmp]) fs.mkdirSync(each, { recursive: true });
    const inside = ["-rm", "sh", "-c", 'mount --bind "$0" "$1" && shift && exec "$@"', origin, tmp];
    for (const [name, value, setting] of [
      ["OUTBOXD_BACKUP_FOLDER", `${tmp}/backups`, "backup.folder"],
      ["OUTBOXD_REPLICA_URL", `file://${tmp}/replica`, "replica.url"],
    ]) {
      const env = { ...process.env, [name]: value };
      const { code, stderr } = await run(t, "unshare", [...inside, binary, "serve", "--data-dir", `${tmp}-not`], {
        env,
      });
      assert.equal(code, 1);
      assert.ok(stderr.includes(`${setting} is in the service's private temporary folder`), stderr);
    }
  });
});

describe("variables", { concurrency: true }, () => {
  test("a command needs only those that it uses, and finds them beside the file", async (t) => {
    const box = await startBox(t);
    await box.put("/v1/records/orders/1", {});
    await box.stop();
    const [file, backup] = ["outboxd.toml", "backup.db"].map((name) => path.join(box.folder, name));
    const replica = `url = "s3://bucket/till"\nendpoint = "${box.url}"\nallow_unencrypted = true`;
    fs.writeFileSync(
      file,
      `data_dir = "${box.dataDir}"\n[replica]\n${replica}\naccess_key = "\${S3_KEY}"\nsecret_key = "s"`,
    );
    const command = (...words) => outboxd(t, [...words, "--config", file]);
    for (const words of [
      ["backup", backup],
      ["token", "create", "till", "--scope", "read"],
      ["restore", backup, "--force"],
    ]) {
      const { code, stderr } = await command(...words);
      assert.equal(code, 0, stderr);
    }
    assert.match((await command("check")).stdout, /\[replica\] is not checked: .*S3_KEY is not set.*is sound/s);
    for (const words of [["serve"], ["replica", "status"], ["restore", "s3://bucket/till", "--force"]]) {
      assert.match((await command(...words)).stderr, /S3_KEY is not set/);
    }

    const lines = ["# A comment", "S3_KEY=key", "A=old", String.raw`A = "a \"b\" \c"`, String.raw`B='\$'`, "C=file\r"];
    fs.writeFileSync(path.join(box.folder, "environment"), lines.join("\n"));
    assert.doesNotMatch((await command("check")).stdout, /not checked/);
    await box.start({ config: `name = "\${A}|\${B}|\${C}"`, env: { C: "given" } });
    assert.equal((await box.get("/v1/status")).name, String.raw`a "b" \c|\$|given`);
  });

  test("those of a Kubernetes service are passed over, and a misspelt setting is not", async (t) => {
    const env = {
      OUTBOXD_SERVICE_HOST: "10.0.0.11",
      OUTBOXD_SERVICE_PORT: "8470",
      OUTBOXD_SERVICE_PORT_HTTP: "8470",
      OUTBOXD_PORT: "tcp://10.0.0.11:8470",
      OUTBOXD_PORT_8470_TCP_ADDR: "10.0.0.11",
      OUTBOXD_HQ_PORT_443_TCP: "tcp://10.0.0.12:443",
      OUTBOXD_CONFIG_TOML: 'name = "till-3"',
    };
    const box = await startBox(t, { env });
    assert.equal((await box.get("/v1/status")).name, "till-3");
    for (const [wrong, cause] of [
      [{ OUTBOXD_PORT: "8470" }, /OUTBOXD_PORT is not a known setting/],
      [{ OUTBOXD_LOG_LEVL: "debug" }, /OUTBOXD_LOG_LEVL is not a known setting/],
      [{ OUTBOXD_CONFIG_TOML: "name =" }, /OUTBOXD_CONFIG_TOML: line 1/],
      [{ OUTBOXD_CONFIG: "outboxd.toml" }, /not both/],
    ]) {
      assert.match((await outboxd(t, ["check"], { env: { ...process.env, ...env, ...wrong } })).stderr, cause);
    }
  });
});
