// The files in packaging/ agree with the program.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { outboxd, startBox } from "../support/box.js";
import { root } from "../support/process.js";
import { secret } from "../support/receiver.js";

const read = (name) => fs.readFileSync(path.join(root, "packaging", name), "utf8");

test("the sample configuration starts the box as it is", async (t) => {
  const box = await startBox(t, { config: read("outboxd.toml") });
  assert.equal((await box.put("/v1/records/orders/1", {})).changed, true);
});

test("every line of the sample configuration can be uncommented", async (t) => {
  const box = await startBox(t);
  await box.stop();
  const { cert, key } = await (await makeAuthority(t)).issue("IP:127.0.0.1");
  fs.writeFileSync(path.join(box.folder, "certificate.pem"), cert);
  fs.writeFileSync(path.join(box.folder, "key.pem"), key);
  await outboxd(t, ["key", path.join(box.folder, "key")]);
  const file = path.join(box.folder, "uncommented.toml");
  const env = { ...process.env, BACK_OFFICE_SECRET: secret, MAIL_PASSWORD: "password", MEILISEARCH_KEY: "key" };
  const check = (text) => {
    fs.writeFileSync(file, text);
    return outboxd(t, ["check", "--config", file], { env });
  };
  const uncommented = read("outboxd.toml")
    .replaceAll(/^#(?=\S)/gm, "")
    .replaceAll("/var/lib/outboxd", box.dataDir)
    .replaceAll("/etc/outboxd", box.folder);
  const good = await check(uncommented);
  assert.equal(good.code, 0, good.stdout + good.stderr);
  assert.equal((await check(uncommented.replace("topic =", "topik ="))).code, 1);
});

test("the man page has every command, and no flag that its command lacks", async (t) => {
  const page = read("outboxd.1").replaceAll(/\\f[BIR]|\\(?=-)|^\.B /gm, "");
  const commandsPart = page.split(/^\.SH /m).find((part) => part.startsWith("COMMANDS"));
  const entries = [...commandsPart.matchAll(/^\.TP\n(.*)/gm)].map(([, line]) => line);
  const help = (await outboxd(t, ["--help"])).stdout.split("Subcommands:")[1];
  assert.deepEqual(entries.map((line) => line.split(" ")[0]).sort(), help.match(/(?<=^ {2})[a-z-]+/gm).sort());
  for (const line of entries) {
    const words = line.match(/^token \w+|^\S+/)[0].split(" ");
    const { stdout } = await outboxd(t, [...words, "--help"]);
    for (const flag of line.match(/--[a-z-]+/g) ?? []) assert.ok(stdout.includes(flag), `${words} ${flag}`);
  }
});
