// A collection's rules: unique fields, a schema and a sequence. And counters.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { storeAll } from "../support/collections.js";
import { assertProblem } from "../support/problem.js";
import { inParallel, range } from "../support/process.js";

const transact = (box, ops, headers) => box.request("POST", "/v1/transactions", { ops }, headers);
const importRows = (box, target, rows) =>
  box.request("POST", `/v1/import/${target}`, rows, { "content-type": "application/json" });

test("settings can be read, sent back, deleted, and set in the file", async (t) => {
  const config = `[collections.stock]\nunique = [["sku"]]\nschema = '{"properties":{"left":{"const":null}}}'\n`;
  const box = await startBox(t, { config });
  const target = "/v1/collections/orders";
  assertProblem(await box.request("GET", target), 404, "not_found");
  assert.equal(
    (await box.request("PUT", target, { indexes: [["till", "-@created_at"]], ids: "sequence" })).status,
    201,
  );
  const shown = await box.get(target);
  assert.deepEqual([shown.indexes, shown.ids, shown.next_id], [[["till", "-@created_at"]], "sequence", "0000000001"]);
  assert.equal((await box.request("PUT", target, shown)).status, 200);
  assertProblem(await box.request("PUT", target, {}, { "if-none-match": "*" }), 412, "version_conflict");
  for (const [settings, field] of [
    [{ indexes: ["total"] }, "indexes"],
    [{ indexes: [[]] }, "indexes.0"],
    [{ indexes: [["a"], ["lines.*.sku"]] }, "indexes.1"],
    [{ unique: [["@created_at"]] }, "unique.0"],
    [{ ids: "serial" }, "ids"],
    [{ index: [] }, "index"],
  ]) {
    const { status, json } = await box.request("PUT", target, settings);
    assert.deepEqual([status, json.field], [422, field]);
  }

  const command = async (...words) => (await outboxd(t, ["collections", ...words, "--url", box.url])).stdout;
  assert.match(await command("put", "notes", '{"ids":"sequence"}'), /next_id +0000000001/);
  assert.match(await command("set-next-id", "notes", "70"), /next_id +0000000070/);
  assert.match(await command("list"), /notes +0\norders +0\nstock +0\n/);
  assert.match(await command("delete", "notes"), /Its records stay/);
  assert.doesNotMatch((await box.post("/v1/records/notes", {})).id, /^\d{10}$/);

  assertProblem(await box.request("PUT", "/v1/records/stock/1", { left: 1 }), 422, "schema_violation");
  for (const method of ["PUT", "DELETE"])
    assertProblem(await box.request(method, "/v1/collections/stock"), 409, "managed_by_file");
  await box.restart("SIGTERM", { config: "" });
  const freed = await box.get("/v1/collections/stock");
  assert.deepEqual([freed.managed_by, freed.unique], ["api", [["sku"]]]);
});

test("unique holds for every kind of write, and cannot be declared over duplicates", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "people", [
    ...range(300).map((n) => ({ email: `${n}@example.com`, n })),
    { email: "7@example.com" },
    {},
    { email: null },
    { email: null },
  ]);
  const settings = { unique: [["email"], ["shop", "n"]] };
  assertProblem(
    await box.request("PUT", "/v1/collections/people", settings),
    409,
    "not_unique",
    /people\/300 and people\/7/,
  );
  await box.put("/v1/records/people/twin", { email: "8@example.com" });
  for (const id of ["300", "twin"]) await box.delete(`/v1/records/people/${id}`);
  await box.put("/v1/collections/people", settings);
  await box.restart("SIGKILL");

  const taken = { email: "7@example.com" };
  for (const [method, target] of [
    ["PUT", "people/new"],
    ["POST", "people"],
    ["PATCH", "people/8"],
  ]) {
    const reply = await box.request(method, `/v1/records/${target}`, taken);
    assertProblem(reply, 409, "not_unique", /people\/7 /);
    assert.equal(reply.json.field, "email");
  }
  const put = (id, data) => ({ op: "put", collection: "people", id, data });
  const both = await transact(box, [
    put("a", { shop: 1, n: 1 }),
    put("b", { shop: 1, n: 2 }),
    put("c", { shop: 1, n: 1 }),
  ]);
  assert.deepEqual([both.status, both.json.op], [409, 2]);
  assertProblem(await importRows(box, "people", [{ id: "a" }, { id: "b", ...taken }]), 409, "not_unique", /people\/7/);
  assertProblem(
    await importRows(box, "people", [
      { id: "a", email: "x" },
      { id: "b", email: "x" },
    ]),
    409,
    "not_unique",
    /people\/a/,
  );
  assertProblem(await box.request("GET", "/v1/records/people/a"), 404, "not_found");

  assert.equal(
    (
      await importRows(box, "people", [
        { id: "7", email: "moved" },
        { id: "heir", ...taken },
      ])
    ).status,
    200,
  );
  await box.put("/v1/records/people/heir", { ...taken, more: true });
  await box.delete("/v1/records/people/heir");
  const race = await Promise.all(range(16).map(() => box.request("POST", "/v1/records/people", taken)));
  assert.equal(race.filter(({ status }) => status === 201).length, 1);
});

test("a schema is checked on every kind of write", async (t) => {
  const box = await startBox(t);
  const schema = { type: "object", required: ["total"], properties: { total: { type: "number", maximum: 10 } } };
  await box.put("/v1/collections/orders", { schema });
  await box.put("/v1/records/orders/1", { total: 10 });
  const good = { op: "put", collection: "orders", id: "2", data: { total: 1 } };
  for (const reply of [
    await box.request("PUT", "/v1/records/orders/2", { total: "banana" }),
    await box.request("POST", "/v1/records/orders", {}),
    await box.request("PATCH", "/v1/records/orders/1", { total: null }),
    await transact(box, [good, { ...good, id: "3", data: {} }]),
    await transact(box, [good, { op: "increment", collection: "orders", id: "1", field: "total", by: 1 }]),
    await importRows(box, "orders", [
      { id: "2", total: 1 },
      { id: "3", total: 11 },
    ]),
  ]) {
    assertProblem(reply, 422, "schema_violation");
    assert.equal(reply.json.field, "total");
  }
  assert.equal((await box.list("/v1/events")).length, 1);
});

test("each keyword of a schema passes what it should, exactly, and names the path of the rest", async (t) => {
  const box = await startBox(t);
  const line = '{"properties":{"n":{"type":"integer"},"next":{"$ref":"#/definitions/line"}}}';
  for (const [schema, good, bad, path = ""] of [
    ['{"multipleOf":0.01}', "19.99", "19.999"],
    ['{"maximum":12345678901234567890}', "12345678901234567890", "12345678901234567891"],
    ['{"exclusiveMinimum":0}', '"text"', "0"],
    ['{"type":["integer","null"]}', "12345678901234567890123.0", "1.5"],
    ['{"enum":[{"a":1,"b":[2]}]}', '{"b":[2.0],"a":1}', '{"a":1}'],
    ['{"uniqueItems":true}', "[12345678901234567890,12345678901234567891]", "[1,1.0]"],
    ['{"maxLength":2}', '"éé"', '"\\u0000ab"'],
    ['{"pattern":"^\\\\u00e9\\\\d+$"}', '"é12"', '"e12"'],
    ['{"format":"date-time"}', '"2026-03-14T09:26:53+01:00"', '"2026-02-30T09:26:53Z"'],
    ['{"format":"email"}', "7", '"nobody"'],
    ['{"items":{"required":["sku"]},"minItems":1}', '[{"sku":1}]', '[{"sku":1},{}]', ".1.sku"],
    ['{"items":[{"type":"string"}],"additionalItems":false}', '["a"]', '["a",1]', ".1"],
    ['{"contains":{"const":1}}', "[0,1]", "[0]"],
    ['{"properties":{"a":true},"additionalProperties":false}', '{"a":1}', '{"a":1,"b":1}', ".b"],
    [
      '{"properties":{"a":{}},"patternProperties":{"^n":{"type":"number"}},"additionalProperties":false}',
      '{"a":1,"n1":1}',
      '{"n1":1,"b":1}',
      ".b",
    ],
    ['{"propertyNames":{"maxLength":1}}', '{"a":1}', '{"ab":1}', ".ab"],
    ['{"dependencies":{"card":["pin"]}}', "{}", '{"card":1}', ".pin"],
    ['{"if":{"type":"number"},"then":{"minimum":1},"else":{"not":{"type":"null"}}}', "true", "null"],
    ['{"oneOf":[{"minimum":1},{"maximum":5}]}', "7", "3"],
    ['{"$ref":"#/definitions/line"}', '{"next":{"n":1}}', '{"next":{"next":{"n":"1"}}}', ".next.next.n"],
  ]) {
    await box.put("/v1/collections/c", `{"schema":{"definitions":{"line":${line}},"properties":{"v":${schema}}}}`);
    await box.post("/v1/records/c", `{"v":${good}}`);
    const reply = await box.request("POST", "/v1/records/c", `{"v":${bad}}`);
    assert.deepEqual([reply.status, reply.json.field], [422, `v${path}`], `${schema}: ${reply.text}`);
  }
});

test("no schema hangs or crashes the box, or makes it fetch", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  for (const [schema, cause] of [
    [{ $ref: `${box.url}/openapi.json` }, /nothing is fetched/],
    [{ $ref: "#" }, /back to itself/],
    [
      { definitions: { a: { allOf: [{ $ref: "#/definitions/a" }] } }, items: { $ref: "#/definitions/a" } },
      /back to itself/,
    ],
    [{ $ref: "#/definitions/none" }, /points at nothing/],
    [{ pattern: "(?=a)" }, /RE2/],
    [{ multipleOf: 0 }, /above 0/],
    [{ type: "text" }, /must be object/],
    [{ requird: ["a"] }, /not a keyword/],
    [7, /must be an object/],
  ]) {
    assertProblem(await box.request("PUT", "/v1/collections/c", { schema }), 422, "invalid_field", cause);
  }
  const chain = (length, link) => ({
    definitions: Object.fromEntries(
      range(length + 1).map((n) => [n, n < length ? link({ $ref: `#/definitions/${n + 1}` }) : {}]),
    ),
    $ref: "#/definitions/0",
  });
  for (const [schema, record, cause] of [
    [{ properties: { v: { pattern: "^(a+)+$" } } }, { v: `${"a".repeat(200_000)}!` }, /must match/],
    [{ properties: { v: { uniqueItems: true } } }, { v: [...range(5000), 0] }, /twice/],
    [{ properties: { v: { items: { type: "string" } } } }, { v: range(500) }, /v\.0 has the wrong type/],
    [chain(60, (next) => ({ allOf: [next, next] })), {}, /too much work/],
    [chain(1000, (next) => next), {}, /too much work/],
  ]) {
    await box.put("/v1/collections/c", { schema });
    assertProblem(await box.request("POST", "/v1/records/c", record), 422, "schema_violation", cause);
  }
});

test("a sequence has no gaps, passes over taken ids, and can be set", async (t) => {
  const box = await startBox(t);
  const put = { op: "put", collection: "orders", data: {} };
  assertProblem(await transact(box, [{ ...put, id: "x" }, put]), 422, "invalid_field", /id is required/);
  await box.put("/v1/collections/orders", { ids: "sequence" });
  for (const id of ["0000000003", "0000000003x", "0000000004"])
    await box.put(`/v1/records/orders/${id}`, { own: true });
  const next = async (headers) => (await box.post("/v1/records/orders", {}, headers)).id;
  assert.deepEqual(
    [await next({ "idempotency-key": "k" }), await next({ "idempotency-key": "k" })],
    ["0000000001", "0000000001"],
  );
  assert.equal((await transact(box, [put, { op: "delete", collection: "orders", id: "x" }])).status, 404);
  await box.restart("SIGKILL");
  assert.deepEqual(
    (await transact(box, [put, put])).json.results.map(({ id }) => id),
    ["0000000002", "0000000005"],
  );
  await box.delete("/v1/records/orders/0000000005");
  assert.equal(await next(), "0000000006");
  assert.deepEqual(await box.get("/v1/records/orders/0000000003"), { own: true });
  for (const id of ["0000000007", "0000000008"]) await box.put(`/v1/records/orders/${id}`, { own: true });
  await box.delete("/v1/records/orders/0000000007");
  assert.equal(await next(), "0000000009");

  await box.post("/v1/collections/orders/sequence", { next: 9_999_999_999 });
  assert.equal(await next(), "9999999999");
  assertProblem(await box.request("POST", "/v1/records/orders", {}), 409, "out_of_range");
});

test("an increment is exact, keeps the rest of the record, and respects its bounds", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/tills/1", '{"cash":0.10,"big":12345678901234567890,"note":"x"}');
  const add = (rest, headers) =>
    box.request(
      "POST",
      "/v1/transactions",
      `{"ops":[{"op":"emit","type":"rang","data":1},{"op":"increment","collection":"tills",${rest}}]}`,
      headers,
    );
  for (const _ of range(2))
    assert.match((await add('"id":"1","field":"cash","by":0.2', { "idempotency-key": "k" })).text, /"value":0\.30\}/);
  assert.match((await add('"id":"1","field":"big","by":1')).text, /"value":12345678901234567891\}/);
  await add('"id":"1","field":"sold.tea","by":2,"max":2');
  const record = '{"cash":0.30,"big":12345678901234567891,"note":"x","sold":{"tea":2}}';
  const events = await box.list("/v1/events");
  assert.deepEqual([events.at(-1).type, events.at(-1).data.sold], ["tills.updated", { tea: 2 }]);

  for (const [rest, status, code] of [
    ['"id":"1","field":"cash","by":-0.31,"min":0', 409, "out_of_range"],
    ['"id":"1","field":"sold.tea","by":1,"max":2', 409, "out_of_range"],
    ['"id":"1","field":"note","by":1', 409, "not_a_number"],
    ['"id":"1","field":"cash","by":1e-999', 422, "number_out_of_range"],
    ['"id":"1","field":"cash","by":"1"', 422, "invalid_field"],
    ['"id":"2","field":"cash","by":1', 404, "not_found"],
  ]) {
    const reply = await add(rest);
    assertProblem(reply, status, code);
    assert.equal(reply.json.op, 1);
  }
  assert.equal((await box.request("GET", "/v1/records/tills/1")).text, record);
  assert.equal((await box.list("/v1/events")).length, events.length);
  const { stdout } = await outboxd(t, [
    "records",
    "increment",
    "tills",
    "2",
    "cash",
    "--by=-1.50",
    "--create",
    "--url",
    box.url,
  ]);
  assert.equal(stdout, "-1.50\n");
});

test("64 clients selling 1,000 items sell exactly 1,000, with no retry", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/collections/orders", { ids: "sequence" });
  await box.put("/v1/records/stock/tea", { left: 1000 });
  const sale = [
    { op: "put", collection: "orders", data: { item: "tea" } },
    { op: "increment", collection: "stock", id: "tea", field: "left", by: -1, min: 0 },
  ];
  const replies = [];
  await inParallel(range(1100), 64, async () => replies.push(await transact(box, sale)));
  const sold = replies.filter(({ status }) => status === 200).map(({ json }) => json.results);
  assert.deepEqual(
    sold.map(([order, stock]) => Number(order.id) + stock.value),
    range(1000).fill(1000),
  );
  assert.equal(new Set(sold.map(([order]) => order.id)).size, 1000);
  assert.equal(replies.filter(({ json }) => json.code === "out_of_range").length, 100);
  assert.deepEqual(await box.get("/v1/records/stock/tea"), { left: 0 });
});
