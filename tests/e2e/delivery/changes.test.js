// Old values, and destinations that ask what a write changed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { startReceiver, verify } from "../support/receiver.js";

test("old values go only to those who ask, after the event's own bytes, and templates always have them", async (t) => {
  const { box, receiver: plain } = await startHook(t);
  const [full, shaped] = [await startReceiver(t), await startReceiver(t)];
  await box.put("/v1/destinations/full", full.destination({ include: ["previous"] }));
  const body = { text: "{{previous.price}} to {{data.price}}", fields: "{{changed}}" };
  await box.put("/v1/destinations/shaped", shaped.destination({ body, events: ["*.updated"] }));
  await box.post("/v1/destinations/full/pause");
  await box.put("/v1/records/stock/tea", '{"price":2.50,"data":1,"same":true}');
  const { event_id } = await box.put("/v1/records/stock/tea", '{"price":2.75,"same":true,"added":null}');
  await box.delete("/v1/records/stock/tea");
  await Promise.all([box.drained("hook"), box.drained("shaped")]);
  await box.restart("SIGKILL");
  await box.post("/v1/destinations/full/resume");
  await box.drained("full");

  const [created, updated, deleted] = plain.requests.map((request) => request.body);
  assert.ok(updated.endsWith('"data":{"price":2.75,"same":true,"added":null}}'));
  const fuller = `${updated.slice(0, -1)},"changed":["price","added","data"],"previous":{"price":2.50,"data":1}}`;
  assert.deepEqual(
    full.requests.map((request) => request.body),
    [created, fuller, deleted],
  );
  verify(full.requests[1]);
  assert.deepEqual(shaped.requests[0].json, { text: "2.50 to 2.75", fields: ["price", "added", "data"] });

  assert.ok((await box.request("GET", "/v1/events")).text.includes([created, updated, deleted].join()));
  assert.ok((await box.request("GET", "/v1/events?include=previous")).text.includes([created, fuller, deleted].join()));
  assert.equal((await box.get(`/v1/events/${event_id}`)).previous, undefined);
  assert.equal((await box.get(`/v1/events/${event_id}?include=previous`)).previous.price, 2.5);
  const tail = ["tail", "--url", box.url, "--after", "1", "--count", "1", "--include", "previous"];
  assert.equal((await outboxd(t, [...tail, "--json"])).stdout, `${fuller}\n`);
  assert.match((await outboxd(t, tail)).stdout, /was {"price":2\.50,"data":1}/);
});

test("starts_matching tells of low stock once, and again only after a restock", async (t) => {
  const where = { left: { lt: 10 } };
  const { box, receiver: starts } = await startHook(t, undefined, { where, when: "starts_matching" });
  const [stops, priced] = [await startReceiver(t), await startReceiver(t)];
  await box.put("/v1/destinations/stops", stops.destination({ where, when: "stops_matching" }));
  await box.put("/v1/destinations/priced", priced.destination({ where: { "price.net": { changed: true } } }));
  await box.put("/v1/records/stock/tea", { left: 12 });
  const count = (by) => ({ op: "increment", collection: "stock", id: "tea", field: "left", by });
  await box.post("/v1/transactions", { ops: [-1, -1, -1, -1, -1, 20, -25].map(count) });
  for (const price of [{ net: 2 }, { tax: 1 }]) await box.call("PATCH", "/v1/records/stock/tea", { price });
  await box.delete("/v1/records/stock/tea");
  for (const name of ["hook", "stops", "priced"]) await box.drained(name);

  const told = (receiver) => receiver.events().map(({ type, data }) => `${type} ${data.left}`);
  assert.deepEqual(told(starts), ["stock.updated 9", "stock.updated 2"]);
  assert.deepEqual(told(stops), ["stock.updated 27", "stock.deleted 2"]);
  assert.deepEqual(
    priced.events().map(({ data }) => data.price),
    [{ net: 2 }],
  );
  assert.deepEqual(await box.post("/v1/destinations/hook/replay", { dry_run: true }), { replayed: 2 });
});

test("when, include, delay and changed have defaults, and are refused where they mean nothing", async (t) => {
  const box = await startBox(t);
  const hook = { kind: "webhook", url: "http://127.0.0.1:9/" };
  const timing = ({ when, include, delay }) => ({ when, include, delay });
  assert.deepEqual(timing(await box.put("/v1/destinations/hook", hook)), { when: "matches", include: [], delay: "0s" });
  const set = { when: "stops_matching", include: ["previous"], delay: "2d" };
  await box.put("/v1/destinations/hook", { ...hook, ...set });
  await box.restart();
  assert.deepEqual(timing(await box.get("/v1/destinations/hook")), set);

  const where = { n: { changed: true } };
  for (const [name, base, fields] of [
    ["hook", hook, { when: "always", include: ["next"], delay: "3651d", where: { n: { changed: 1 } } }],
    ["search", { kind: "index" }, { ...set, where }],
  ]) {
    for (const [field, value] of Object.entries(fields)) {
      const reply = await box.request("PUT", `/v1/destinations/${name}`, { ...base, [field]: value });
      assertProblem(reply, 422, "invalid_field", new RegExp(`^${field}`));
    }
  }
  const list = await box.request("GET", `/v1/records/stock?where=${encodeURIComponent(JSON.stringify(where))}`);
  assertProblem(list, 422, "invalid_parameter", /for destinations/);
  assert.equal((await box.request("GET", "/v1/events?include=next")).status, 422);
});
