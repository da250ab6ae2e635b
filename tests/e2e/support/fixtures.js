// What each released version stored. tests/fixtures/make.js shows what a fixture holds.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { root } from "./process.js";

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
