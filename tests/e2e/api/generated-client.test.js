import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { root, run, scratchFolder } from "../support/process.js";

const expected = {
  pulled: [["orders.created"], 1],
  sold: [null, 2],
  totals: [
    ["0000000002", 100],
    ["0000000001", 12.5],
  ],
  report: [[1, 2, 112.5]],
};

test("a client that openapi-typescript generates with default options makes a destination, writes, queries and pulls", async (t) => {
  const box = await startBox(t);
  const folder = scratchFolder(t);
  for (const name of ["package.json", "shop.ts"])
    fs.copyFileSync(path.join(root, "tests/client", name), path.join(folder, name));
  fs.symlinkSync(path.join(root, "tests/client/node_modules"), path.join(folder, "node_modules"));
  fs.writeFileSync(path.join(folder, "openapi.json"), (await box.request("GET", "/openapi.json")).text);
  for (const [tool, ...words] of [
    ["tests/client/node_modules/.bin/openapi-typescript", "openapi.json", "--output", "api.ts"],
    ["node_modules/.bin/tsc", "--strict", "--skipLibCheck", "--module", "nodenext", "--target", "es2022", "shop.ts"],
  ]) {
    const { code, stdout, stderr } = await run(t, path.join(root, tool), words, { cwd: folder });
    assert.equal(code, 0, stdout + stderr);
  }
  assert.doesNotMatch(fs.readFileSync(path.join(folder, "api.ts"), "utf8"), /^ {5,}.*Record<string, never>/m);
  const { runShop } = await import(path.join(folder, "shop.js"));
  assert.deepEqual(await runShop(box.url), expected);
});

test("so does one that openapi-python-client generates", async (t) => {
  const box = await startBox(t);
  const cwd = scratchFolder(t);
  const tools = path.join(root, ".deps/python/bin");
  const env = { ...process.env, PATH: `${tools}:${process.env.PATH}`, PYTHONPATH: path.join(cwd, "outboxd-client") };
  const made = await run(t, "openapi-python-client", ["generate", "--url", `${box.url}/openapi.json`], { cwd, env });
  assert.equal(made.code, 0, made.stdout + made.stderr);
  assert.doesNotMatch(made.stdout + made.stderr, /will not be generated|Unable to process/);
  const { code, stdout, stderr } = await run(t, "python", [path.join(root, "tests/client/shop.py"), box.url], {
    cwd,
    env,
  });
  assert.equal(code, 0, stderr);
  assert.deepEqual(JSON.parse(stdout), expected);
});
