// What an import does to the records that are there already.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { storeAll } from "../support/collections.js";
import { counts, load, recordsOf, sendImport } from "../support/imports.js";
import { assertProblem } from "../support/problem.js";
import { range, scratchFolder } from "../support/process.js";

const products = [
  { name: "tea", stock: 4, price: 2 },
  { name: "mug", stock: 1, price: 9 },
  { name: "jug", size: { litres: 1 } },
];

test("CSV merges and JSON replaces, unless mode says otherwise, and the fields that go are named", async (t) => {
  const box = await startBox(t);
  for (const name of ["a", "b", "c", "d"]) await storeAll(box, name, products);
  const file = "id,price\n0,2.5\n1,\n2,\n3,7\n";

  const merged = await load(box, "csv", "a?types=price:number", file);
  assert.deepEqual([counts(merged), merged.removed_fields], [[1, 3, 0, 0], { price: 1 }]);
  assert.deepEqual(await recordsOf(box, "a"), {
    0: { name: "tea", stock: 4, price: 2.5, id: "0" },
    1: { name: "mug", stock: 1, price: null, id: "1" },
    2: { name: "jug", size: { litres: 1 }, id: "2" },
    3: { id: "3", price: 7 },
  });
  assert.deepEqual(counts(await load(box, "csv", "a?types=price:number", file)), [0, 0, 0, 4]);
  assert.deepEqual(counts(await load(box, "csv", "a?types=price:number", file.toUpperCase())), [0, 0, 0, 4]);

  const replaced = await load(box, "csv", "b?mode=replace", file);
  assert.deepEqual(replaced.removed_fields, { name: 3, price: 1, size: 1, stock: 2 });
  assert.deepEqual((await recordsOf(box, "b"))[0], { id: "0", price: "2.5" });

  const row = '{"id":2,"size":{"cups":4},"note":null}';
  assert.deepEqual((await load(box, "ndjson", "c?", row)).removed_fields, { name: 1 });
  assert.equal((await load(box, "ndjson", "d?mode=merge", row)).removed_fields, undefined);
  assert.deepEqual(await box.get("/v1/records/d/2"), { name: "jug", size: { cups: 4 }, id: 2, note: null });
});

test("the rules judge the merged record, and take a blank cell for no value", async (t) => {
  const box = await startBox(t);
  const schema = { required: ["name"], properties: { site: { type: "string", pattern: "^https:" } } };
  await box.put("/v1/collections/people", { unique: [["email"], ["name", "town"]], schema });
  await load(
    box,
    "csv",
    "people?",
    "id,name,email,site,town\n1,Ann,, ,Oslo\n2,Bob,b@b.c,https://b.example,Rome\n3,Ann,a@b.c,,Rome\n",
  );
  assert.deepEqual(await box.get("/v1/records/people/1"), { id: "1", name: "Ann", email: "", town: "Oslo" });
  assert.deepEqual((await load(box, "csv", "people?", "id,email\n1,c@b.c\n3,\n2,a@b.c\n")).removed_fields, {
    email: 1,
  });
  assertProblem(await sendImport(box, "csv", "people", "id,name\n2,\n"), 422, "schema_violation", /line 2/);
  assertProblem(await sendImport(box, "csv", "people", "id,town\n9,Bonn\n"), 422, "schema_violation", /line 2/);
  assertProblem(await sendImport(box, "csv", "people", "id,town\n3,Oslo\n"), 409, "not_unique", /people\/1/);
});

test("sync deletes the records that the file lacks, as far as at_most allows", async (t) => {
  const box = await startBox(t);
  await storeAll(box, "products", products);
  await box.put("/v1/collections/products", { unique: [["name"]] });
  const file = "id,name\n0,tea\n7,mug\n";
  for (const [query, text, status, code, words] of [
    ["mode=sync&at_most=1", file, 409, "too_many_records", /2 records would be deleted/],
    ["mode=sync", "id,name\n", 409, "too_many_records", /3 records/],
    ["mode=sync", `${file}1,cup\n`, 409, "not_unique", /line 4/],
    ["mode=sync&on_error=skip", file, 422, "invalid_parameter", /bad rows/],
    ["at_most=1", file, 422, "invalid_parameter", /mode=sync/],
  ]) {
    assertProblem(await sendImport(box, "csv", `products?${query}`, text), status, code, words);
  }
  assert.deepEqual(counts(await load(box, "csv", "products?mode=sync&at_most=2", file)), [1, 1, 2, 0]);
  assert.deepEqual(await recordsOf(box, "products"), { 0: { ...products[0], id: "0" }, 7: { id: "7", name: "mug" } });
  assert.equal((await box.list("/v1/events?type=products.deleted")).length, 2);
  assert.equal((await load(box, "ndjson", "products?mode=sync&at_most=2&notify=false", "")).deleted, 2);
  assert.equal((await box.list("/v1/events?type=products.deleted")).length, 2);
});

test("an edited export with if_seq passes over what was written or deleted since, and names it", async (t) => {
  const box = await startBox(t);
  for (const [name, format, fields, query, added] of [
    ["a", "csv", "?format=csv&fields=id,@seq,name,n,@updated_at", "", "9,,new,,\r\n"],
    ["b", "csv", "?format=csv&fields=id,@seq,name,n", "&unescape=true", "9,,new,\r\n"],
    ["c", "ndjson", "", "&data_field=data", '{"id":"9","data":{"name":"new"}}\n'],
  ]) {
    await storeAll(
      box,
      name,
      range(5).map((n) => ({ name: n < 3 ? "old" : "same", n })),
    );
    const lines = (await box.request("GET", `/v1/export/${name}${fields}`)).text
      .replaceAll("old", "edited")
      .split("\n");
    const file = lines.toSpliced(-3, 1).join("\n") + added;
    await box.call("PATCH", `/v1/records/${name}/1`, { name: "theirs" });
    await box.delete(`/v1/records/${name}/2`);
    await box.put(`/v1/records/${name}/5`, { name: "later" });

    const first = format === "csv" ? 2 : 1;
    const conflicts = [
      { id: "1", line: first + 1, reason: "changed" },
      { id: "2", line: first + 2, reason: "missing" },
    ];
    const result = await load(box, format, `${name}?if_seq=true${query}`, file);
    assert.deepEqual([counts(result), result.conflicted, result.conflicts], [[1, 1, 0, 1], 2, conflicts]);
    const again = await load(box, format, `${name}?if_seq=true&mode=sync${query}`, file);
    assert.deepEqual(
      [counts(again), again.conflicts],
      [
        [0, 0, 1, 3],
        [{ id: "5", reason: "newer" }, ...conflicts],
      ],
    );
    const { 9: made, ...others } = await recordsOf(box, name);
    assert.equal(made.name, "new");
    assert.deepEqual(others, {
      0: { name: "edited", n: 0 },
      1: { name: "theirs", n: 1 },
      4: { name: "same", n: 4 },
      5: { name: "later" },
    });
  }
  const { seq } = await box.put("/v1/records/a/7", {});
  assert.equal((await load(box, "csv", "a?if_seq=true", `ID,@SEQ,name\n7,${seq}.0,pot\n`)).updated, 1);
  for (const [format, file, code, words] of [
    ["csv", "id,name\n1,a\n", "invalid_import", /no column "@seq"/],
    ["csv", "id,@seq\n1,1.8E+15\n", "invalid_import", /line 2: The row's seq/],
    ["ndjson", '{"id":1}', "invalid_parameter", /data_field/],
  ]) {
    assertProblem(await sendImport(box, format, "a?if_seq=true", file), 422, code, words);
  }
});

test("a sequence goes on past the numbers that were imported", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/collections/invoices", { ids: "sequence" });
  const next = async () => (await box.get("/v1/collections/invoices")).next_id;
  await sendImport(box, "csv", "invoices?dry_run=true", "id\n3\n");
  assert.equal(await next(), "0000000001");
  await sendImport(box, "csv", "invoices", "id\n0000000003\n0000000005\n0000000004\n");
  assert.equal((await box.post("/v1/records/invoices", {})).id, "0000000006");
  await sendImport(box, "ndjson", "invoices", '{"id":20}\n{"id":"R-99"}\n{"id":123456789012}\n');
  await sendImport(box, "csv", "invoices", "id\n2\n");
  assert.equal(await next(), "0000000021");
});

test("types are suggested for amounts and dates, but not for codes, ids or what has a type", async (t) => {
  const box = await startBox(t);
  const file =
    "id;total;day;zip;ean;phone;mixed;none;qty\n1;1.234,50;31.01.2026;01067;4006381333931;+4930;5;;2\n2;;1.2.2026;10115;4006381333932;+4940;n/a;;3\n";
  const { suggested_types } = await load(box, "csv", "sales?types=QTY:string", file);
  assert.deepEqual(suggested_types, { day: "date", total: "number" });
  assert.equal(
    (await load(box, "csv", "sales?types=qty:number,day:date,total:number", file)).suggested_types,
    undefined,
  );
});

test("a large file with scattered ids is written by id, unless it is to keep its order", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  const ids = range(10_001).map((n) => (Math.imul(n, 0x9e3779b1) >>> 0).toString(16));
  for (const [name, query, order] of [
    ["a", "", ids.toSorted()],
    ["b", "?keep_order=true", ids],
  ]) {
    await sendImport(box, "csv", name + query, `id\n${ids.join("\n")}`);
    assert.deepEqual(
      (await box.list(`/v1/events?type=${name}.created`)).map((event) => event.record_id),
      order,
    );
  }
});

test("a spreadsheet is told to be saved as CSV, and the command tells what goes and what looks typed", async (t) => {
  const box = await startBox(t);
  for (const format of ["csv", "ndjson", "json"]) {
    for (const start of ["504b0304140000", "d0cf11e0a1b11ae1"]) {
      const { status, json } = await sendImport(box, format, "things", Buffer.from(start, "hex"));
      assert.deepEqual([status, /\.xls/.test(json.detail), /as CSV/.test(json.hint)], [422, true, true]);
    }
  }
  const type = { "content-type": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet" };
  assert.match((await box.request("POST", "/v1/import/things", "PK", type)).json.hint, /as CSV/);

  await storeAll(box, "products", products);
  const file = path.join(scratchFolder(t), "prices.csv");
  fs.writeFileSync(file, "id,price\n0,2.50\n");
  const run = (...words) => outboxd(t, ["import", "products", ...words, "--url", box.url]);
  assert.match((await run("prices.xlsx")).stderr, /as CSV/);
  const { stderr } = await run(file, "--mode", "replace", "--dry-run");
  assert.match(stderr, /"name" would go from 1 record.*--types 'price:number'/s);
  assert.match((await run(file, "--mode", "sync", "--at-most", "1")).stderr, /--at-most 2/);
  const { stdout } = await run(file, "--mode", "sync");
  assert.equal(stdout, "products: 1 written (0 new, 1 updated), 2 deleted, 0 unchanged, 0 skipped.\n");
});
