import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { storeAll } from "../support/collections.js";
import { until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const emptied = (box, name) =>
  until(`${name} to expire`, async () => (await box.get(`/v1/collections/${name}`)).records === 0);

test("expired records leave the index, what was owed still goes, and only expire_events tells of it", async (t) => {
  const box = await startBox(t, { config: '[collections.readings]\nexpire_after = "1s"' });
  const receiver = await startReceiver(t);
  await box.put("/v1/destinations/hook", receiver.destination());
  await box.post("/v1/destinations/hook/pause");
  const settings = '{"expire_after":"1s","expire_events":true}';
  const { code, stderr } = await outboxd(t, ["collections", "put", "carts", settings, "--url", box.url]);
  assert.equal(code, 0, stderr);
  await box.put("/v1/records/readings/1?wait=5s", { room: "cellar" });
  await box.put("/v1/records/carts/1?wait=5s", { item: "cellar key" });
  await box.put("/v1/records/rooms/1?wait=5s", { name: "cellar" });
  await box.restart("SIGKILL");

  await emptied(box, "readings");
  await emptied(box, "carts");
  await box.post("/v1/destinations/hook/resume");
  await box.drained("hook");
  await box.drained("search");
  const types = ["carts.created", "carts.deleted", "readings.created", "rooms.created"];
  for (const events of [receiver.events(), await box.list("/v1/events")]) {
    assert.deepEqual(events.map(({ type }) => type).sort(), types);
    assert.deepEqual(events.find(({ type }) => type === "carts.deleted").data, { item: "cellar key" });
  }
  const found = await box.list("/v1/search?q=cellar");
  assert.deepEqual(
    found.map(({ collection }) => collection),
    ["rooms"],
  );
});

test("expiry gives the space back", async (t) => {
  const box = await startBox(t, { config: '[retention]\nevents_age = "1ms"\nevents_size = "1MiB"' });
  const text = "x".repeat(20_000);
  await storeAll(box, "readings", Array(150).fill({ text }));
  await box.put("/v1/records/rooms/1?wait=10s", { name: "cellar" });
  assert.ok((await box.get("/v1/status")).disk.search_bytes > 3_000_000);
  await box.put("/v1/collections/readings?at_most=150", { expire_after: "1s" });
  await emptied(box, "readings");
  await until("the files to shrink", async () => {
    const { disk } = await box.get("/v1/status");
    return disk.database_bytes + disk.search_bytes < 1_000_000;
  });
  assert.equal((await box.list("/v1/search?q=cellar")).length, 1);
});

test("an expire_after that would remove records at once is refused with their count, unless at_most allows it", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "readings", Array(300).fill({}));
  await box.put("/v1/collections/readings", { expire_after: "1h" });
  const shorten = (query) => box.request("PUT", `/v1/collections/readings${query}`, { expire_after: "1ms" });
  const put = (...flags) =>
    outboxd(t, ["collections", "put", "readings", '{"expire_after":"1ms"}', ...flags, "--url", box.url]);

  const { code, stderr } = await put();
  assert.equal(code, 1);
  assert.match(stderr, /300 records would be removed at once.*--at-most 300/s);
  for (const query of ["", "?at_most=299"]) {
    const { status, json } = await shorten(query);
    assert.deepEqual([status, json.code, json.count], [409, "too_many_records", 300]);
  }
  const { records, expire_after } = await box.get("/v1/collections/readings");
  assert.deepEqual([records, expire_after], [300, "1h"]);
  assert.equal((await put("--at-most", "300")).code, 0);
  assert.equal((await shorten("")).status, 200);
  await emptied(box, "readings");
});

test("the settings of expiry are checked, and shown only when set", async (t) => {
  const box = await startBox(t);
  for (const [settings, field] of [
    [{ expire_after: "soon" }, "expire_after"],
    [{ expire_after: "0s" }, "expire_after"],
    [{ expire_after: "3651d" }, "expire_after"],
    [{ expire_events: true }, "expire_events"],
  ]) {
    const { status, json } = await box.request("PUT", "/v1/collections/readings", settings);
    assert.deepEqual([status, json.field], [422, field]);
  }
  const shown = await box.put("/v1/collections/readings", { expire_after: "7d", expire_events: true });
  assert.deepEqual([shown.expire_after, shown.expire_events], ["7d", true]);
  assert.deepEqual(await box.put("/v1/collections/readings", shown), shown);
  const plain = await box.put("/v1/collections/readings", {});
  assert.ok(!("expire_after" in plain || "expire_events" in plain));
});
