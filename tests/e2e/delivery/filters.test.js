// One filter language, for lists and destinations.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { assertProblem } from "../support/problem.js";
import { startReceiver } from "../support/receiver.js";

const records = {
  a: '{"total":99,"tags":["gift",7],"lines":[{"sku":"tea","n":1},{"sku":"cup","n":9}],"at":"2026-03-14T00:30:00+01:00"}',
  b: '{"total":100.0,"tags":"gift","lines":[{"sku":"tea","n":5}],"at":"2026-03-13T23:45:00Z"}',
  c: '{"total":"100","lines":[],"at":"yesterday","$or":1,"@created_at":"x","l[*]":{"":2},"code":12345678901234567891}',
  d: '{"total":null,"at":"2026-03-13T23:45:00.0001Z","code":12345678901234567890}',
};

async function store(box) {
  for (const [id, record] of Object.entries(records)) await box.put(`/v1/records/orders/${id}`, record);
}

const ids = async (box, query) => (await box.list(`/v1/records/orders?${query}`)).map(({ id }) => id).join("");

test("a list and a destination take the same records", async (t) => {
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  const choices = [
    ['{"total":{"gte":100}}', "b"],
    ['{"total":{"not":100}}', "acd"],
    ['{"code":12345678901234567891}', "c"],
    ['{"tags":{"contains":"gift"}}', "a"],
    ['{"tags":{"contains":7.0}}', "a"],
    ['{"lines.*.sku":"tea"}', "ab"],
    ['{"lines.*.n":{"gt":2,"lt":8}}', "b"],
    ['{"lines.*.sku":{"not":"cup"}}', "bcd"],
    ['{"$or":[{"total":99},{"$or":[{"total":null}]}],"at":{"exists":true}}', "ad"],
    ['{".$or":1,".@created_at":"x",".l[*].":2}', "c"],
    ['{"at":{"before":"2026-03-13T23:45:00Z"}}', "a"],
    ['{"at":{"after":"2026-03-14T00:45:00+01:00"}}', "d"],
  ];
  for (const [at, [where]] of choices.entries()) {
    await box.put(`/v1/destinations/d${at}`, `{"kind":"webhook","url":"${receiver.url}${at}","where":${where}}`);
  }
  await store(box);
  for (const [at, [where, expected]] of choices.entries()) {
    assert.equal(await ids(box, `where=${encodeURIComponent(where)}`), expected, where);
    await box.drained(`d${at}`);
    const sent = receiver.requests.filter(({ url }) => url === `/hook${at}`).map(({ json }) => json.record_id);
    assert.equal(sent.sort().join(""), expected, where);
  }
});

test("the short form takes operators, and what is ill-written is refused", async (t) => {
  const box = await startBox(t);
  await store(box);
  for (const [query, expected] of [
    ["where.total=100", "bc"],
    ["where.total[gte]=100", "b"],
    ["where.total[gte]=%22100%22", "c"],
    ["where.total[gt]=1&where.total[lt]=100", "a"],
    ["where.total[in]=99,null", "ad"],
    ["where.code[exists]=false&where=%7B%22total%22:99%7D", "a"],
    ["where.@created_at[after]=2020-01-01T00:00:00%2B01:00", "abcd"],
    ["where.@updated_at[before]=2020-01-01T00:00:00Z", ""],
  ]) {
    assert.equal(await ids(box, query), expected, query);
  }
  await box.put("/v1/records/orders/e", { "Weight [kg]": 5, "tags[]": "x", "items[0]": "y", "size[cm]": 8, size: "M" });
  for (const query of ["Weight%20[kg]=5", "Weight%20[kg][gt]=4", "tags[]=x", "items[0]=y"]) {
    assert.equal(await ids(box, `where.${query}`), "e", query);
  }
  assert.equal(await ids(box, 'where={"size[cm]":{"lt":9}}'), "e");
  for (const [query, cause] of [
    ["where.size[cm]=8", /use where=JSON/],
    [Array.from({ length: 40 }, (_, n) => `where.${"a.".repeat(60)}k${n}=1`).join("&"), /more than 256 conditions/],
    ["where.total[above]=1", /none of not, in/],
    ["where.total[gte=1", /needs a \]/],
    ["where.at[after]=yesterday", /RFC 3339/],
    ["where=total", /JSON object/],
    ["where=[]", /JSON object/],
    ['where={"$or":[]}', /list of conditions/],
    ['where={"$or":[{"total":{"over":1}}]}', /where.\$or.0.total/],
    ['where={"$and":[{"total":1}]}', /there is \$or/],
    ['where={"lines[*].sku":"tea"}', /between dots/],
    ['where={"tags":{"contains":{}}}', /plain value/],
  ]) {
    assertProblem(await box.request("GET", `/v1/records/orders?${query}`), 422, "invalid_parameter", cause);
  }
});

test("a number that cannot be added exactly is refused by its record", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/orders/odd", '{"total":1e-401}');
  const reply = await box.request("GET", "/v1/aggregate/orders?sum=total");
  assertProblem(reply, 422, "number_out_of_range", /total of the record odd/);
});

test("a new destination with an ill-written filter is refused, and the path is named", async (t) => {
  const box = await startBox(t);
  for (const [where, field] of [
    [{ $or: "paid" }, "where.$or"],
    [{ $or: [{ total: { over: 1 } }] }, "where.$or.0.total"],
    [{ at: { after: "soon" } }, "where.at"],
    [{ "@created_at": { gt: "2026-03-14T00:00:00Z" } }, "where.@created_at"],
  ]) {
    const reply = await box.request("PUT", "/v1/destinations/d", { kind: "index", where });
    assert.deepEqual([reply.status, reply.json.field], [422, field]);
  }
});
