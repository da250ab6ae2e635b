// What the API does with connections and headers.
import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { assertProblem } from "../support/problem.js";
import { range, run, until } from "../support/process.js";
import { connect, exchange } from "../support/sockets.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const order = "/v1/records/orders/1";

const putHead = (headers) => `PUT ${order} HTTP/1.1\r\nHost: localhost\r\n${headers}\r\n\r\n`;

test("a plain curl works with a large body, and with none", async (t) => {
  const box = await startBox(t);
  const curl = async (args, input) => {
    const { code, stdout, stderr } = await run(t, "curl", ["-sSf", "--noproxy", "*", ...args], { input });
    assert.equal(code, 0, stderr);
    return JSON.parse(stdout);
  };
  const record = { text: "a=b&".repeat(250_000) };
  await curl(["-X", "PUT", "-d", "@-", box.url + order], JSON.stringify(record));
  assert.deepEqual(await box.get(order), record);
  assert.equal((await curl(["-X", "POST", `${box.url}/v1/destinations/search/pause`])).status.state, "paused");
});

test("a body's type is ignored, and only real compression is refused", async (t) => {
  const box = await startBox(t);
  await box.put(order, { n: 1 }, { "content-type": "multipart/form-data; boundary=x" });
  await box.put(order, { n: 2 }, { "content-encoding": "identity" });
  assertProblem(await box.request("PUT", order, {}, { "content-encoding": "gzip" }), 400, "bad_request", /compressed/);
  assert.deepEqual(await box.get(order), { n: 2 });
});

test("an id is percent-decoded exactly once", async (t) => {
  const box = await startBox(t);
  const ids = { "INV%2F7": "INV/7", "INV%252F7": "INV%2F7", "a+b%20c%3F": "a+b c?" };
  for (const [written, id] of Object.entries(ids)) {
    assert.equal((await box.put(`/v1/records/orders/${written}`, { id })).id, id);
  }
  for (const [written, id] of Object.entries(ids))
    assert.deepEqual(await box.get(`/v1/records/orders/${written}`), { id });
});

test("ranges are neither served nor offered", async (t) => {
  const box = await startBox(t);
  await box.put(order, { whole: true });
  const reply = await box.request("GET", order, undefined, { range: "bytes=0-3" });
  assert.deepEqual([reply.status, reply.json], [200, { whole: true }]);
  const head = await box.request("HEAD", order);
  assert.deepEqual([head.headers.etag, head.headers["accept-ranges"]], [reply.headers.etag, undefined]);
});

test("one connection serves hundreds of requests, errors included", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.write(`GET ${order} HTTP/1.1\r\nHost: localhost\r\n\r\n`.repeat(300));
  await until("every reply", () => socket.heard.split("HTTP/1.1 404").length === 301);
});

test("a write that states no length has no body, and the next request is its own", async (t) => {
  const box = await startBox(t);
  await box.put(order, {});
  const socket = await connect(t, box);
  const lines = [`DELETE ${order}`, "POST /v1/destinations/search/pause", `PUT ${order}`, `GET ${order}`];
  socket.write(lines.map((line) => `${line} HTTP/1.1\r\nHost: localhost\r\n\r\n`).join(""));
  await until("the last reply", () => socket.heard.includes("not_found"));
  assert.deepEqual(socket.heard.match(/(?<=HTTP\/1.1 )\d+/g), ["200", "200", "400", "404"]);
});

test("a body that is too large is refused before it is sent", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.write(putHead("Content-Length: 10000000000\r\nExpect: 100-continue"));
  await once(socket, "end");
  assert.match(socket.heard, /^HTTP\/1.1 413 .*record_too_large/s);
});

test("a body that breaks off is not stored, though what came is valid JSON", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.end(`${putHead("Content-Length: 10")}{}`);
  await once(socket, "end");
  assert.match(socket.heard, /^HTTP\/1.1 400 .*broke off/s);
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("a body on a method that takes none is never read", async (t) => {
  const box = await startBox(t);
  for (const framing of ["Content-Length: 9000000000", "Transfer-Encoding: chunked"]) {
    const socket = await connect(t, box);
    socket.write(`GET /healthz HTTP/1.1\r\nHost: localhost\r\n${framing}\r\n\r\n`);
    await until("the reply", () => socket.heard.includes('"ok"'));
    assert.match(socket.heard, /Connection: close/);
  }
});

test("header values are taken as they were sent", async (t) => {
  const box = await startBox(t);
  await box.put(order, { n: 1 }, { "idempotency-key": "a%41" });
  await box.put(order, { n: 2 }, { "idempotency-key": "aA" });
  assert.deepEqual(await box.get(order), { n: 2 });
  for (const key of ["a%41", "%25", "%2541", "%0d%0a", "%u0041", "100%", "%"]) {
    await box.put(order, { n: 1 }, { "idempotency-key": key });
    const { json } = await box.request("PUT", order, { n: 3 }, { "idempotency-key": key });
    assert.ok(json.detail.includes(`"${key}"`), json.detail);
  }
});

test("a token is not percent-decoded", async (t) => {
  const box = await startGuardedBox(t);
  const status = async (token) => (await box.request("GET", "/v1/status", undefined, bearer(token))).status;
  assert.deepEqual([await status(box.tokens.read), await status(box.tokens.read.replace("o", "%6F"))], [200, 401]);
});

test("a target or a header may take up nearly the whole head", async (t) => {
  const box = await startBox(t);
  await box.put(order, {}, { cookie: "%".repeat(30_000) });
  assert.equal(statusOf(await exchange(t, box, `GET ${order}?${"&".repeat(30_000)} HTTP/1.1`)), 200);
});

test("chunks of any size end where they say, and the next request is its own", async (t) => {
  const box = await startBox(t);
  const sizes = [1, 2, 3, 8192, 16_383, 16_384, 16_385, 16_386, 32_768, 1];
  const pieces = ['{"text":"', ...sizes.map((size, n) => `${n}`.repeat(size)), '"}'];
  const chunks = pieces.map((piece) => `${piece.length.toString(16)}\r\n${piece}\r\n`).join("");
  const socket = await connect(t, box);
  socket.write(`${putHead("Transfer-Encoding: Chunked")}${chunks}0\r\n\r\n`);
  socket.write(`GET ${order} HTTP/1.1\r\nConnection: close\r\n\r\n`);
  await once(socket, "end");
  assert.ok(socket.heard.endsWith(`\r\n\r\n${pieces.join("")}`), socket.heard.slice(0, 400));
});

test("a body that is not read is never taken for a request", async (t) => {
  const box = await startBox(t);
  await box.put(order, {});
  const inner = `DELETE ${order} HTTP/1.1\r\n\r\n`;
  for (const line of ["GET /healthz", "HEAD /healthz", "OPTIONS *", "PUT /nowhere", "DELETE /v1/scheduled/none"]) {
    const socket = await connect(t, box);
    socket.write(`${line} HTTP/1.1\r\nContent-Length: ${inner.length}\r\n\r\n${inner}`);
    await once(socket, "end");
    assert.equal(socket.heard.match(/HTTP\/1.1 \d+/g).length, 1, line);
  }
  assert.deepEqual(await box.get(order), {});
});

test("a request may arrive a byte at a time, in chunks, with trailers that count for nothing", async (t) => {
  const box = await startBox(t);
  const socket = (await connect(t, box)).setNoDelay();
  const body = '4;note=x\r\n{"n"\r\n3\r\n:1}\r\n0\r\nIdempotency-Key: late\r\n\r\n';
  for (const byte of putHead("Transfer-Encoding: chunked") + body) {
    await new Promise((resolve) => socket.write(byte, resolve));
    await box.get("/healthz");
  }
  socket.write(`GET ${order} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  await until("the record", () => socket.heard.endsWith('{"n":1}'));
  assert.equal((await box.put(order, { n: 2 }, { "idempotency-key": "late" })).changed, true);
});

test("a body is asked for once it is wanted", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.write(putHead("Content-Length: 2\r\nExpect: 100-continue"));
  await until("the go-ahead", () => socket.heard === "HTTP/1.1 100 Continue\r\n\r\n");
  socket.write("{}");
  await until("the receipt", () => socket.heard.includes("HTTP/1.1 201 Created"));
});

test("broken or endless HTTP is refused, ends its connection, and stores nothing", async (t) => {
  const box = await startBox(t);
  const chunked = putHead("Transfer-Encoding: chunked");
  const cases = [
    ["hello\r\n\r\n", /the first line must be/],
    ["GET /healthz HTTP/1.1\n\n", /does not end in CRLF/],
    [`PUT ${order}#2 HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}`, /%23/],
    [`PUT ${order}\t2 HTTP/1.1\r\nContent-Length: 2\r\n\r\n{}`, /a tab/],
    [`${putHead("Content-Length : 2")}{}`, /a name, a colon and a value/],
    [`${putHead("Content-Length:\r\n 2")}{}`, /on one line/],
    [`${putHead("Accept: a\r\n Content-Length: 2")}{}`, /on one line/],
    [`${putHead("Accept: a\nContent-Length: 2")}{}`, /does not end in CRLF/],
    [`${putHead("Content-Length: 2\r\nContent-Length: 2")}{}`, /Content-Length is given twice/],
    [`${putHead("Content-Length: 2, 2")}{}`, /bad Content-Length/],
    [`${putHead("Content-Length: +2")}{}`, /bad Content-Length/],
    [`${putHead("Content-Length:")}{}`, /bad Content-Length/],
    [`${putHead("Content-Length: 0\r\nTransfer-Encoding: chunked")}2\r\n{}\r\n0\r\n\r\n`, /no Content-Length/],
    [`${putHead("Transfer-Encoding: %63hunked")}2\r\n{}\r\n0\r\n\r\n`, /must be chunked/],
    [`${putHead("Content-Length: 2\r\nContent-Length: 3")}{} `, /not valid HTTP/],
    [`${putHead("Content-Length: -2")}{}`, /not valid HTTP/],
    [`${putHead("Content-Length: 2\r\nTransfer-Encoding: chunked")}2\r\n{}\r\n0\r\n\r\n`, /not valid HTTP/],
    [`${putHead("Transfer-Encoding: gzip")}{}`, /not valid HTTP/],
    [`${putHead("Transfer-Encoding: gzip, chunked")}2\r\n{}\r\n0\r\n\r\n`, /not valid HTTP/],
    [`${putHead("Transfer-Encoding: chunked;q=1, gzip")}2\r\n{}\r\n0\r\n\r\n`, /not valid HTTP/],
    [`${chunked.replace("1.1", "1.0")}2\r\n{}\r\n0\r\n\r\n`, /not valid HTTP/],
    [`GET /${"a".repeat(40_000)}`, /over 32KiB/],
    [`GET / HTTP/1.1\r\n${"Padding: 0123456789\r\n".repeat(2000)}`, /over 32KiB/],
    [`${chunked}2\r\n{}\r\nzz\r\n\r\n`, /bad chunk/],
    [`${chunked}2;${"x".repeat(40_000)}`, /bad chunk/],
    [`${chunked}2\r\n{}\r\n0\r\n${"Padding: 0123456789\r\n".repeat(2000)}`, /bad chunk/],
  ];
  for (const [bytes, cause] of cases) {
    const socket = await connect(t, box);
    socket.write(bytes);
    await once(socket, "end");
    assert.match(socket.heard, /^HTTP\/1.1 400 .*Connection: close.*bad_request/s, bytes.slice(0, 120));
    assert.match(socket.heard, cause);
  }
  assert.deepEqual(await box.list("/v1/events"), []);
  await box.put(order, {}, { cookie: "a".repeat(30_000) });
});

test("an HTTP/1.0 client keeps its connection only if it asks, and gets no chunks", async (t) => {
  const box = await startBox(t, { args: ["--auth", "proxy"] });
  await box.put(order, { n: 1 });
  const socket = await connect(t, box);
  socket.write("GET /healthz HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /v1/export/orders HTTP/1.0\r\n\r\n");
  await once(socket, "end");
  assert.match(socket.heard, /Connection: Keep-Alive.*"ok".*Connection: close\r\n\r\n\{"id":"1",.*\}\n$/s);
});

test("HEAD gives the length and no body", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.write("HEAD /healthz HTTP/1.1\r\n\r\nHEAD /v1/events/stream HTTP/1.1\r\nConnection: close\r\n\r\n");
  await once(socket, "end");
  assert.match(socket.heard, /Content-Length: 15\r\n\r\nHTTP\/1.1 200 .*Connection: close\r\n\r\n$/s);
});

const statusOf = (reply) => Number(reply.slice(9, 12));

test("every reply is dated, also a refusal of broken HTTP", async (t) => {
  const box = await startBox(t);
  for (const line of ["GET /healthz HTTP/1.1", "GET /nowhere HTTP/1.1", "HEAD /v1/events/stream HTTP/1.1", "hello"]) {
    const [, date] = (await exchange(t, box, line)).match(/\r\nDate: (.*)\r\n/);
    assert.equal(new Date(date).toUTCString(), date);
    assert.ok(Math.abs(Date.parse(date) - Date.now()) < 600_000, date);
  }
});

test("requests are served or refused as HTTP says", async (t) => {
  const box = await startBox(t);
  const host = "Host: localhost";
  const health = "GET /healthz HTTP/1.1";
  const put = `PUT ${order} HTTP/1.1`;
  const cases = [
    [200, "GET http://localhost/healthz HTTP/1.1", ["Host: shop.example"]],
    [200, "GET HTTP://localhost:8470 HTTP/1.1", [host]],
    [403, "GET http://shop.example/healthz HTTP/1.1", [host]],
    [403, "GET http://user@localhost/healthz HTTP/1.1", [host]],
    [400, "GET http:///healthz HTTP/1.1", [host]],
    [400, "GET healthz HTTP/1.1", [host]],
    [400, "GET * HTTP/1.1", [host]],
    [200, "OPTIONS * HTTP/1.1", [host]],
    [200, `\r\n${health}`, [host]],
    [400, "GET /healthz HTTP/1.2", [host]],
    [400, "GET /healthz HTTP/2.0", [host]],
    [405, "TRACE /healthz HTTP/1.1", [host]],
    [501, "BREW /healthz HTTP/1.1", [host]],
    [501, "CONNECT localhost:80 HTTP/1.1", [host]],
    [400, health, [host, host]],
    [403, health, ["Host: localhost/x"]],
    [403, health, ["Host: %6Cocalhost"]],
    [400, health, ["Host : localhost"]],
    [400, health, [" Host: localhost"]],
    [400, health, [host, "No colon"]],
    [400, health, [`${host}\nName: value`]],
    [400, health, [host, "Name: a\0b"]],
    [400, health, [host, "Name: a\rb"]],
    [400, health, [host, "Authorization: Bearer a", "Authorization: Bearer b"]],
    [403, health, [host, "Origin: http://localhost", "Origin: http://shop.example"]],
    [200, health, [host, "Accept: text/html, *; q=.2, */*; q=.2", "Range: pages=1", "Expect: miracles"]],
    [200, health, [host, "accept: ,", "RANGE: bytes=9-1"]],
    [200, health, [host, "Upgrade: h2c", "Connection: Upgrade", ...range(200).map((n) => `Name-${n}: ${n}`)]],
    [400, put, [host, "Idempotency-Key: a", "Idempotency-Key: b"], "{}"],
    [400, put, [host, "Content-Range: bytes 0-1/10"], "{}"],
    [400, put, [host, "Content-Length: %32"]],
    [400, put, [host, "Content-Length: 99999999999999999999"]],
    [400, put, [host, "Transfer-Encoding: chunked", "Transfer-Encoding: chunked"]],
    [400, put, [host, "Content-Encoding: identity", "Content-Encoding: gzip"], "{}"],
  ];
  for (const [status, ...request] of cases) {
    assert.equal(statusOf(await exchange(t, box, ...request)), status, JSON.stringify(request).slice(0, 200));
  }
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("a chunk whose size or end could be read in two ways is refused", async (t) => {
  const box = await startBox(t);
  const sizes = ["0x2", "+2", " 2", "2z", "2;a\n", "10000000000000002"];
  for (const body of [
    ...sizes.map((size) => `${size}\r\n{}\r\n0\r\n\r\n`),
    "2\r\n{}xx",
    "2\r\n{}\n0\r\n\r\n",
    "2\r\n{}\r\n-0\r\n\r\n",
  ]) {
    const socket = await connect(t, box);
    socket.write(putHead("Transfer-Encoding: chunked") + body);
    await once(socket, "end");
    assert.match(socket.heard, /^HTTP\/1.1 400 .*bad chunk/s, body);
  }
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("a line break too many after a body starts no request", async (t) => {
  const box = await startBox(t);
  const socket = await connect(t, box);
  socket.end(`${putHead("Content-Length: 2")}{}\r\n`);
  await once(socket, "end");
  assert.deepEqual(socket.heard.match(/(?<=HTTP\/1.1 )\d+/g), ["201"]);
});

test("conditions hold for reads and writes, over every line of a header", async (t) => {
  const box = await startBox(t);
  const { seq } = await box.put(order, {});
  const [tag, other] = [`"${seq}"`, '"a,b"'];
  const [match, none] = ["If-Match: ", "If-None-Match: "];
  const cases = [
    // The headers, and the answers to a read and to a write.
    [[none + tag], 304, 412],
    [[`${none}W/${tag}`], 304, 412],
    [[none + other, none + tag], 304, 412],
    [[none + other, `${none}*`], 304, 412],
    [[`${none}, ${other},`], 200, 200],
    [[match + other, match + tag], 200, 200],
    [[`${match}*`], 200, 200],
    [[match + other], 412, 412],
    [[`${match}W/${tag}`], 412, 412],
    [[`${match}"0${seq}"`], 412, 412],
    [[match + other, none + tag], 412, 412],
    [["If-Modified-Since: Fri, 01 Jan 2100 00:00:00 GMT"], 200, 200],
  ];
  for (const [headers, read, written] of cases) {
    const answer = async (method, body) =>
      statusOf(await exchange(t, box, `${method} ${order} HTTP/1.1`, headers, body));
    assert.deepEqual(
      [await answer("GET"), await answer("HEAD"), await answer("PUT", "{}")],
      [read, read, written],
      `${headers}`,
    );
  }
  const unchanged = await exchange(t, box, `GET ${order} HTTP/1.1`, [none + tag]);
  assert.match(unchanged, new RegExp(`ETag: ${tag}\r\nConnection: close\r\n\r\n$`));
  assertProblem(await box.request("GET", `${order}0`, undefined, { "if-match": tag }), 404, "not_found", /no record/);
  assert.equal((await box.request("GET", "/v1/collections", undefined, { "if-match": tag })).status, 412);
});

test("conditions guard a destination and its actions too", async (t) => {
  const box = await startBox(t);
  const status = async (method, name, headers, body) =>
    (await box.request(method, `/v1/destinations/${name}`, body, headers)).status;
  const hook = { kind: "webhook", url: "http://127.0.0.1:9/" };
  assert.equal(await status("PUT", "erp", { "if-match": "*" }, hook), 412);
  assert.equal(await status("PUT", "erp", { "if-none-match": "*" }, hook), 201);
  assert.equal(await status("PUT", "erp", { "if-none-match": "*" }, hook), 412);
  assert.equal(await status("POST", "erp/pause", { "if-match": '"1"' }), 412);
  assert.equal(await status("DELETE", "erp", { "if-match": '"1"' }), 412);
  assert.equal(await status("DELETE", "erp", { "if-match": "*" }), 200);
});

test("a POST says where its record or event is", async (t) => {
  const box = await startBox(t);
  const record = await box.request("POST", "/v1/records/orders", { n: 1 });
  assert.deepEqual(await box.get(record.headers.location), { n: 1 });
  const event = await box.request("POST", "/v1/events", { type: "till.rang", data: 2 });
  assert.equal((await box.get(event.headers.location)).data, 2);
});
