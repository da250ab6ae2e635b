// What a real Meilisearch searches, and when it takes a destination's settings.
import assert from "node:assert/strict";
import test from "node:test";
import { isDeepStrictEqual } from "node:util";
import { startBox } from "../support/box.js";
import { startMeilisearch } from "../support/meilisearch.js";
import { range, until } from "../support/process.js";

test("an index's settings", { concurrency: 3 }, async (t) => {
  const meili = await startMeilisearch(t);
  const sharing = [];
  const it = (name, check) => sharing.push(t.test(name, check));

  /** A box that writes to the index `uid`. */
  async function boxFor(t, uid, fields, name = "harbour") {
    const box = await startBox(t, { config: `name = "${name}"` });
    await box.delete("/v1/destinations/search");
    box.configure = (changed) => box.put("/v1/destinations/meili", meili.destination(changed));
    box.store = async (id, data) => assert.ok((await box.put(`/v1/records/${uid}/${id}?wait=30s`, data)).indexed);
    await box.configure(fields);
    return box;
  }
  const listPath = (uid) => `/indexes/${uid}/settings/searchable-attributes`;
  const untilFinds = (uid, words, ids) =>
    until(`${words} to find ${ids}`, async () => isDeepStrictEqual(await meili.find(uid, words), ids));

  it("a search finds a record by its fields and id, and never by the box's name, key or version", async (t) => {
    const box = await boxFor(t, "found");
    await box.store("alpha", { title: "kettle", note: "copper" });
    await box.store("beta", { title: "copper", maker: { town: "harbour" }, 'größe "x".y': "enormous" });
    await box.store("gamma", { maker: { people: [{ name: "Ingrid" }] } });
    const [{ _outboxd_key, _outboxd }] = await meili.documents("found");
    for (const [words, ids] of [
      ["harbour", ["beta"]],
      [_outboxd_key.split("-")[0], []],
      [`${_outboxd.seq}`, []],
      ["alpha", ["alpha"]],
      ["enormous", ["beta"]],
      ["ingrid", ["gamma"]],
      // Fields rank in the record's order.
      ["copper", ["beta", "alpha"]],
    ]) {
      assert.deepEqual(await meili.find("found", words), ids, words);
    }

    // Each change of the list indexes everything again, so only a new field may cause one.
    const changes = async () => (await meili.get("/tasks?indexUids=found&types=settingsUpdate")).results.length;
    const before = await changes();
    await box.restart();
    await box.store("delta", { note: "tin" });
    assert.equal(await changes(), before);
  });

  it("an index that searches every field is mended with no write, and keeps others' fields", async (t) => {
    const box = await boxFor(t, "old");
    await box.store("1", { title: "kettle" });
    await box.stop();
    await meili.task("DELETE", listPath("old"));
    await meili.task("POST", "/indexes/old/documents", [{ _outboxd_key: "2", _outboxd: { id: "2" }, hue: "teal" }]);
    assert.deepEqual(await meili.find("old", "harbour"), ["1"]);
    await box.start();
    await untilFinds("old", "harbour", []);
    assert.deepEqual([await meili.find("old", "kettle"), await meili.find("old", "teal")], [["1"], ["2"]]);
  });

  it("boxes that share an index keep each other's fields", async (t) => {
    const boxes = await Promise.all(["north", "south"].map((name) => boxFor(t, "shared", {}, name)));
    await boxes[0].store("1", { title: "kettle" });
    await boxes[1].store("2", { hue: "teal" });
    await boxes[0].store("3", { size: "large" });
    const found = await Promise.all(["kettle", "teal", "large", "south"].map((word) => meili.find("shared", word)));
    assert.deepEqual(found, [["1"], ["2"], ["3"], []]);
  });

  it("a user's own list stays, whether written in Meilisearch, edited from ours or given in settings", async (t) => {
    const box = await boxFor(t, "own");
    await box.store("0", { title: "kettle", note: "private" });
    const edited = (await meili.get(listPath("own"))).filter((name) => name !== "note");
    for (const [at, list] of [edited, ["title"]].entries()) {
      await meili.task("PUT", listPath("own"), list);
      await box.configure({ settings: { stopWords: [`word${at}`] } });
      await box.store("1", { [`new${at}`]: "x" });
      assert.deepEqual(await meili.get(listPath("own")), list);
    }
    for (const [at, list] of [["note"], ["*"]].entries()) {
      await box.configure({ settings: { searchableAttributes: list } });
      await box.store("1", { [`newer${at}`]: "x" });
      assert.deepEqual(await meili.get(listPath("own")), list);
    }
    await box.configure();
    await untilFinds("own", "harbour", []);
    assert.deepEqual(await meili.find("own", "private"), ["0"]);
  });

  it("a change reaches every index with no write, and takes back what it leaves out", async (t) => {
    // One of them is not of the box's making.
    await meili.task("PATCH", "/indexes/given/settings", { sortableAttributes: ["price"] });
    const typoTolerance = { enabled: false, minWordSizeForTypos: { oneTypo: 3 } };
    const box = await boxFor(t, "made", { settings: { stopWords: ["a"], synonyms: { pot: ["pan"] }, typoTolerance } });
    await box.store("1", { paid: true });
    await box.put("/v1/records/given/1?wait=30s", { paid: true });

    const settings = { filterableAttributes: ["paid"], synonyms: { cup: ["mug"] }, typoTolerance: { enabled: false } };
    await box.configure({ settings });
    for (const uid of ["made", "given"]) {
      const now = await until("the settings", async () => {
        const found = await meili.get(`/indexes/${uid}/settings`);
        return found.filterableAttributes.length > 0 && found;
      });
      const { enabled, minWordSizeForTypos } = now.typoTolerance;
      assert.deepEqual(
        [now.stopWords, now.synonyms, enabled, minWordSizeForTypos.oneTypo],
        [[], settings.synonyms, false, 5],
      );
      assert.deepEqual(now.sortableAttributes, uid === "given" ? ["price"] : []);
    }

    await box.configure({ settings: { rankingRules: ["none"] } });
    await until("the refusal", () => /the index made: .*invalid_settings_ranking_rules/.test(box.log));
  });

  it("a key that may not read the list leaves it alone, but does not let one of ours go stale", async (t) => {
    const api_key = await meili.keyFor([
      "documents.*",
      "indexes.get",
      "indexes.create",
      "settings.update",
      "tasks.get",
    ]);
    const box = await boxFor(t, "blind", { api_key });
    await box.store("1", { title: "kettle" });
    assert.deepEqual(await meili.get(listPath("blind")), ["*"]);
    await until("the warning", () => /the index blind .*settings\.get and stats\.get/.test(box.log));

    await box.configure();
    await untilFinds("blind", "harbour", []);
    await box.store("2", { size: "large" });
    await box.configure({ api_key });
    await box.put("/v1/records/blind/3", { hue: "teal" });
    await box.untilLane("meili", (lane) => /It needs .*stats\.get/.test(lane.last_error));
    await box.configure();
    assert.equal((await box.drained("meili")).dead, 0);
    assert.deepEqual(await meili.find("blind", "teal"), ["3"]);
  });

  it("an index with too many fields to name searches them all", async (t) => {
    const box = await boxFor(t, "wide");
    await box.store("1", Object.fromEntries(range(1000).map((n) => [`f${n}`, "x"])));
    assert.deepEqual(await meili.find("wide", "harbour"), []);
    await box.store("2", { last: "kettle" });
    assert.deepEqual([await meili.get(listPath("wide")), await meili.find("wide", "kettle")], [["*"], ["2"]]);
  });

  await Promise.all(sharing);
});
