// What an import makes of files as people have them: ids, titles, numbers, dates and totals.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { recordsOf, sendImport } from "../support/imports.js";
import { range } from "../support/process.js";

/** The reply to a dry run. */
const rehearse = (box, query, file, format = "csv") =>
  sendImport(box, format, `things?dry_run=true&${encodeURI(query)}`, file);

/** The first records of a file that must be accepted. */
async function recordsIn(box, query, file, format) {
  const reply = await rehearse(box, query, file, format);
  assert.equal(reply.status, 200, `${file}\n${reply.text}`);
  return reply.json.records.map((record) => record.data);
}

async function assertRefused(box, query, file, expected, format) {
  const reply = await rehearse(box, query, file, format);
  assert.equal(reply.status, 422, `${file}\n${reply.text}`);
  assert.match(`${reply.json.detail} ${reply.json.hint}`, expected);
}

/** A file whose column `v` holds the cells. */
const column = (separator, cells) =>
  `id${separator}v\n${cells.map((cell, n) => `${n}${separator}"${cell}"\n`).join("")}`;

test("auto_id makes ids that a second run and a longer file keep, and equal rows stay apart", async (t) => {
  const box = await startBox(t);
  const rows = "2026-01-01,Oslo,3\n2026-01-01,Oslo,3\n2026-01-02,Bergen,9\n2026-01-01,Oslo,3\n";
  const send = async (file, format = "csv") => {
    const { written, unchanged } = (await sendImport(box, format, "rain?auto_id=true", file)).json;
    return [written, unchanged];
  };
  assert.deepEqual(await send(`date,city,rain\n${rows}`), [4, 0]);
  assert.deepEqual(await send(`date,city,rain\n${rows}`), [0, 4]);
  assert.deepEqual(await send(`date,city,rain\n2025-12-31,Oslo,0\n${rows}`), [1, 4]);
  assert.deepEqual(await send('[{"date":"2026-01-02","city":"Bergen","rain":"9"}]', "json"), [0, 1]);
  const records = await recordsOf(box, "rain");
  // Files that were imported before must keep their ids.
  const id = "50769e20f3d46c13aa1e7cfa";
  for (const each of [id, `${id}-2`, `${id}-3`]) {
    assert.deepEqual(records[each], { date: "2026-01-01", city: "Oslo", rain: "3" });
  }
  assert.equal(Object.keys(records).length, 5);

  await assertRefused(box, "", `date,city,rain\n${rows}`, /no column "id".*id_field=NAME.*auto_id=true/);
  await assertRefused(box, "", '{"a":1}', /no field "id".*id_field=NAME.*auto_id=true/, "ndjson");
  await assertRefused(box, "auto_id=true&id_field=a", "a\n1\n", /cannot go with id_field/);
});

test("several id fields are joined, and different values never give one id", async (t) => {
  const box = await startBox(t);
  const idsOf = async (...request) => (await rehearse(box, ...request)).json.records.map((record) => record.id);
  const query = "id_field=a&id_field=b";
  assert.deepEqual(await idsOf(query, "B,a\nx,1\nz,x~y\ny~z,x\n,7\n"), ["1~x", "x%7Ey~z", "x~y%7Ez", "7~"]);
  assert.deepEqual(await idsOf(query, '{"b":2,"a":"k"}', "ndjson"), ["k~2"]);
  assert.deepEqual(await idsOf(`${query}&types=a:date`, "a,b\n31.01.2026,Oslo\n"), ["2026-01-31~Oslo"]);
  await assertRefused(box, query, "a,b\n1,2\n1,2\n", /line 3: The id "1~2" is repeated/);
  await assertRefused(box, query, "a,c\n1,2\n", /no column "b"/);
  await assertRefused(box, "types=a:number&types=b:number", "id\n", /types is given twice/);
});

test("titles, notes and sep= above the header are passed over, and the reply says so", async (t) => {
  const box = await startBox(t);
  const tables = ["id,name,qty\na,Tea,2\nb,Pot,7\n", "id,name\na,Tea\nb,Pot\n", "id,qty\n1,2\n2,7\n"];
  const preambles = [
    "Stock report\n",
    "Stock, March\n\n",
    "Stock report,,\n,,\n",
    '"Stock" report\r\n',
    "# Exported: 2026-01-31\n# Source: till 3\n",
    "Exported,2026-01-31\n\n",
    "One; two\nThree\nFour\nFive\nSix\n",
    "sep=,\n",
  ];
  for (const query of ["", "auto_id=true"]) {
    for (const separator of [",", ";", "\t"]) {
      for (const table of tables) {
        const clean = (await rehearse(box, query, table)).json;
        assert.equal(clean.passed_over, undefined);
        for (const preamble of preambles) {
          const file = (preamble + table).replaceAll(/,(?! )/g, separator);
          const { passed_over, ...rest } = (await rehearse(box, query, file)).json;
          assert.deepEqual(rest, clean, `${query}\n${file}`);
          assert.deepEqual(passed_over[0], { line: 1, text: file.split(/\r?\n/)[0] });
        }
      }
    }
    for (const file of [
      "Stock, March, Oslo\nid,name,qty\na,Tea,2\n",
      "Goods,,Count\nid,name,qty\na,Tea,2\n",
      "```csv\nid,name,qty\na,Tea,2\n```\n",
      "sep=:\nid:name:qty\na:Tea:2",
    ]) {
      assert.deepEqual(await recordsIn(box, query, file), [{ id: "a", name: "Tea", qty: "2" }]);
    }
  }
});

test("with auto_id, the separator and the header are found from the table's shape", async (t) => {
  const box = await startBox(t);
  for (const [file, first] of [
    ["name;price\nTea;1,5\nPot;2,5\n", { name: "Tea", price: "1,5" }],
    ["Price, net;name\n1,5;Tea\n", { "Price, net": "1,5", name: "Tea" }],
    ["name,tags\nTea,a;b\nPot,c;d\n", { name: "Tea", tags: "a;b" }],
    ['name, tags\nTea, "a,b"\nPot, "c,d"\n', { name: "Tea", tags: "a,b" }],
    ["name, qty\nTea,2\nPot,3\n", { name: "Tea", qty: "2" }],
    ["Shop,Oslo\nDay,2026-01-31\n\nname,qty\nTea,2\n", { name: "Tea", qty: "2" }],
    ["name,city\n\nAnn,Oslo\n\nBo,Bergen\n", { name: "Ann", city: "Oslo" }],
    ["name|qty\nTea|2\n", { name: "Tea", qty: "2" }],
    ['name\nTea\n"Pot, large"\nCup\n', { name: "Tea" }],
    ["country,2019,2020\nNorway,5,6\n", { country: "Norway", 2019: "5", 2020: "6" }],
    ["city,rain\nOslo,n/a\nBergen,3\nBodø,4\n", { city: "Oslo", rain: "n/a" }],
    ["a,b,c\nx,,\ny,1,2\nz,3,4\n", { a: "x", b: "", c: "" }],
  ]) {
    assert.deepEqual((await recordsIn(box, "auto_id=true", file))[0], first);
  }
});

test("a header that is in doubt is refused, and header_line settles it", async (t) => {
  const box = await startBox(t);
  for (const [query, file, expected] of [
    ["", "sku,kind\na,id\nb,other\n", /in doubt: it may be on line 1 or on line 2.*header_line=2/],
    ["auto_id=true", "Shop,Oslo\ncity,rain\nOslo,3\nBergen,9\n", /in doubt: it may be on line 1 or on line 2/],
    ["auto_id=true", "2026-01-01,Oslo,3\n2026-01-02,Oslo,4\n", /in doubt: this row holds numbers or dates/],
    ["auto_id=true", "Stock, March\nid,name\na,Tea\n", /in doubt: it may be on line 1 or on line 2/],
    ["auto_id=true", "Shop,Oslo\nDay,2026-01-31\n\nname,city\nAnn,Oslo\n", /in doubt: .* line 1 or on line 4/],
    ["auto_id=true", "a,b\nx,y,z\nu,v,w\n", /in doubt/],
    ["auto_id=true", ",a,b\n0,x,1\n1,y,2\n", /line 2: Column 1 .* has no name/],
    ["auto_id=true", "city,rain\n,mm\nOslo,3\nBergen,9\n", /line 2: This is a row of units.*header_line=1/],
    ["header_line=9", "id\n1\n", /line 9: There is no header/],
  ]) {
    await assertRefused(box, query, file, expected);
  }
  const doubtful = "Shop,Oslo\ncity,rain\nOslo,3\nBergen,9\n";
  assert.deepEqual((await recordsIn(box, "auto_id=true&header_line=2", doubtful))[0], { city: "Oslo", rain: "3" });
  assert.deepEqual((await recordsIn(box, "auto_id=true&header_line=1", doubtful))[0], { Shop: "city", Oslo: "rain" });
  assert.deepEqual(await recordsIn(box, "header_line=2", '"open\nid\n1\n'), [{ id: "1" }]);
});

test("numbers are read as the file writes them, and keep their digits", async (t) => {
  const box = await startBox(t);
  for (const [separator, cells, expected, query = ""] of [
    [";", ["-35,01", "8.000,01"], "-35.01 8000.01"],
    [",", ["1,234.50", "12,34,567", "1,200"], "1234.50 1234567 1200"],
    [";", ["1.200", "950", "0,5"], "1200 950 0.5"],
    [";", ["1.200", "950", "0.125"], "1.200 950 0.125"],
    [",", ["1.200", "950"], "1.200 950"],
    [",", ["1.200", "1.234.567"], "1200 1234567"],
    [";", ["1.200", "950"], "1.200 950", "&decimal=point"],
    [";", ["1.200", "1,200"], "1200 1.200", "&decimal=comma"],
    [";", ["1 234,50", "1\u00a0200", "1\u202f200,5", ",5", "1,5E3"], "1234.50 1200 1200.5 0.5 1.5E3"],
    [";", ["1'234.50", "(35.01)", "35.01-", "−35.01", "１２．５"], "1234.50 -35.01 -35.01 -35.01 12.5"],
    [";", ["8.000,01 €", "-5 €", "€ -5", "7"], "8000.01 -5 -5 7"],
  ]) {
    const reply = await rehearse(box, `types=v:number${query}`, column(separator, cells));
    assert.equal([...reply.text.matchAll(/"v":([^}]*)/g)].map((match) => match[1]).join(" "), expected, reply.text);
  }
  const both = "types=a:number,b:number";
  assert.deepEqual(await recordsIn(box, both, "id;a;b\n1;1.200;0,5\n"), [{ id: "1", a: 1200, b: 0.5 }]);

  for (const [separator, cells, expected, query = ""] of [
    [";", ["1.200", "950"], /line 2: .*"1.200", which is ambiguous: it may be 1.200 or 1200.*decimal=/],
    ["\t", ["950", "1.200"], /line 3: .*ambiguous.*decimal=/, "&on_error=skip"],
    [",", ["1,200"], /ambiguous.*decimal=/],
    [";", ["2.5", "1.200", "1,5"], /line 3: .*ambiguous.*line 2 has "2.5" and line 4 has "1,5"/],
    [";", ["1,5", "2.5"], /line 2: .*"1,5", which is not a number with a decimal point, as "2.5" on line 3/],
    [";", ["1,5"], /not a number with a decimal point/, "&decimal=point"],
    [";", ["$5", "€5"], /line 3: .*not in \$/],
  ]) {
    await assertRefused(box, `types=v:number${query}`, column(separator, cells), expected);
  }
  const bad = ["1,2,3", "12.34.567", "1 23", "10²", "5 kg", "5%", "-(5)", "1.234,567.8", "n/a", "$"];
  assert.equal((await rehearse(box, "types=v:number", column(";", bad))).json.errors.length, bad.length);
});

test("a value at the end of a long file settles those before it, and the rows keep their order", async (t) => {
  const box = await startBox(t);
  const file = `id;v\nfirst;7\n${range(600)
    .map((n) => `r${n};1.200\n`)
    .join("")}short\nr0;1\nlast;0,5\n`;
  const { json } = await sendImport(box, "csv", "long?types=v:number&on_error=skip", file);
  assert.deepEqual([json.written, json.errors.map((error) => error.line)], [602, [603, 604]]);
  assert.deepEqual(
    (await box.list("/v1/events")).map((event) => event.data),
    [{ id: "first", v: 7 }, ...range(600).map((n) => ({ id: `r${n}`, v: 1200 })), { id: "last", v: 0.5 }],
  );
});

test("dates become YYYY-MM-DD, and a day is never swapped with its month", async (t) => {
  const box = await startBox(t);
  const datesOf = async (cells, query = "") =>
    (await recordsIn(box, `types=v:date${query}`, column(",", cells))).map((record) => record.v);
  for (const cells of [
    ["2026-01-31", "31.01.2026", "1/31/2026", "31 Jan 2026", "2026/1/31", "20260131", "31-JAN-2026"],
    ["January 31st, 2026", "Sat, 31 Jan 2026", "31. Januar 2026", "31 de enero de 2026", "2026年1月31日"],
    ["2026-01-31T00:00:00", "31.01.2026 00:00"],
  ]) {
    assert.deepEqual(await datesOf(cells), Array(cells.length).fill("2026-01-31"));
  }
  assert.deepEqual(await datesOf(["1/2/2026", "", "13/2/2026"]), ["2026-02-01", null, "2026-02-13"]);
  assert.deepEqual(await datesOf(["2/13/2026", "1/2/2026"]), ["2026-02-13", "2026-01-02"]);
  assert.deepEqual(await datesOf(["3/3/2026", "29 février 2024"]), ["2026-03-03", "2024-02-29"]);
  assert.deepEqual(await datesOf(["1/2/2026"], "&date_order=dmy"), ["2026-02-01"]);
  assert.deepEqual(await datesOf(["1/2/2026", "2026-03-04"], "&date_order=mdy"), ["2026-01-02", "2026-03-04"]);

  for (const [cells, expected, query = ""] of [
    [["01.02.2026"], /line 2: .*may be 2026-02-01 or 2026-01-02.*date_order=/],
    [["31.01.2026", "1/2/2026"], /line 3: .*ambiguous/],
    [["13/1/2026", "1/2/2026", "1/13/2026"], /line 3: .*ambiguous/],
    [["1/31/2026"], /not a date with the day first/, "&date_order=dmy"],
    [["46053"], /serial number/],
  ]) {
    await assertRefused(box, `types=v:date${query}`, column(",", cells), expected);
  }
  const bad = ["29.02.2026", "31.01.26", "2026-01-31 14:00", "Jan 2026", "1 jui 2026", "257/1/2026", "soon"];
  assert.equal((await rehearse(box, "types=v:date", column(",", bad))).json.errors.length, bad.length);
});

test("a last row of totals is a bad row in any language, and a record that equals the sum is not", async (t) => {
  const box = await startBox(t);
  const labels = [
    "Total",
    "GRAND TOTAL:",
    "Summe",
    "Total général",
    "Итого",
    "合計",
    "합계",
    "المجموع",
    "Yhteensä",
    "I alt",
  ];
  const totals = [
    ...labels.map((label) => `id,qty\ntea,2\npot,3\n${label},5\n`),
    "id,qty\n1,2\n2,3\nWadarta,5\n",
    "id,name,qty\n1,Tea,2\n2,Pot,3\n,,5\n",
    "id,name,qty,price\n1,Tea,2,9\n2,Pot,3,1\n,Total,5,\n",
    "id,note,a,b\ntea,x,2,10\npot,y,3,20\nWadarta,,5,30\n",
    "id;price\ntea;1.000,50\npot;2,25\nSumme;1.002,75\n",
    "id,share\ntea,0.33\npot,0.33\nTotal,0.67\n",
    "id,qty\ntea,2\npot,3\nTotal,5\n\nSource: till 3\n",
  ];
  for (const query of ["", "auto_id=true"]) {
    for (const file of totals) {
      await assertRefused(box, query, file, /line 4: This is a totals row.*totals=keep/);
      assert.equal((await recordsIn(box, `${query}&on_error=skip`, file)).length, 2);
    }
    assert.equal((await recordsIn(box, `${query}&totals=keep`, totals[0])).length, 3);
    for (const file of [
      "id,qty\n1,2\n2,3\n3,5\n",
      "id,qty\napple,2\npear,3\nplum,5\n",
      "id,qty\nA1,2\nA2,3\nB7,5\n",
      "id,a,b\nx,1,10\ny,2,20\nz,3,30\n",
      "id,qty,note\napple,2,x\npear,3,y\nplum,5,\n",
      "id,qty\nAlien,2\nHeat,3\nTotal Recall,5\n",
      "id,name,qty\n1,Shell,2\n2,Esso,3\n3,Total,5\n",
      "id,qty\nShell,2\nEsso,3\nTotal,6\n",
      "id,qty\nShell,2\nTotal,2\nEsso,3\n",
    ]) {
      assert.equal((await recordsIn(box, query, file)).length, 3);
    }
  }
});

test("types finds a column whose name holds a comma or is written another way, also in JSON", async (t) => {
  const box = await startBox(t);
  const types = "types=price, net:number,größe:number,Café au lait:boolean";
  assert.deepEqual(await recordsIn(box, types, 'id,"Price, net",GRÖSSE,Cafe\u0301  au lait\n1,2,3,WAHR\n'), [
    { id: "1", "Price, net": 2, GRÖSSE: 3, "Cafe\u0301  au lait": true },
  ]);
  const rows = '{"id":1,"N":"1,5","d":"31 Jan 2026","z":7}\r{"id":2,"N":1.200,"d":null}\r';
  assert.deepEqual(await recordsIn(box, "types=n:number,d:date,z:string", rows, "ndjson"), [
    { id: 1, N: 1.5, d: "2026-01-31", z: "7" },
    { id: 2, N: 1.2, d: null },
  ]);
  await assertRefused(box, "types=absent:date", rows, /names the field "absent", which no row has/, "ndjson");
  await assertRefused(box, "", '// Monday\n[{"id":1}]', /no comments/, "json");
  await assertRefused(box, "", '```json\n{"id":1}\n```', /code fence/, "ndjson");
  await assertRefused(box, "", '{"id":1,}', /no comma after the last item/, "ndjson");
});

test("a dry run says what would happen, shows the first records, and changes nothing", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/things/0", { id: "0", v: 0 });
  const file = column(",", [...range(30), "many"]);
  assert.deepEqual(
    (await rehearse(box, "types=v:number", file)).json,
    (await sendImport(box, "csv", "things?types=v:number", file)).json,
  );
  const { records, dry_run, ...result } = (await rehearse(box, "types=v:number&on_error=skip", file)).json;
  assert.deepEqual([dry_run, result.written, result.unchanged, result.skipped], [true, 29, 1, 1]);
  assert.deepEqual(
    records,
    range(10).map((n) => ({ id: `${n}`, data: { id: `${n}`, v: n } })),
  );
  assert.equal((await box.list("/v1/events")).length, 1);
  assert.deepEqual((await sendImport(box, "csv", "things?types=v:number&on_error=skip", file)).json, result);
});
