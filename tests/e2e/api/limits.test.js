// No client can take what the others need.
import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { ndjsonRows, sendImport } from "../support/imports.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";
import { connect, exchange } from "../support/sockets.js";

const mib = 1024 * 1024;
const large = { text: "x".repeat(mib - 100) };

async function startBareBox(t) {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  return box;
}

test("a small transaction that would write over 64 MiB is refused, and stores nothing", async (t) => {
  const box = await startBareBox(t);
  const { seq } = await box.put("/v1/records/notes/1", large);
  const patches = (count, data) =>
    range(count).map((n) => ({ op: "patch", collection: "notes", id: "1", data: data(n) }));
  for (const [data, at] of [
    [(n) => ({ n }), /^ops\[32\].*64MiB/],
    [() => ({}), /^ops\[64\].*64MiB/],
  ]) {
    const reply = await box.request("POST", "/v1/transactions", { ops: patches(1000, data) });
    assertProblem(reply, 413, "transaction_too_large", at);
  }
  assert.deepEqual(await box.get("/v1/records/notes/1"), large);
  assert.deepEqual(await box.list(`/v1/events?after=${seq}`), []);
});

test("small puts over large records are too much for a transaction, but not for an import", async (t) => {
  const box = await startBareBox(t);
  for (const n of range(70)) await box.put(`/v1/records/notes/r${n}`, large);
  const ops = range(70).map((n) => ({ op: "put", collection: "notes", id: `r${n}`, data: {} }));
  assertProblem(await box.request("POST", "/v1/transactions", { ops }), 413, "transaction_too_large", /old values/);
  const reply = await sendImport(box, "ndjson", "notes?id_field=id", ndjsonRows(70));
  assert.equal(reply.json.written, 70, reply.text);
});

test("transactions that stall in mid-body hold only what they have sent", async (t) => {
  const box = await startBareBox(t);
  const start = `{"ops":[${" ".repeat(100_000)}`;
  const chunk = (text) => `${text.length.toString(16)}\r\n${text}\r\n`;
  const stalled = [];
  for (const isChunked of [true, true, true, true, false, false, false, false]) {
    const socket = await connect(t, box);
    const framing = isChunked ? "Transfer-Encoding: chunked" : `Content-Length: ${16 * mib}`;
    socket.write(`POST /v1/transactions HTTP/1.1\r\n${framing}\r\nExpect: 100-continue\r\n\r\n`);
    await until("the go-ahead", () => socket.heard);
    socket.write(isChunked ? chunk(start) : start);
    stalled.push(socket);
  }
  await box.put("/v1/records/notes/small", { text: "x".repeat(40_000) });
  await box.put("/v1/records/notes/large", large);
  await box.post("/v1/transactions", `{"ops":[]}${" ".repeat(8 * mib)}`);

  // None had to be cut to make that room.
  assert.ok(stalled.every((socket) => socket.heard === "HTTP/1.1 100 Continue\r\n\r\n"));
  stalled[0].write(`${chunk("]}")}0\r\n\r\n`);
  await until("the end of the first", () => stalled[0].heard.includes("HTTP/1.1 200"));
});

test("more large bodies at once than their budget holds all get through", async (t) => {
  const box = await startBareBox(t);
  const body = Buffer.alloc(mib, " ");
  // A delete's body is read and not parsed, which keeps this quick.
  const replies = await Promise.all(
    range(100).map((id) => box.request("DELETE", `/v1/records/notes/${id}`, body, { "content-length": mib })),
  );
  assert.deepEqual(new Set(replies.map(({ status }) => status)), new Set([404]));
});

// These wait for the server's ten seconds, so they do it together.
describe("clients that say nothing", { concurrency: 3 }, () => {
  test("readers that stall keep no small reply waiting, and are cut once a large one waits", async (t) => {
    const box = await startBareBox(t);
    for (const id of range(12)) await box.put(`/v1/records/notes/${id}`, large);
    // As many exports as the budget holds, each longer than the kernel's buffers.
    const stalled = await Promise.all(range(20).map(() => connect(t, box)));
    for (const socket of stalled) {
      socket.once("data", () => socket.pause()).write("GET /v1/export/notes HTTP/1.1\r\n\r\n");
    }
    await until("the budget to fill", () => stalled.every((socket) => socket.heard));
    assert.deepEqual(await box.get("/v1/records/notes/0"), large);
    await box.put("/v1/records/orders/1", {});

    const pages = await Promise.all(range(3).map(() => box.get("/v1/records/notes")));
    for (const page of pages) assert.deepEqual(page, pages[0]);
    assert.deepEqual(pages[0].items[3].data, large);
    for (const socket of stalled) socket.resume();
    await until("one to be cut", () => stalled.some((socket) => socket.closed), 30);
  });

  test("at the limit, connections that never spoke make room", async (t) => {
    const box = await startBox(t);
    const silent = await Promise.all(range(520).map(() => connect(t, box)));
    await until("room", async () => (await box.request("PUT", "/v1/records/orders/1", {})).status === 201);
    assert.match(await exchange(t, box, "GET /healthz HTTP/1.1"), /^HTTP\/1.1 200/);
    assert.ok(silent.filter((socket) => !socket.closed).length > 500);
  });

  test("at the limit, a connection that has long been idle makes room, and a busy one never does", async (t) => {
    const box = await startBox(t);
    const busy = [];
    for (const _ of range(511)) {
      busy.push(await connect(t, box));
      busy.at(-1).write("GET /healthz HTTP/1.1\r\n");
    }
    const idle = await connect(t, box);
    idle.write("GET /healthz HTTP/1.1\r\n\r\n");
    await once(idle, "data");
    await until("room", async () => (await box.request("GET", "/healthz")).status === 200);
    await until("the idle one to end", () => idle.closed);
    assert.ok(busy.every((socket) => !socket.closed));
  });
});
