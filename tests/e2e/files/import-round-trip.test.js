// A file that goes over stored records changes what was edited in it, and nothing else.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { json } from "node:stream/consumers";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { counts, load, recordsOf, sendImport } from "../support/imports.js";
import { assertProblem } from "../support/problem.js";

async function store(box, collection, records) {
  for (const [id, data] of Object.entries(records)) {
    await box.put(`/v1/records/${collection}/${encodeURIComponent(id)}`, data);
  }
}

const csvOf = async (box, collection, query) =>
  (await box.request("GET", `/v1/export/${collection}?format=csv&${query}`)).text;

test("an unedited export changes nothing, whatever its ids, cells and style", async (t) => {
  const box = await startBox(t);
  const cells = { name: "+Plus tea", price: 2.5, fine: 1.125, ok: true, tags: ["-a"], "=x": "'=y", "Art.Nr": "007" };
  const collections = {
    signs: { "+4930": cells, "-7": { name: null, price: "2,5" }, bob: { customer: { name: "@bob", age: 1.5 } } },
    keyed: { A: { id: 17, ...cells }, B: { id: 18, customer: "none" }, C: { lines: [{ sku: "x" }] } },
  };
  const fields = "name,price,fine,ok,tags,%3Dx,Art.Nr,customer.name,customer.age,lines.0.sku";
  for (const [name, records] of Object.entries(collections)) {
    await store(box, name, records);
    for (const ids of ["id,@seq", "@id,@seq", "@seq,id,@id"]) {
      for (const style of ["", "decimal=comma", "decimal=comma&separator=semicolon"]) {
        const file = await csvOf(box, name, `fields=${ids},${fields}&${style}`);
        for (const query of ["", "&unescape=true"]) {
          const result = await load(box, "csv", `${name}?if_seq=true&mode=sync${query}`, file);
          assert.deepEqual([counts(result), result.conflicts], [[0, 0, 0, 3], undefined], file);
        }
      }
    }
    assert.deepEqual(await recordsOf(box, name), records);
  }
  const whole = await load(box, "csv", "keyed?mode=sync&unescape=true", await csvOf(box, "keyed", ""));
  assert.deepEqual([whole.created, whole.deleted], [0, 0]);
});

test("a sync is refused if it would delete a record that a row came from", async (t) => {
  const box = await startBox(t);
  const records = { "+4930": { n: 1 }, "007": { n: 2 }, bob: { n: 7 } };
  await store(box, "a", records);
  const file = (await csvOf(box, "a", "fields=id,@seq,n")).replace("\n007,", "\n7,");
  assertProblem(await sendImport(box, "csv", "a?if_seq=true&mode=sync", file), 422, "invalid_import", /line 3.*"007"/);
  const plain = await csvOf(box, "a", "");
  assertProblem(await sendImport(box, "csv", "a?mode=sync", plain), 422, "invalid_import", /line 2.*"\+4930"/);
  assert.deepEqual(await recordsOf(box, "a"), records);
});

test("a merge sets nested fields where a query finds them", async (t) => {
  const box = await startBox(t);
  await store(box, "a", { 1: { customer: { name: "Ann", age: 30 } }, 2: { customer: { name: "Bob" } }, 3: {} });
  const file = "'@id,customer.name,customer.age,Art.Nr\n1,Anna,31,x\n2,,40,\n3,Cy,,\n4,Di,50,y\n";
  assert.deepEqual((await load(box, "csv", "a?", file)).removed_fields, { "customer.name": 1 });
  assert.deepEqual(counts(await load(box, "csv", "a?", file)), [0, 0, 0, 4]);
  await load(box, "ndjson", "a?mode=merge", '{"id":"3","customer.name":"Cyd"}');
  assert.deepEqual(await recordsOf(box, "a"), {
    1: { customer: { name: "Anna", age: 31 }, "Art.Nr": "x" },
    2: { customer: { name: "", age: 40 } },
    3: { customer: { name: "Cyd" }, id: "3" },
    4: { customer: { name: "Di", age: 50 }, "Art.Nr": "y" },
  });
});

test("a cell with no stated type keeps the stored one, and a number in doubt is refused", async (t) => {
  const box = await startBox(t);
  const old = { price: 1, ok: false, tags: [], zip: "1" };
  await store(box, "a", { 1: old, 2: old, 3: old });
  const file = "id;price;ok;tags;zip\n1;500.00;TRUE;[1];01067\n2;9,5;;x;2\n3;ask;maybe;[];3\n4;9.00;no;[2];4\n";
  await load(box, "csv", "a?", file);
  const expected = {
    1: { id: "1", price: 500, ok: true, tags: [1], zip: "01067" },
    2: { id: "2", price: 9.5, ok: null, tags: "x", zip: "2" },
    3: { id: "3", price: "ask", ok: "maybe", tags: [], zip: "3" },
    4: { id: "4", price: 9, ok: false, tags: [2], zip: "4" },
  };
  assert.deepEqual(await recordsOf(box, "a"), expected);
  assert.equal((await box.list("/v1/records/a?where.price[gte]=5")).length, 3);

  const doubtful = `id;price\n${Array.from({ length: 20 }, (_, n) => `n${n};1\n`).join("")}1;1,200\n`;
  assertProblem(await sendImport(box, "csv", "a", doubtful), 422, "invalid_import", /line 22.*ambiguous/);
  assert.deepEqual(await recordsOf(box, "a"), expected);
  await load(box, "csv", "a?decimal=comma", doubtful);
  await load(box, "csv", "a?types=price:string", "id,price\n2,7\n");
  const records = await recordsOf(box, "a");
  assert.deepEqual([records[1].price, records[2].price], [1.2, "7"]);
});

test("a sync keeps a record that is written during the upload", async (t) => {
  const box = await startBox(t);
  await store(box, "a", { gone: {}, touched: {} });
  const headers = { "content-type": "text/csv" };
  const request = http.request(`${box.url}/v1/import/a?mode=sync`, { method: "POST", headers, agent: false });
  const replied = once(request, "response");
  // More than the sockets hold, so the import has begun once this is sent.
  const rows = Array.from({ length: 32 }, (_, n) => `r${n},${"x".repeat(500_000)}\n`);
  await new Promise((sent) => request.write(`id,text\n${rows.join("")}`, sent));
  await store(box, "a", { made: {}, touched: { n: 1 } });
  request.end();
  const result = await json((await replied)[0]);
  assert.deepEqual(counts(result), [32, 0, 1, 0]);
  assert.deepEqual(
    result.conflicts,
    ["made", "touched"].map((id) => ({ id, reason: "changed" })),
  );
  assert.deepEqual([await box.get("/v1/records/a/made"), await box.get("/v1/records/a/touched")], [{}, { n: 1 }]);
});

test("a sync is refused beforehand if a record that it keeps has a row's unique value", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/collections/u", { unique: [["e"]] });
  await store(box, "u", { 1: { e: "a" }, 2: { e: "b" } });
  const file = (await csvOf(box, "u", "fields=id,@seq,e")).replace(/\n1,.*\r/, "");
  await store(box, "u", { 9: { e: "z" } });
  assert.equal((await load(box, "csv", "u?if_seq=true&mode=sync", "id,@seq\n1,999999\n2,999998\n")).deleted, 0);
  for (const query of ["&dry_run=true", ""]) {
    const reply = await sendImport(box, "csv", `u?if_seq=true&mode=sync${query}`, `${file}3,,z\r\n`);
    assertProblem(reply, 409, "not_unique", /line 3.*u\/9/);
  }
  assert.deepEqual(counts(await load(box, "csv", "u?if_seq=true&mode=sync", `${file}3,,a\r\n`)), [1, 0, 1, 1]);
});

test("the manual's commands store an edit, and tell truly why a record is passed over", async (t) => {
  const box = await startBox(t);
  await store(box, "products", { a: { name: "+Plus tea", price: 2.5 }, b: {}, c: { name: "cup" }, d: {}, newest: {} });
  const run = (line) => outboxd(t, [...line.split(" "), "--url", box.url], { cwd: box.folder });
  await run("export products prices.csv --fields @id,@seq,name,price");
  const file = path.join(box.folder, "prices.csv");
  const edited = fs.readFileSync(file, "utf8").replace(",2.5", ",3.5");
  fs.writeFileSync(file, edited.replace(/newest.*\r\n/, "e,,mug,1\r\n"));
  await box.delete("/v1/records/products/b");
  await store(box, "products", { c: { name: "theirs" }, e: {} });
  const { stderr } = await run("import products prices.csv --if-seq --mode sync");
  assert.match(stderr, /newest is newer than every row.*b has been deleted.*c has changed since.*e exists already/s);
  assert.deepEqual(await box.get("/v1/records/products/a"), { name: "+Plus tea", price: 3.5 });
});
