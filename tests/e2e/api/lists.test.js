// Reading many: record lists, collections and the feed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { putOrders } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";

/** Follows the cursors, and gives each page's items as `pick` sees them. */
async function pages(box, target, pick) {
  const all = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await box.get(`${target}&cursor=${cursor}`);
    all.push(page.items.map(pick));
    cursor = page.next_cursor;
  }
  return all;
}

const idOf = ({ id }) => id;

test("records are listed bytewise, both ways, by prefix and in pages", async (t) => {
  const box = await startBox(t);
  await putOrders(box, ["é", "a_1", "10", "a%", "Z", "a", "9", "📦"]);
  await box.put("/v1/records/orders2/a", {});
  const sorted = ["10", "9", "Z", "a", "a%", "a_1", "é", "📦"];
  const list = (query) => pages(box, `/v1/records/orders?${query}`, idOf);

  assert.deepEqual(await list("limit=4"), [sorted.slice(0, 4), sorted.slice(4)]);
  assert.deepEqual((await list("limit=3&order=desc")).flat(), [...sorted].reverse());
  assert.deepEqual(await list("prefix=a&limit=2&order=desc"), [["a_1", "a%"], ["a"]]);
  assert.deepEqual(await list("prefix=a%25"), [["a%"]]);
  assert.deepEqual(await box.get("/v1/records/nothing"), { items: [], next_cursor: null });
  assert.deepEqual(await pages(box, "/v1/collections?limit=1", (item) => item), [
    [{ name: "orders", records: 8 }],
    [{ name: "orders2", records: 1 }],
  ]);
});

test("an item tells when its record was created and last written", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/orders/1", { total: 1 });
  const { seq } = await box.put("/v1/records/orders/1", { total: 2 });
  const [created_at, updated_at] = (await box.list("/v1/events")).map(({ timestamp }) => timestamp);
  assert.deepEqual(await box.list("/v1/records/orders"), [
    { id: "1", seq, created_at, updated_at, data: { total: 2 } },
  ]);
});

test("where matches a number or a string, by path, and all conditions must hold", async (t) => {
  const box = await startBox(t);
  const records = { a: { n: 42 }, b: { n: "42", paid: true }, c: { n: 420 }, d: { to: { city: "Bad Ems" } } };
  await putOrders(box, Object.keys(records), (id) => records[id]);
  const found = async (query) => (await box.list(`/v1/records/orders?${query}`)).map(idOf).join("");
  assert.equal(await found("where.n=42"), "ab");
  assert.equal(await found("where.n=42.0"), "a");
  assert.equal(await found("where.n=42&where.paid=true"), "b");
  assert.equal(await found("where.to.city=Bad+Ems"), "d");
  assert.equal(await found("where.n=42'%20OR%201=1"), "");
});

test("a page holds 100 items unless told, and ends early rather than grow huge", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await putOrders(box, range(101));
  const sizes = async (query) => (await pages(box, `/v1/records/orders?${query}`, idOf)).map(({ length }) => length);
  assert.deepEqual(await sizes("order=asc"), [100, 1]);
  await putOrders(
    box,
    range(7).map((id) => `large${id}`),
    () => ({ text: "x".repeat(1_000_000) }),
  );
  assert.deepEqual(await sizes("prefix=large"), [5, 2]);
});

test("the feed is filtered by seq, type and subject, both ways and in pages", async (t) => {
  const box = await startBox(t);
  const receipts = await putOrders(box, ["a", "b", "a", "b"], (_, at) => ({ at }));
  await box.post("/v1/events", { type: "door.opened", subject: "orders/a", data: { at: 4 } });
  const feed = (query) => pages(box, `/v1/events?${query}`, ({ data }) => data.at);

  assert.deepEqual(await feed("limit=2"), [[0, 1], [2, 3], [4]]);
  assert.deepEqual(await feed(`after=${receipts[1].seq}&limit=2`), [[2, 3], [4]]);
  assert.deepEqual(await feed(`after=${receipts[1].seq}&limit=2&order=desc`), [[4, 3], [2]]);
  assert.deepEqual(await feed("type=orders.updated"), [[2, 3]]);
  assert.deepEqual(await feed("subject=orders/a"), [[0, 2, 4]]);
  assert.deepEqual(await feed("type=orders.*&subject=orders/a&limit=1"), [[0], [2]]);
  assertProblem(await box.request("GET", `/v1/events/${receipts[0].event_id.slice(0, -1)}_`), 404, "not_found");
});

test("the feed says when it has a gap, and seq goes on after the outbox was empty", async (t) => {
  const box = await startBox(t, { config: '[retention]\nevents_age = "1ms"' });
  const [first, last] = await putOrders(box, [1, 2]);
  await until("the events to be pruned", async () => (await box.list("/v1/events")).length === 0);
  assertProblem(await box.request("GET", `/v1/events?after=${first.seq}`), 410, "events_pruned");
  assert.deepEqual(await box.list(`/v1/events?after=${last.seq}`), []);
  await box.restart();
  assert.equal((await box.put("/v1/records/orders/3", {})).seq, last.seq + 1);
});
