import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { defer, launch, root, scratchFolder, until } from "../e2e/support/process.js";

const read = (file) => fs.readFileSync(path.join(root, file), "utf8");

test("the README's quick start works as written", async (t) => {
  const [first, second] = [...read("README.md").matchAll(/```sh\n(.*?)```/gs)].map((block) => block[1]);
  const terminal = (script) => {
    const env = { ...process.env, OUTBOXD_DATA_DIR: scratchFolder(t) };
    const shell = launch(t, "bash", ["-e", "-c", `${script}\nwait`], { cwd: root, env, detached: true });
    defer(t, () => shell.ended || process.kill(-shell.child.pid, "SIGKILL"));
    return shell;
  };

  const server = terminal(first);
  await until("the server", () => server.ended || server.stdout.includes("listening on"), 600);
  assert.ok(!server.ended, server.stderr);
  const user = terminal(second);
  const promised = ["signature valid", '"indexed":true', '"snippet":"Baden-Württemberg'];
  await until("what the README promises", () => user.ended || promised.every((text) => user.stdout.includes(text)));
  assert.ok(!user.ended, user.stderr);
});

test("every link in the manual leads to a file", () => {
  const pages = ["README.md", ...fs.readdirSync(path.join(root, "docs")).map((name) => `docs/${name}`)];
  for (const page of pages.filter((name) => name.endsWith(".md"))) {
    for (const [, target] of read(page).matchAll(/\]\((?!https?:|#)([^)#]+)/g)) {
      assert.ok(fs.existsSync(path.join(root, path.dirname(page), target)), `${page} links to ${target}`);
    }
  }
});
