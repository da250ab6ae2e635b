// Deleting and patching the records that match.
import assert from "node:assert/strict";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { storeAll } from "../support/collections.js";
import { ndjsonRows, recordsOf, sendImport } from "../support/imports.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const products = [
  { kind: "tea", price: 2, note: "loose" },
  { kind: "tea", price: 3 },
  { kind: "mug", price: 9 },
];
const lastSeq = async (box) => (await box.get("/v1/status")).outbox.last_seq;

test("the records that match are patched or deleted, with the usual events, and a dry run only counts", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "products", products);
  const send = (method, query, body) => box.call(method, `/v1/records/products?${query}`, body);
  const patch = { price: 3, note: null };
  assert.deepEqual(await send("PATCH", "where.kind=tea&dry_run=true", patch), { matched: 2, changed: 1 });
  assert.deepEqual(await send("DELETE", "all=true&dry_run=true"), { matched: 3, changed: 3 });
  assert.equal(await lastSeq(box), 3);

  assert.deepEqual(await send("PATCH", "where.kind=tea&at_most=2", patch), { matched: 2, changed: 1 });
  assert.deepEqual(await send("PATCH", "where.kind=tea", patch), { matched: 2, changed: 0 });
  assert.deepEqual(await send("DELETE", `where=${encodeURIComponent('{"price":{"gt":5}}')}`), {
    matched: 1,
    changed: 1,
  });
  assert.deepEqual(await send("DELETE", "prefix=1"), { matched: 1, changed: 1 });
  assert.deepEqual(await send("DELETE", "where.kind=jug"), { matched: 0, changed: 0 });
  assert.deepEqual(await recordsOf(box, "products"), { 0: { kind: "tea", price: 3 } });
  const events = await box.list("/v1/events?after=3&include=previous");
  assert.deepEqual(
    events.map(({ type, record_id, previous }) => [type, record_id, previous]),
    [
      ["products.updated", "0", { price: 2, note: "loose" }],
      ["products.deleted", "2", undefined],
      ["products.deleted", "1", undefined],
    ],
  );
});

test("a change in bulk that is unclear, too large or against the rules changes nothing", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "products", products);
  const schema = { dependencies: { sale: ["note"] } };
  await box.put("/v1/collections/products", { unique: [["sku"]], schema });
  for (const [method, query, body, status, code, words] of [
    ["DELETE", "", undefined, 422, "invalid_parameter", /No condition/],
    ["DELETE", "where=%7B%7D&prefix=", undefined, 422, "invalid_parameter", /No condition/],
    ["PATCH", "all=false", {}, 422, "invalid_parameter", /No condition/],
    ["DELETE", "all=true&where.kind=tea", undefined, 422, "invalid_parameter", /cannot go with where/],
    ["DELETE", "all=true&limit=1", undefined, 422, "unknown_parameter", /limit/],
    ["DELETE", "all=true&at_most=2", undefined, 409, "too_many_records", /3 records would be deleted/],
    ["PATCH", "all=true&at_most=0&dry_run=true", {}, 409, "too_many_records", /3 records would be patched/],
    ["PATCH", "all=true", [1], 422, "not_an_object", /object/],
    ["PATCH", "all=true", { sku: "A" }, 409, "not_unique", /products\/1: .*products\/0/],
    ["PATCH", "all=true", { sale: true }, 422, "schema_violation", /Nothing was changed: products\/1/],
  ]) {
    assertProblem(await box.request(method, `/v1/records/products?${query}`, body), status, code, words);
  }
  const withBody = await box.request("DELETE", "/v1/records/products?all=true", '{"kind":"tea"}', {
    "content-length": 14,
  });
  assertProblem(withBody, 400, "bad_request", /no body/);
  const ops = [{ op: "delete", collection: "products", id: "0", data: { kind: "tea" } }];
  assertProblem(await box.request("POST", "/v1/transactions", { ops }), 422, "unknown_field", /"data"/);
  assert.equal(await lastSeq(box), 3);
});

test("a narrow token needs read, and the right to do the same to one record", async (t) => {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  await storeAll(box, "products", products);
  const csv = { "content-type": "text/csv" };
  const requests = [
    ["PATCH", "records/products?where.kind=tea", { seen: true }],
    ["DELETE", "records/products?where.kind=mug"],
    ["POST", "import/products?mode=sync", "id,kind\n0,\n1,tea\n", csv],
    ["POST", "import/products?if_seq=true", "id,@seq\n0,1\n", csv],
    ["POST", "import/products?mode=replace", "id\n1\n", csv],
  ];
  for (const [rights, allowed] of [
    ["create update delete", [4]],
    ["read create update", [0, 3, 4]],
    ["read delete", [1]],
    ["read create update delete", [0, 1, 2, 3, 4]],
  ]) {
    const rules = rights.split(" ").flatMap((right) => ["--allow", `products:${right}`]);
    const made = await outboxd(t, [
      "token",
      "create",
      rights.replaceAll(" ", "-"),
      ...rules,
      "--data-dir",
      box.dataDir,
    ]);
    for (const [at, [method, target, body, headers]] of requests.entries()) {
      const reply = await box.request(method, `/v1/${target}`, body, { ...headers, ...bearer(made.stdout.trim()) });
      assert.equal(reply.status, allowed.includes(at) ? 200 : 403, `${target} with ${rights}`);
      if (!rights.includes("read")) assert.doesNotMatch(reply.text, /price/);
    }
  }
});

test("a delete that a kill interrupts is finished by running it again, with one event a record", async (t) => {
  const total = 30_000;
  // Nothing holds it still, so one that ends before the kill is begun again on another box.
  const { box, left } = await until("an interrupted delete", async () => {
    const box = await startBox(t);
    await box.delete("/v1/destinations/search");
    await sendImport(box, "ndjson", "things?notify=false", ndjsonRows(total));
    box.request("DELETE", "/v1/records/things?all=true").catch(() => {});
    await until("the first deletes", async () => (await lastSeq(box)) > total);
    await box.restart("SIGKILL");
    const left = (await box.get("/v1/collections")).items[0]?.records;
    return left && { box, left };
  });
  const lines = (await box.request("DELETE", "/v1/records/things?all=true&progress=true")).text.trimEnd().split("\n");
  assert.deepEqual([lines[0], lines.at(-1)].map(JSON.parse), [
    { done: 0, total: left },
    { matched: left, changed: left },
  ]);
  const ids = (await box.list("/v1/events?type=things.deleted")).map((event) => event.record_id);
  assert.deepEqual(
    ids,
    range(total)
      .map((n) => `r${n}`)
      .sort(),
  );
});

test("a small patch of large records goes in groups that fit", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  await sendImport(
    box,
    "ndjson",
    "notes",
    ndjsonRows(40, () => ({ text: "x".repeat(1_000_000) })),
  );
  assert.deepEqual(await box.call("PATCH", "/v1/records/notes?all=true", { a: 1 }), { matched: 40, changed: 40 });
});

test("below the disk's floor a patch is refused, and a delete goes on", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "products", products);
  await box.restart("SIGTERM", { config: '[disk]\nfloor = "1000000GiB"' });
  assertProblem(await box.request("PATCH", "/v1/records/products?all=true", { a: 1 }), 507, "disk_full", /change/);
  assert.deepEqual(await box.delete("/v1/records/products?all=true"), { matched: 3, changed: 3 });
});

test("records patch and records delete", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "products", products);
  const run = (line) => outboxd(t, ["records", ...line.split(" "), "--url", box.url]);
  const patch = 'patch products {"price":3} --where {"kind":"tea"}';
  assert.equal((await run(`${patch} --dry-run`)).stdout, "products: 2 matched, 1 would be changed.\n");
  assert.deepEqual(JSON.parse((await run(`${patch} --json`)).stdout), { matched: 2, changed: 1 });
  assert.match((await run("delete products")).stderr, /--where, or --all/);
  assert.match((await run("delete products --all --at-most 1")).stderr, /--at-most 3/);
  assert.equal((await run("delete products --all")).stdout, "products: 3 matched, 3 deleted.\n");
});
