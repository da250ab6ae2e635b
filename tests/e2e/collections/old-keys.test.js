// Indexes that an earlier version stored, whose keys had another form.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { built } from "../support/collections.js";
import { assertHolds, fixtures, readHolds } from "../support/fixtures.js";
import { assertProblem } from "../support/problem.js";
import { scratchFolder } from "../support/process.js";

const fixture = path.join(fixtures, "old-keys");

for (const source of ["data folder", "backup"]) {
  test(`a ${source} gets new keys, its unique rules hold at once, and nothing counts as damage`, async (t) => {
    const dataDir = path.join(scratchFolder(t), "data");
    if (source === "backup") {
      fs.copyFileSync(path.join(fixture, "backup.db"), `${dataDir}.db`);
      assert.equal((await outboxd(t, ["restore", `${dataDir}.db`, "--data-dir", dataDir])).code, 0);
    } else {
      fs.cpSync(path.join(fixture, "data"), dataDir, { recursive: true });
    }
    const box = await startBox(t, { dataDir });
    for (const twin of [{ "Art.Nr": "a" }, { at: "2026-03-14T00:00:00Z" }]) {
      assertProblem(await box.request("PUT", "/v1/records/slots/twin", twin), 409, "not_unique", /slots\/2 /);
    }
    await built(box, "slots");
    assertHolds(await box.get("/v1/collections/slots"), readHolds(fixture).settings, "settings");
    for (const sort of ["at", "Art.Nr"]) {
      assert.deepEqual(
        (await box.list(`/v1/records/slots?sort=${sort}`)).map(({ id }) => id),
        ["2", "1", "0"],
      );
    }
    // A backup compares every index with the records.
    const { code, stderr } = await outboxd(t, ["backup", `${dataDir}-copy.db`, "--data-dir", dataDir]);
    assert.equal(code, 0, stderr);
    assert.deepEqual(await box.list("/v1/damage"), []);
  });
}
