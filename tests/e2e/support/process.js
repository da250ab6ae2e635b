// Scratch folders, ports, child processes and waiting, each tied to the life of one test.
import { spawn } from "node:child_process";
import dgram from "node:dgram";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../../..", import.meta.url));

const cleanups = new WeakMap();
const ended = new WeakSet();

/** Runs `cleanup` when the test ends, last registered first. */
export function defer(t, cleanup) {
  // A test can end while it is still starting a server, which must then get no further.
  if (ended.has(t)) {
    cleanup();
    throw new Error("the test has ended");
  }
  if (!cleanups.has(t)) {
    cleanups.set(t, []);
    t.after(async () => {
      ended.add(t);
      const errors = [];
      for (const each of cleanups.get(t).reverse()) await (async () => each())().catch((error) => errors.push(error));
      if (errors.length > 0) throw errors[0];
    });
  }
  cleanups.get(t).push(cleanup);
}

export function scratchFolder(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-e2e-"));
  defer(t, () => fs.rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** A free port below the ephemeral range, so that no outgoing connection takes it while its server is stopped. */
export async function freePort() {
  for (;;) {
    const port = 12000 + Math.floor(Math.random() * 20000);
    // The UDP port of the same number, held until this process ends, tells every test process that it is given out.
    const token = dgram.createSocket("udp4").unref().bind(port, "127.0.0.1");
    if (!(await once(token, "listening").catch(() => false))) {
      token.close();
      continue;
    }
    const probe = net.createServer().listen(port, "127.0.0.1");
    const free = await once(probe, "listening").catch(() => false);
    await new Promise((closed) => probe.close(closed));
    if (free) return port;
  }
}

/** Polls until `check` gives something truthy, and returns that. The limit only ends a test that hangs. */
export async function until(what, check, seconds = 90) {
  const deadline = Date.now() + seconds * 1000;
  for (let pause = 2; ; pause = Math.min(pause * 2, 50)) {
    const result = await check();
    if (result) return result;
    if (Date.now() > deadline) throw new Error(`gave up waiting for ${what}`);
    await sleep(pause);
  }
}

/** Starts a program that is killed when the test ends. `stdout` and `stderr` grow as it prints. */
export function launch(t, command, args, options = {}) {
  const child = spawn(command, args, options);
  const program = { child, stdout: "", stderr: "", ended: false };
  for (const name of ["stdout", "stderr"]) {
    child[name]?.setEncoding("utf8").on("data", (text) => {
      program[name] += text;
    });
  }
  program.exit = once(child, "close").then(([code, signal]) => {
    program.ended = true;
    return code ?? signal;
  });
  program.stop = (signal = "SIGTERM") => {
    child.kill(signal);
    return program.exit;
  };
  defer(t, () => program.stop("SIGKILL"));
  return program;
}

/** Runs a program to its end. */
export async function run(t, command, args, { input = "", ...options } = {}) {
  const program = launch(t, command, args, options);
  program.child.stdin.on("error", () => {}).end(input);
  const code = await program.exit;
  return { code, stdout: program.stdout, stderr: program.stderr };
}

/** Calls `work` for each item, `width` at a time. */
export async function inParallel(items, width, work) {
  const queue = items[Symbol.iterator]();
  await Promise.all(
    Array.from({ length: width }, async () => {
      for (const item of queue) await work(item);
    }),
  );
}

export const range = (count) => Array.from({ length: count }, (_, index) => index);
