// The manual's worked examples, run as they are written, on other ports.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { binary } from "../e2e/support/box.js";
import { defer, freePort, launch, root, scratchFolder, until } from "../e2e/support/process.js";

// A reader takes a moment between commands, so one that shows its output may be repeated until it does.
const shows = `shows() {
  for _ in $(seq 600); do
    got=$(eval "$1" 2>&1) || true
    [[ $got == "$2" ]] && return
    sleep 0.1
  done
  printf '%s\\ngave\\n%s\\n' "$1" "$got" >&2
  return 1
}`;

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function scriptOf(language, text) {
  if (language === "sh") return text;
  const steps = [...text.matchAll(/^\$ (.*)\n((?:[^$].*\n)*)/gm)];
  return steps.map(([, command, output]) => `shows ${quoted(command)} ${quoted(output.trimEnd())}\n`).join("");
}

async function follow(t, name) {
  const folder = scratchFolder(t);
  const ports = { 8470: await freePort(), 8471: await freePort(), 1883: await freePort() };
  const page = fs
    .readFileSync(path.join(root, "docs", name), "utf8")
    .replaceAll("outboxd listen --", "outboxd listen --port 8471 --")
    .replace(/\b(8470|8471|1883)\b/g, (port) => ports[port]);
  let script = "";
  for (const [, file, language, text] of page.matchAll(/(?:Save this as `([\w.-]+)`[^`]*)?```(\w+)\n(.*?)```/gs)) {
    if (file) fs.writeFileSync(path.join(folder, file), text);
    else script += scriptOf(language, text);
  }
  assert.match(script, /^shows /m);
  fs.symlinkSync(binary, path.join(folder, "outboxd"));
  const env = {
    ...process.env,
    PATH: [folder, path.join(root, ".deps/mosquitto/usr/sbin"), process.env.PATH].join(":"),
    OUTBOXD_LISTEN: `127.0.0.1:${ports[8470]}`,
    OUTBOXD_URL: `http://127.0.0.1:${ports[8470]}`,
  };
  const whole = `${shows}\ntrap 'echo "Stopped short."' ERR\n${script}\necho "The end."\nwait`;
  const shell = launch(t, "bash", ["-eE", "-c", whole], { cwd: folder, env, detached: true });
  defer(t, () => process.kill(-shell.child.pid, "SIGKILL"));
  await until("the last step", () => /The end\.|Stopped short\./.test(shell.stdout), 120);
  assert.match(shell.stdout, /The end\./, shell.stderr);
}

describe("the manual's example works as written", { concurrency: true }, () => {
  for (const name of ["example-worker.md", "example-gateway.md", "example-recovery.md"])
    test(name, (t) => follow(t, name));
});
