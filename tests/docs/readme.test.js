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

const anchorsIn = (page) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

test("every link in the manual leads to a file, and to a heading if it names one", () => {
  const pages = ["README.md", "CHANGELOG.md", ...fs.readdirSync(path.join(root, "docs")).map((name) => `docs/${name}`)];
  for (const page of pages.filter((name) => name.endsWith(".md"))) {
    for (const [link, file, anchor] of read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
      const target = file ? path.join(path.dirname(page), file) : page;
      assert.ok(fs.existsSync(path.join(root, target)), `${page} links to ${link}`);
      assert.ok(!anchor || anchorsIn(target).includes(anchor), `${page} links to ${link}`);
    }
  }
});
