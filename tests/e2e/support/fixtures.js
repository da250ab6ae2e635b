// What each released version stored. tests/fixtures/make.js shows what a fixture holds.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { outboxd } from "./box.js";
import { root, run } from "./process.js";

export const fixtures = path.join(root, "tests/fixtures");
export const versions = fs.readdirSync(fixtures).filter((name) => /^\d/.test(name));
assert.ok(versions.includes("0.1.0") && versions.includes("0.2.0"));

export const readHolds = (fixture) => JSON.parse(fs.readFileSync(path.join(fixture, "holds.json"), "utf8"));

/** Later versions may add fields to what they show, and must keep those that were there. */
export function assertHolds(actual, stored, where) {
  if (stored === null || typeof stored !== "object") return assert.equal(actual, stored, where);
  if (Array.isArray(stored)) assert.equal(actual.length, stored.length, where);
  for (const key of Object.keys(stored)) assertHolds(actual?.[key], stored[key], `${where}.${key}`);
}

// RocksDB writes the host name into its files.
export const wrapper = ["unshare", "--map-root-user", "--uts", "sh", "-c", 'hostname fixture && exec "$@"', "sh"];

/** Stops the box, and fills `folder` with its data, a backup, what they hold, and the files in `more` by name. */
export async function keepFixture(t, box, folder, holds, more = {}) {
  await box.stop();
  fs.rmSync(folder, { recursive: true, force: true });
  const filter = (file) => !/(ballast|\.sock|-shm)$/.test(file);
  for (const [name, source] of Object.entries({ data: box.dataDir, ...more })) {
    fs.cpSync(source, path.join(folder, name), { recursive: true, filter });
  }
  const { code, stderr } = await outboxd(t, ["backup", path.join(folder, "backup.db"), "--data-dir", box.dataDir]);
  assert.equal(code, 0, stderr);
  fs.writeFileSync(path.join(folder, "holds.json"), `${JSON.stringify(holds, null, 2)}\n`);
  // The program writes for its owner alone, and the release is tested by another user.
  await run(t, "chmod", ["-R", "a+rX", folder]);
}

/** The URL and the `x-` headers of each request that a receiver has had, by URL. */
export const requestsOf = (receiver) =>
  receiver.requests
    .map(({ url, headers }) => ({
      url,
      ...Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("x-"))),
    }))
    .sort((left, right) => left.url.localeCompare(right.url));
