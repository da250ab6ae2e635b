import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../e2e/support/box.js";
import { root } from "../e2e/support/process.js";
import { makeReference } from "./reference.js";

test("the reference is what the program declares; ./dev reference makes it so", async (t) => {
  const page = path.join(root, "docs/reference.md");
  const made = await makeReference(t, await startBox(t));
  if (process.env.WRITE_REFERENCE) fs.writeFileSync(page, made);
  assert.equal(fs.readFileSync(page, "utf8"), made);
});
