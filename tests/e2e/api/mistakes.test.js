// Commands that are given the wrong sort of path, or a configuration that is not all for them.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { binary, outboxd, startBox } from "../support/box.js";
import { run, scratchFolder } from "../support/process.js";

test("an address, a ~ or a - is never made into a local folder or file", async (t) => {
  const box = await startBox(t);
  const cwd = scratchFolder(t);
  const config = path.join(box.folder, "other.toml");
  const refused = async (name, ...args) => {
    const { code, stderr } = await outboxd(t, args, { cwd });
    assert.notEqual(code, 0);
    assert.match(stderr, new RegExp(`${name}.* must be a local path`));
  };
  for (const place of ["s3://bucket/x", "nas:/backups", "ann@nas:backups", "~/backups"]) {
    fs.writeFileSync(config, `[backup]\nfolder = "${place}"`);
    await refused("backup.folder", "serve", "--config", config);
    await refused("data_dir", "serve", "--data-dir", place);
    await refused("FILE", "backup", place, "--data-dir", box.dataDir);
    await refused("FILE", "export", "orders", place, "--url", box.url);
  }
  await refused("data_dir", "serve", "--data-dir", "-");
  assert.deepEqual(fs.readdirSync(cwd), []);
  assert.equal((await outboxd(t, ["backup", "at-12:00.db", "--data-dir", box.dataDir], { cwd })).code, 0);
});

test("backup - writes to a pipe, and restore - reads one", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/orders/1", { item: "teapot" });
  const cwd = scratchFolder(t);
  const shell = (line) => run(t, "bash", ["-o", "pipefail", "-c", line, binary, box.dataDir], { cwd });
  const piped = await shell('"$0" backup - --data-dir "$1" | "$0" restore - --data-dir copy');
  assert.equal(piped.code, 0, piped.stderr);
  assert.match(piped.stderr, /Backed up 1 record.* to standard output/);
  assert.deepEqual(fs.readdirSync(cwd), ["copy"]);
  const copy = await startBox(t, { dataDir: path.join(cwd, "copy") });
  assert.deepEqual(await copy.get("/v1/records/orders/1"), { item: "teapot" });

  const full = await shell('"$0" backup - --data-dir "$1" >/dev/full');
  assert.deepEqual([full.code, /Backed up/.test(full.stderr)], [1, false]);
  assert.ok(!fs.readdirSync(box.dataDir).some((name) => name.startsWith("download")));
});

test("only commands that use the destinations need their secrets", async (t) => {
  const config = '[destinations.erp]\nkind = "webhook"\nurl = "http://127.0.0.1:9/"\nsecret = "$' + '{ERP_SECRET}"';
  const box = await startBox(t, { config, env: { ERP_SECRET: `whsec_${"A".repeat(32)}` } });
  const flags = ["--config", path.join(box.folder, "outboxd.toml"), "--data-dir"];
  const file = path.join(box.folder, "backup.db");
  for (const args of [
    ["backup", file, ...flags, box.dataDir],
    ["restore", file, ...flags, path.join(box.folder, "copy")],
    ["token", "create", "till", "--scope", "read", ...flags, box.dataDir],
    ["token", "list", ...flags, box.dataDir],
    ["token", "revoke", "till", ...flags, box.dataDir],
  ]) {
    const { code, stderr } = await outboxd(t, args);
    assert.equal(code, 0, stderr);
  }
  for (const command of ["check", "serve"]) {
    assert.match((await outboxd(t, [command, ...flags, box.dataDir])).stderr, /line 4: .*ERP_SECRET is not set/);
  }
});

test("check blames the configuration, not the data, where the two do not fit", async (t) => {
  const box = await startBox(t);
  const config = path.join(box.folder, "other.toml");
  fs.writeFileSync(config, '[destinations.search]\nkind = "meilisearch"\nurl = "http://127.0.0.1:7700"');
  const { code, stdout, stderr } = await outboxd(t, ["check", "--config", config, "--data-dir", box.dataDir]);
  assert.equal(code, 1);
  assert.match(stderr, /Configuration: destinations\.search.*stored as index/);
  assert.doesNotMatch(stdout + stderr, /not sound|restore|configuration is valid/);
});
