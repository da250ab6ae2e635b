import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { root, run, scratchFolder } from "../support/process.js";

test("a client that openapi-typescript generates with default options compiles, writes and queries", async (t) => {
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
  assert.deepEqual(await runShop(box.url), {
    sold: [null, 2],
    totals: [
      ["0000000002", 100],
      ["0000000001", 12.5],
    ],
    report: [[1, 2, 112.5]],
  });
});
