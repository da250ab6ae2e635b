import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { inParallel, root, scratchFolder } from "../support/process.js";
import { secret, startReceiver, verify } from "../support/receiver.js";

const read = (file) => fs.readFileSync(path.join(root, file), "utf8");
const rowsOf = (text, pattern) => [...text.matchAll(pattern)].map((match) => match.slice(1).map((cell) => cell ?? ""));

/** Name, type and default. A default that is not in backticks is worked out, and so empty in the program's table. */
const documented = rowsOf(read("docs/configuration.md"), /^\| `([\w.]+)` \| (\w+) \| (?:`([^`]+)`|[^`|][^|]*) \|/gm);

/** Tries to start with this file and these variables, and gives the complaint. */
async function refusal(t, toml, variables = {}) {
  const cwd = scratchFolder(t);
  fs.writeFileSync(path.join(cwd, "outboxd.toml"), toml);
  const env = { ...process.env, ...variables };
  const { code, stderr } = await outboxd(t, ["serve", "--config", "outboxd.toml"], { cwd, env, timeout: 60_000 });
  assert.equal(code, 1, `${toml} ${JSON.stringify(variables)}`);
  assert.deepEqual(fs.readdirSync(cwd), ["outboxd.toml"]);
  return stderr;
}

test("the manual gives every setting with its type and default", () => {
  const settings = rowsOf(read("src/app/settings.cpp"), /^ +\{"([\w.]+)", "(\w+)", "([^"]*)"\},$/gm);
  assert.ok(settings.length > 20);
  assert.deepEqual([...documented].sort(), settings.sort());
});

test("the manual gives every error code with its status", () => {
  const sourcesIn = (folder) =>
    fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
      const file = path.join(folder, entry.name);
      return entry.isDirectory() ? sourcesIn(file) : read(file);
    });
  const codes = rowsOf(sourcesIn("src").join(""), /\bCode \w+\{(\d+), "(\w+)"\}/g);
  assert.ok(codes.length > 30);
  assert.deepEqual(rowsOf(read("docs/errors.md"), /^\| (\d+) \| `(\w+)` \|/gm).sort(), codes.sort());
});

test("a wrong value of any setting stops the start, and is named", async (t) => {
  const wrongByType = { duration: "5", size: "5MB", integer: "-1", list: "shop.example" };
  const wrongByName = { data_dir: "", listen: "8470", name: "a\nb", auth: "basic" };
  for (const name of ["log.level", "log.format", "dispatch.mode"]) wrongByName[name] = "other";

  await inParallel(documented, 2, async ([name, type]) => {
    const complaints = [await refusal(t, `${name} = 1.5`)];
    const wrong = wrongByName[name] ?? wrongByType[type];
    const variable = `OUTBOXD_${name.toUpperCase().replace(".", "_")}`;
    if (wrong !== undefined) complaints.push(await refusal(t, "", { [variable]: wrong }));
    for (const complaint of complaints) assert.ok(complaint.includes(`Configuration: ${name} `), complaint);
  });
});

test("unknown settings and broken files stop the start, and are named", async (t) => {
  assert.match(await refusal(t, 'lisen = "127.0.0.1:1"'), /lisen/);
  assert.match(await refusal(t, '[tls]\ncert = "a"'), /tls\.cert\b/);
  assert.match(await refusal(t, "", { OUTBOXD_LISEN: "1" }), /OUTBOXD_LISEN/);
  assert.match(await refusal(t, "\nname = "), /outboxd\.toml: line 2/);
  assert.match(await refusal(t, `name = "\${NOT_SET}"`), /line 1: the variable NOT_SET is not set/);
  assert.match(await refusal(t, '[destinations.erp]\nkind = "webhook"'), /destinations\.erp: url/);
});

test("a data folder keeps the size of page that it was made with", async (t) => {
  assert.match(await refusal(t, 'disk.page_size = "2KiB"'), /disk\.page_size must be 1KiB or 4KiB/);
  const large = 'disk.page_size = "4KiB"';
  for (const [first, later, bytes] of [
    ["", large, 1024],
    [large, "", 4096],
  ]) {
    const box = await startBox(t, { config: first });
    await box.restart("SIGTERM", { config: later });
    await box.stop();
    assert.equal(fs.readFileSync(path.join(box.dataDir, "outboxd.db")).readUInt16BE(16), bytes);
  }
});

test("flags beat variables, which beat the file", async (t) => {
  const config = `auth = "token"\nname = "\${SITE}-$\${n}"`;
  const box = await startBox(t, { config, env: { SITE: "depot", OUTBOXD_AUTH: "none" } });
  assert.equal((await box.get("/v1/status")).name, `depot-\${n}`);
  await box.restart("SIGTERM", { args: ["--auth", "token"] });
  assert.equal((await box.request("GET", "/v1/status")).status, 401);
});

test("the manual's example file works", async (t) => {
  const receiver = await startReceiver(t);
  const config = /```toml\n(.*?)```/s.exec(read("docs/configuration.md"))[1];
  const box = await startBox(t, { config, env: { ERP_URL: receiver.url, ERP_SECRET: secret } });
  await box.put("/v1/records/orders/1", {});
  await receiver.untilRequests(1);
  assert.equal(verify(receiver.requests[0]).source, "till-3");
});
