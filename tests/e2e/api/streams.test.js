// The event stream, and the limits that keep long-lived connections from starving the API.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";
import net from "node:net";
import test from "node:test";
import { startBox } from "../support/box.js";
import { defer, range, until } from "../support/process.js";

/** Follows the stream. `messages` grows by `{id, data}` as they arrive. */
async function follow(t, box, query = "", headers = {}) {
  const request = http.get(`${box.url}/v1/events/stream${query}`, { headers, agent: false });
  defer(t, () => request.destroy());
  const [reply] = await once(
    request.on("error", () => {}),
    "response",
  );
  const stream = { reply, messages: [], close: () => request.destroy() };
  let rest = "";
  reply
    .setEncoding("utf8")
    .on("error", () => {})
    .on("data", (text) => {
      const blocks = (rest + text).split("\n\n");
      rest = blocks.pop();
      for (const [, id, data] of blocks.map((block) => block.match(/^id: (.*)\ndata: (.*)$/)).filter(Boolean)) {
        stream.messages.push({ id, data });
      }
    });
  stream.seqsThrough = async (seq) => {
    await until(`event ${seq}`, () => Number(stream.messages.at(-1)?.id) >= seq);
    return stream.messages.map(({ data }) => JSON.parse(data).seq);
  };
  return stream;
}

/** A connection that has been served once, and then says nothing. */
async function idleConnection(t, box) {
  const socket = net.connect(box.port, "127.0.0.1").on("error", () => {});
  defer(t, () => socket.destroy());
  socket.write("GET /healthz HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n");
  const [answer] = await once(socket, "data");
  assert.match(answer.toString(), /^HTTP\/1.1 200/);
  return socket;
}

test("the event stream starts from now, with the feed's bytes", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/records/orders/0", {});
  const stream = await follow(t, box);
  assert.equal(stream.reply.headers["content-type"], "text/event-stream");
  const { seq } = await box.put("/v1/records/orders/1", '{\n"z": 12.50,\r\n"text": "two\\nlines"}');
  assert.deepEqual(await stream.seqsThrough(seq), [seq]);
  assert.ok((await box.request("GET", "/v1/events")).text.includes(stream.messages[0].data));
});

test("the event stream resumes with no gap and no repeat, also after a restart", async (t) => {
  const box = await startBox(t);
  const first = await follow(t, box);
  const seen = await box.put("/v1/records/orders/1", {});
  await first.seqsThrough(seen.seq);
  await box.restart();
  await until("the stream to end", () => first.reply.complete);

  const ops = range(1000).map(() => ({ op: "emit", type: "scan", data: { image: "x".repeat(1000) } }));
  const missed = (await box.post("/v1/transactions", { ops })).results.map(({ seq }) => seq);
  const streams = [
    await follow(t, box, "?after=0", { "Last-Event-ID": first.messages[0].id }),
    await follow(t, box, "", { "Last-Event-ID": seen.event_id }),
    await follow(t, box, `?after=${seen.seq}`),
  ];
  const { seq } = await box.put("/v1/records/orders/2", {});
  for (const stream of streams) assert.deepEqual(await stream.seqsThrough(seq), [...missed, seq]);
  const refused = await box.request("GET", "/v1/events/stream", undefined, { "Last-Event-ID": "yesterday" });
  assert.deepEqual([refused.status, refused.json.code], [422, "invalid_header"]);
});

test("the event stream filters by type and subject", async (t) => {
  const box = await startBox(t);
  const byType = await follow(t, box, "?type=orders.*");
  const bySubject = await follow(t, box, "?subject=orders/2");
  const seqs = [];
  for (const key of ["orders/1", "notes/2", "orders/2"]) seqs.push((await box.put(`/v1/records/${key}`, {})).seq);
  assert.deepEqual(await byType.seqsThrough(seqs[2]), [seqs[0], seqs[2]]);
  assert.deepEqual(await bySubject.seqsThrough(seqs[2]), [seqs[2]]);
});

test("with 64 waiters, 32 streams and 200 idle connections, a new write is still answered", async (t) => {
  const box = await startBox(t);
  await box.post("/v1/destinations/search/pause");
  const streams = await Promise.all(range(32).map(() => follow(t, box)));
  const idle = await Promise.all(range(200).map(() => idleConnection(t, box)));
  const waiters = range(64).map((id) => box.put(`/v1/records/orders/${id}?wait=30s`, {}));
  await until("the waiters", async () => (await box.get("/v1/status")).waiters.active === 64);

  const written = await fetch(`${box.url}/v1/records/orders/new`, { method: "PUT", body: "{}" });
  assert.equal(written.status, 201);
  const { seq } = await written.json();
  const status = await box.get("/v1/status");
  assert.deepEqual([status.state, status.waiters.active, status.streams], ["saturated", 64, { active: 32, cap: 32 }]);
  assert.ok(idle.every((socket) => !socket.readableEnded));
  for (const stream of streams) assert.equal((await stream.seqsThrough(seq)).length, 65);

  const refused = await box.request("GET", "/v1/events/stream");
  assert.deepEqual([refused.status, refused.json.code, refused.headers["retry-after"]], [503, "overloaded", "1"]);
  streams[0].close();
  await until("a free place", async () => (await box.get("/v1/status")).streams.active === 31);
  assert.equal((await follow(t, box)).reply.statusCode, 200);

  await box.post("/v1/destinations/search/resume");
  assert.ok((await Promise.all(waiters)).every((receipt) => receipt.indexed));
  await box.stop();
});

test("past 512 connections the answer is 503, without waiting for one to end", async (t) => {
  const box = await startBox(t);
  const idle = await Promise.all(range(512).map(() => idleConnection(t, box)));
  const refused = await box.request("PUT", "/v1/records/orders/1", {});
  assert.deepEqual([refused.status, refused.json.code, refused.headers["retry-after"]], [503, "overloaded", "1"]);
  assert.match(refused.json.detail, /512 connections/);
  assert.ok(idle.every((socket) => !socket.readableEnded));

  idle[0].destroy();
  await until("room", async () => (await box.request("PUT", "/v1/records/orders/1", {})).status === 201);
});
