// Real files: a small file system that can be filled, and what a folder holds.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { launch, scratchFolder, until } from "./process.js";

export const MiB = 1024 * 1024;

/** A tmpfs in a mount namespace of its own, which needs no root. Only programs run under `wrapper` see it. */
export async function smallDisk(t, bytes) {
  const folder = scratchFolder(t);
  const script = `mount -t tmpfs -o size=${bytes} tmpfs "$0" && echo mounted && exec cat`;
  const holder = launch(t, "unshare", ["-rm", "sh", "-c", script, folder]);
  await until("the tmpfs", () => holder.ended || holder.stdout);
  assert.ok(!holder.ended, `this test needs unprivileged user namespaces: ${holder.stderr}`);

  const fromOutside = `/proc/${holder.child.pid}/root${folder}`;
  const filler = path.join(fromOutside, "filler");
  return {
    folder,
    fromOutside,
    wrapper: ["nsenter", `--target=${holder.child.pid}`, "--user", "--mount", "--preserve-credentials"],
    /** Takes what is free at this moment, but for `spare` bytes. */
    fill(spare = 0) {
      const { bavail, bsize } = fs.statfsSync(fromOutside);
      try {
        fs.appendFileSync(filler, Buffer.alloc(bavail * bsize - spare));
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    },
    free: () => fs.rmSync(filler),
  };
}

/** For each file under `folder`, a digest of its bytes and when it was last written. */
export function fingerprint(folder) {
  const files = {};
  for (const entry of fs.readdirSync(folder, { withFileTypes: true })) {
    const file = path.join(folder, entry.name);
    if (entry.isDirectory()) files[entry.name] = fingerprint(file);
    if (!entry.isFile()) continue;
    files[entry.name] =
      `${createHash("sha256").update(fs.readFileSync(file)).digest("hex")} ${fs.statSync(file).mtimeMs}`;
  }
  return files;
}

/** Like `cp -r`, which passes over sockets. */
export const copyFolder = (from, to) =>
  fs.cpSync(from, to, { recursive: true, filter: (file) => !fs.statSync(file).isSocket() });
