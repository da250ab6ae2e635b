// CSV exports, and what a collection's schema does for a CSV import.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { recordsOf, sendImport } from "../support/imports.js";
import { putOp, transact } from "../support/indexes.js";
import { range } from "../support/process.js";

const exportOf = (box, target) => box.request("GET", `/v1/export/${encodeURI(target)}&format=csv`);
const linesOf = async (box, target) => (await exportOf(box, target)).text.slice(1).split("\r\n").slice(0, -1);

test("a CSV export has the chosen fields, order and separator, and no cell that is a formula", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/stock/a", '{"name":"Größe; 3\\"","price":-12.50,"size":{"cm":7},"Price, net":1}');
  await box.put("/v1/records/stock/=b", { name: "=1+1", price: 3, "+x": " @SUM(A1)", paid: true });
  const reply = await exportOf(box, "stock?");
  assert.equal(reply.headers["content-type"], "text/csv; charset=utf-8");
  assert.equal(
    reply.text,
    "\uFEFFid,name,price,'+x,paid,size,\"Price, net\"\r\n'=b,'=1+1,3,' @SUM(A1),true,,\r\n" +
      'a,"Größe; 3""",-12.50,,,"{""cm"":7}",1\r\n',
  );
  assert.deepEqual(await linesOf(box, "stock?fields=price,size.cm,id&sort=price&separator=semicolon&decimal=comma"), [
    "price;size.cm;id",
    "-12,50;7;a",
    "3;;'=b",
  ]);
  assert.deepEqual(await linesOf(box, 'stock?fields=["Price, net","@seq"]&where.price[lt]=0&separator=tab'), [
    '"Price, net"\t\'@seq',
    "1\t1",
  ]);
  assert.deepEqual(await linesOf(box, "nothing?"), ["id"]);
  for (const query of ["fields=a", "format=csv&fields=a,a", "format=csv&fields=", "format=csv&separator=x"]) {
    assert.equal((await box.request("GET", `/v1/export/stock?${query}`)).status, 422, query);
  }
});

test("import reads a CSV export back to the same records", async (t) => {
  const box = await startBox(t);
  const texts = [
    "",
    " a ",
    "=A1",
    "'=A1",
    "''+",
    "'tis",
    "-5",
    "\tx",
    "a\r\nb",
    '"',
    "007",
    "＝1",
    "id",
    "a|b;c",
    "Total",
  ];
  const rows = texts.map((text, n) => ({ id: `${text.trim().replace(/\s/g, "")}${n}`, text, "-n": null, j: [text] }));
  await transact(
    box,
    [...rows, { id: "bare" }, ...range(600).map((n) => ({ id: `r${n}`, b: n % 2 === 0 }))].map((row) =>
      putOp("from", row.id, row),
    ),
  );
  await box.put("/v1/records/from/digits", '{"id":"digits","-n":1.200}');
  const expected = await recordsOf(box, "from");
  for (const [n, style] of ["", "separator=semicolon", "separator=tab&decimal=comma", "decimal=comma"].entries()) {
    const file = (await exportOf(box, `from?${style}`)).bytes;
    const reply = await sendImport(box, "csv", `to${n}?unescape=true&types=-n:number,j:json,b:boolean`, file);
    assert.equal(reply.status, 200, reply.text);
    assert.deepEqual(await recordsOf(box, `to${n}`), expected, style);
    assert.equal((await box.request("GET", `/v1/records/to${n}/digits`)).text, '{"id":"digits","-n":1.200}');
  }

  await box.put("/v1/records/keyed/k", { id: "own" });
  await sendImport(box, "csv", "copy?unescape=true&id_field=@id", (await exportOf(box, "keyed?")).bytes);
  assert.equal((await recordsOf(box, "copy")).k.id, "own");

  await box.put("/v1/records/short/1", { note: "two\nlines" });
  const run = (line) => outboxd(t, [...line.split(" "), "--url", box.url], { cwd: box.folder });
  assert.equal((await run("export short out.CSV --fields note,id")).stdout, "Exported 1 record to out.CSV.\n");
  assert.equal(fs.readFileSync(path.join(box.folder, "out.CSV"), "utf8"), '\uFEFFnote,id\r\n"two\nlines",1\r\n');
  assert.equal((await run("import again out.CSV --unescape")).code, 0);
  assert.deepEqual(await recordsOf(box, "again"), { 1: { note: "two\nlines", id: "1" } });
});

test("a collection's schema gives a CSV import its types and its spelling", async (t) => {
  const box = await startBox(t);
  const properties = {
    price: { $ref: "#/definitions/money" },
    größe: { type: ["integer", "null"] },
    paid: { type: "boolean" },
    day: { type: "string", format: "date" },
    tags: { type: "array" },
    zip: { type: "string" },
  };
  const schema = { properties, definitions: { money: { type: "number", minimum: 0 } } };
  await box.put("/v1/collections/stock", { schema });
  const header = "ID;PRICE;GRÖSSE;Paid;Day;Tags;ZIP;Other\n";
  const reply = await sendImport(box, "csv", "stock", `${header}1;8.000,01;3;yes;31.01.2026;[1];007;5\n2;;;;;;;\n`);
  assert.equal(reply.status, 200, reply.text);
  assert.deepEqual(await recordsOf(box, "stock"), {
    1: { id: "1", price: 8000.01, größe: 3, paid: true, day: "2026-01-31", tags: [1], zip: "007", Other: "5" },
    2: { id: "2", größe: null, zip: "", Other: "" },
  });
  const { json } = await sendImport(box, "csv", "stock?dry_run=true", "id,price\n3,1\n4,-1\n");
  assert.deepEqual([json.code, json.field, json.errors[0].line], ["schema_violation", "price", 3]);

  await box.put("/v1/collections/people", { unique: [["email"]] });
  await box.put("/v1/records/people/old", { email: "a" });
  const people = "id,email\n1,a\n2,b\n3,b\nold,c\n4,a\n";
  const skipping = (await sendImport(box, "csv", "people?on_error=skip", people)).json;
  assert.deepEqual([skipping.written, skipping.errors.map((error) => error.line)], [3, [2, 4]]);
});
