import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import test from "node:test";
import { startBox } from "../support/box.js";
import { ndjsonRows, recordsOf, sendImport } from "../support/imports.js";
import { find } from "../support/indexes.js";
import { range } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const MiB = 1024 * 1024;
const outcome = (written, unchanged = 0) => ({
  written,
  created: written,
  updated: 0,
  deleted: 0,
  unchanged,
  skipped: 0,
  errors: [],
});
const linesOf = (reply) => reply.json.errors.map((error) => error.line);

test("CSV with a byte order mark and CRLF, imported twice, is one record and one event", async (t) => {
  const box = await startBox(t);
  const file = "\uFEFFid,name\r\n1,Größe\r\n";
  assert.deepEqual((await sendImport(box, "csv", "parts", file)).json, outcome(1));
  assert.deepEqual((await sendImport(box, "csv", "parts", file)).json, outcome(0, 1));
  assert.equal((await box.request("GET", "/v1/records/parts/1")).text, '{"id":"1","name":"Größe"}');
  assert.equal((await box.list("/v1/events")).length, 1);
});

test("cells stay as written unless types says otherwise", async (t) => {
  const box = await startBox(t);
  const file = "id,code\n007,00420\n7,12E3\n";
  const stored = async (key) => (await box.request("GET", `/v1/records/${key}`)).text;
  assert.deepEqual((await sendImport(box, "csv", "text", file)).json, outcome(2));
  assert.deepEqual(await recordsOf(box, "text"), { "007": { id: "007", code: "00420" }, 7: { id: "7", code: "12E3" } });

  await sendImport(box, "csv", "typed?types=Code:number", file);
  assert.equal(await stored("typed/007"), '{"id":"007","code":420}');
  assert.equal(await stored("typed/7"), '{"id":"7","code":12E3}');

  const kinds = 'id,n,b,j,s\n1,18446744073709551617.50,TRUE,"[1, {""a"":2}]", x \n2,,no,,\n3, -.5 ,1,null,=A1\n';
  await sendImport(box, "csv", "kinds?types=n:number,b:boolean,j:json", kinds);
  assert.equal(await stored("kinds/1"), '{"id":"1","n":18446744073709551617.50,"b":true,"j":[1,{"a":2}],"s":" x "}');
  assert.equal(await stored("kinds/2"), '{"id":"2","n":null,"b":false,"j":null,"s":""}');
  assert.equal(await stored("kinds/3"), '{"id":"3","n":-0.5,"b":true,"j":null,"s":"=A1"}');

  const bad = ['"1,5,0"', "1 00", "0x10", "1e999", "--1", "true", "NaN", "1."];
  const reply = await sendImport(
    box,
    "csv",
    "bad?types=n:number",
    `id,n\n${bad.map((n, i) => `${i},${n}\n`).join("")}`,
  );
  assert.deepEqual(linesOf(reply), [2, 3, 4, 5, 6, 7, 8, 9]);
  assert.match(reply.json.detail, /line 2: The column "n" holds "1,5,0", which is not a number/);
});

test("a quote in a cell is kept, a quoted line break is loaded, and an unclosed quote never merges rows", async (t) => {
  const box = await startBox(t);
  await sendImport(box, "csv", "good", 'id,name\n1,3" pipe\n2,"two\r\nlines"\n3,"a ""b"", c"\n4,5" x 6"\n');
  const names = Object.values(await recordsOf(box, "good")).map((record) => record.name);
  assert.deepEqual(names, ['3" pipe', "two\r\nlines", 'a "b", c', '5" x 6"']);

  for (const rest of ["3,c\n", '3,"c"\n4,d\n', '3,3" pipe\n', "", "3,c\n".repeat(MiB)]) {
    for (const query of ["", "?on_error=skip"]) {
      const reply = await sendImport(box, "csv", `open${query}`, `id,name\n1,"a\nb"\n2,"open\n${rest}`);
      assert.equal(reply.status, 422);
      assert.match(reply.json.detail, /line 4: A quote that opens on this line is not closed/);
    }
  }
  assert.deepEqual(await recordsOf(box, "open"), {});

  const reply = await sendImport(box, "csv", "some?on_error=skip", 'id,name\r\n1,"5" nail\r\n2,b\r\n3,"6" nail');
  assert.deepEqual([reply.json.written, linesOf(reply)], [1, [2, 4]]);
});

test("files as people save them give the same records as clean ones", async (t) => {
  const box = await startBox(t);
  const clean = 'id,name,note\n1,Größe,"a,b;c\td"\n2,€5,\n';
  const expected = { 1: { id: "1", name: "Größe", note: "a,b;c\td" }, 2: { id: "2", name: "€5", note: "" } };
  const cases = [
    ["csv", clean],
    ["csv", clean.trimEnd()],
    ["csv", 'name, "id", note\nGröße, 1, "a,b;c\td"\n€5 , 2, \n'],
    ["csv", clean.replaceAll("\n", "\r")],
    ["csv", 'id;name;note\n1;Größe;"a,b;c\td"\n2;€5;\n'],
    ["csv", 'id\tname\tnote\n1\tGröße\t"a,b;c\td"\n2\t€5\t\n'],
    ["csv", '\n;;\nid;name;note\n\n1;Größe;"a,b;c\td"\n;;\n  \n2;€5;\n\n'],
    ["csv", clean.replace("id,name,note", " ID , name,note ")],
    ["csv", `\uFEFF${clean.replace("id,name,note", '"Id","name","note"')}`],
    ["csv", clean.replaceAll("\n", ",,\n")],
    ["csv", Buffer.from(clean.replace("€", "\x80"), "latin1"), "?charset=windows-1252"],
    ["csv", Buffer.from(`\uFEFF${clean}`, "utf16le"), "?charset=UTF-16"],
    ["ndjson", `\uFEFF${JSON.stringify(expected[1])}\r\n\r\n  ${JSON.stringify(expected[2])}`],
    ["json", `\uFEFF${JSON.stringify(Object.values(expected), null, 2).replaceAll("\n", "\r\n")}\n`],
  ];
  for (const [index, [format, file, query = ""]] of cases.entries()) {
    assert.deepEqual((await sendImport(box, format, `c${index}${query}`, file)).json, outcome(2), `case ${index}`);
    assert.deepEqual(await recordsOf(box, `c${index}`), expected, `case ${index}`);
  }
  for (const [format, file] of [
    ["csv", ""],
    ["csv", "id,name\n"],
    ["ndjson", "\n"],
    ["json", " [ ] "],
  ]) {
    assert.deepEqual((await sendImport(box, format, "empty", file)).json, outcome(0));
  }
});

test("a body gives the same records wherever the network cuts it", async (t) => {
  const box = await startBox(t);
  const row = { id: "1", text: '箱📦\\"],\r\n' };
  for (const [type, body] of [
    ["application/json", Buffer.from(`\uFEFF[${JSON.stringify(row)}]`)],
    ["application/x-ndjson", Buffer.from(`${JSON.stringify(row)}\r\n`)],
    ["text/csv; charset=UTF-16LE", Buffer.from(`\uFEFFid,text\r\n1,"${row.text.replace('"', '""')}"\r\n`, "utf16le")],
  ]) {
    const socket = net.connect(box.port, "127.0.0.1");
    const head = `Host: 127.0.0.1\r\nContent-Type: ${type}\r\nTransfer-Encoding: chunked\r\nConnection: close`;
    socket.write(`POST /v1/import/cut HTTP/1.1\r\n${head}\r\n\r\n`);
    for (const byte of body) socket.write(Buffer.from([0x31, 13, 10, byte, 13, 10]));
    socket.write("0\r\n\r\n");
    assert.match((await socket.toArray()).join(""), /^HTTP\/1.1 200/);
    assert.deepEqual(await recordsOf(box, "cut"), { 1: row });
    await box.delete("/v1/records/cut/1");
  }
});

test("an ambiguous or broken file is refused with its line, its cause and the way out", async (t) => {
  const box = await startBox(t);
  const latin1 = (text) => Buffer.from(text, "latin1");
  const deep = `{"id":2,"a":${"[".repeat(64)}${"]".repeat(64)}}`;
  for (const [format, query, file, expected] of [
    ["csv", "", "id,name\n1,a\n2,b\n1,c\n", /line 4: The id "1" is repeated from line 2.*id_field/],
    ["csv", "", "id,name, name\n1,a,b\n", /line 1: .*"name" twice.*Rename/],
    ["csv", "", "Id,ID\n1,2\n", /line 1: .*"ID" twice/],
    ["csv", "", "sku;name\n1;a\n", /line 1: .*no column "id", only "sku", "name".*id_field/],
    ["csv", "", latin1("id,name\n1,a\n2,Größe\n"), /line 3: .*not UTF-8.*charset=/],
    ["csv", "", Buffer.from("id,name\n1,a\n", "utf16le"), /line 1: .*not UTF-8.*charset=/],
    ["csv", "?charset=ascii", latin1("id,name\n1,a\n2,é\n"), /line 3: This is not valid "ascii"/],
    ["csv", "", "id,name\n1,a\n2,b,c\n", /line 3: The row has 3 cells, and the header 2/],
    ["csv", "", "id,name\r\n1,a\r\n2\r\n", /line 3: The row has 1 cell, and/],
    ["csv", "", ",id\n0,1\n", /line 2: Column 1 .* has no name/],
    ["csv", "", "id,name\n1,a\nid,name\n", /line 3: The row repeats the header/],
    ["csv", "", "id,name\n1,a\n,b\n", /line 3: The row's id is empty/],
    ["csv", "", `id,name\n1,${",".repeat(20000)}\n`, /line 2: A row has at most 16384 cells/],
    ["csv", "", `id,${"n".repeat(MiB)}\n`, /header must end within the first 256KiB/],
    ["csv", "", `id,name\n1,a\n2,${"x".repeat(MiB)}\n`, /line 3: A record is at most 1MiB/],
    ["csv", "?types=qty:number", "id,name\n1,a\n", /types names the column "qty", but the header has only/],
    ["csv", "?types=name:time", "id,name\n1,a\n", /types holds "name:time"/],
    ["csv", "?charset=klingon", "id\n1\n", /charset is "klingon"/],
    ["csv", "?data_field=data", "id\n1\n", /data_field is for JSON only/],
    ["ndjson", "", '{"id":1}\n\n{"id":2,\n', /line 3: .*Not valid JSON/],
    ["ndjson", "", '{"id":1}\n{"id":"1"}\n', /line 2: The id "1" is repeated/],
    ["ndjson", "", '{"id":1}\n{"id":2,"a":1,"a":2}\n', /line 2: The key "a" appears twice/],
    ["ndjson", "", '{"id":1}\n{"id":null}\n', /line 2: .*string or a number/],
    ["ndjson", "", '{"id":1}\n{"id":".."}\n', /line 2: An id must not be/],
    ["ndjson", "", `{"id":1}\n${deep}\n`, /line 2: .*more than 64 levels/],
    ["ndjson", "", `{"id":1}\n{"id":2,"a":"${"x".repeat(3 * MiB)}"}\n`, /line 2: The row is too long/],
    ["ndjson", "", latin1('{"id":"é"}\n'), /line 1: This is not UTF-8.*charset=/],
    ["ndjson", "", '[{"id":1}]\n', /line 1: The row is not a JSON object.*application\/json/],
    ["ndjson", "?data_field=data", '{"id":1,"data":7}\n', /line 1: A record must be a JSON object/],
    ["json", "", '{"id":1}\n', /line 1: The body is not a JSON array.*x-ndjson/],
    ["json", "", '[\n{"id":1},\n{"sku":2}\n]', /line 3: The row has no field "id".*id_field/],
    ["json", "?on_error=skip", '[\n{"id":1},\n{"id":2,\n"a":tru}\n]', /line 4: .*Not valid JSON/],
    ["json", "?on_error=skip", '[\n{"id":1},\n{"id":2', /line 3: The array is not closed/],
    ["json", "", '[{"id":1},\n]', /line 2: .*a comma too many/],
    ["json", "", '[{"id":1}]\n[{"id":2}]', /line 2: There is more text after the array/],
  ]) {
    const reply = await sendImport(box, format, `things${query}`, file);
    assert.equal(reply.status, 422, `${expected}: ${reply.text}`);
    assert.match(`${reply.json.detail} ${reply.json.hint}`, expected);
  }
  assert.match((await box.request("POST", "/v1/import/things", "id\n1\n")).json.detail, /Content-Type must be/);
  assert.equal((await sendImport(box, "csv", "outboxd", "id\n1\n")).json.code, "reserved_name");
  const headers = { "Content-Type": "text/csv", "Content-Length": 4 * 1024 * MiB + 1 };
  assert.equal((await box.request("POST", "/v1/import/things", undefined, headers)).json.code, "import_too_large");
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("on_error=skip writes the good rows in order, counts every bad one and lists the first hundred", async (t) => {
  const box = await startBox(t);
  const file = `${ndjsonRows(3)}${"nonsense\n".repeat(150)}{"id":"r1","late":true}\n{"id":"a"}\n`;
  const refused = await sendImport(box, "ndjson", "things", file);
  assert.deepEqual([refused.json.code, refused.json.errors.length], ["invalid_import", 100]);

  const reply = await sendImport(box, "ndjson", "things?on_error=skip", file);
  assert.deepEqual([reply.json.written, reply.json.skipped], [4, 151]);
  assert.deepEqual(
    linesOf(reply),
    range(100).map((n) => n + 4),
  );
  const written = (await box.list("/v1/events")).map((event) => event.data);
  assert.deepEqual(written, [{ id: "r0" }, { id: "r1" }, { id: "r2" }, { id: "a" }]);
});

test("an export keeps every digit and the key order, and import reads it back", async (t) => {
  const box = await startBox(t);
  const digits = '"a":9007199254740993,"b":18446744073709551617,"c":12.50,"10":1,"2":2';
  const deepest = `{"a":${"[".repeat(63)}${"]".repeat(63)}}`;
  await box.put("/v1/records/orders/INV%2F7", `{${digits}}`);
  await box.call("PATCH", "/v1/records/orders/INV%2F7", { paid: true });
  await box.put("/v1/records/orders/deep", deepest);
  await box.put("/v1/records/orders/large", { text: "x".repeat(MiB - 11) });
  await sendImport(
    box,
    "ndjson",
    "orders",
    ndjsonRows(3000, (n) => ({ pad: "é".repeat(n % 200) })),
  );

  const exported = await box.request("GET", "/v1/export/orders");
  assert.equal(exported.headers["content-type"], "application/x-ndjson");
  const lines = exported.text.trimEnd().split("\n");
  assert.deepEqual(
    lines.map((line) => JSON.parse(line)),
    await box.list("/v1/records/orders"),
  );
  assert.ok(lines[0].endsWith(`"data":{${digits},"paid":true}}`), lines[0]);

  assert.deepEqual((await sendImport(box, "ndjson", "orders?data_field=data", exported.bytes)).json, outcome(0, 3003));
  assert.deepEqual((await sendImport(box, "ndjson", "copy?data_field=data", exported.bytes)).json, outcome(3003));
  assert.equal((await box.request("GET", "/v1/records/copy/INV%2F7")).text, `{${digits},"paid":true}`);
  assert.equal((await box.request("GET", "/v1/export/nothing")).text, "");
});

test("notify=false reaches only the indexes, also after a kill and a rebuild of the queue", async (t) => {
  const [box, receiver] = await Promise.all([startBox(t), startReceiver(t)]);
  await box.put("/v1/destinations/hook", receiver.destination({ ordering: "strict" }));
  for (const name of ["hook", "search"]) await box.post(`/v1/destinations/${name}/pause`);
  await box.put("/v1/records/things/before", {});
  const file = ndjsonRows(300, () => ({ name: "crate" }));
  assert.deepEqual((await sendImport(box, "ndjson", "things?notify=false", file)).json, outcome(300));
  await box.stop("SIGKILL");
  fs.rmSync(path.join(box.dataDir, "queue"), { recursive: true });
  await box.start();
  for (const name of ["hook", "search"]) await box.post(`/v1/destinations/${name}/resume`);

  await box.call("PATCH", "/v1/records/things/r0", { paid: true });
  await Promise.all([box.drained("hook"), box.drained("search")]);
  const subjects = (events) => events.filter((event) => event.collection).map((event) => event.subject);
  assert.deepEqual(subjects(receiver.events()), ["things/before", "things/r0"]);
  assert.deepEqual(subjects(await box.list("/v1/events")), ["things/before", "things/r0"]);
  assert.equal((await find(box, "crate")).length, 300);

  await sendImport(box, "ndjson", "things?notify=false", '{"id":"r1","name":"barrel"}');
  await box.post("/v1/destinations/hook/replay", { after: 0 });
  await Promise.all([box.drained("hook"), box.drained("search")]);
  assert.deepEqual(subjects(receiver.events()).slice(2), ["things/before", "things/r0"]);
  assert.deepEqual(await find(box, "barrel"), ["r1"]);
});
