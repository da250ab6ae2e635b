import assert from "node:assert/strict";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { Box } from "../support/box.js";
import { MiB, smallDisk } from "../support/disk.js";
import { postSigned, resultOf, sourceStatus, startInbox, stripeHeaders, stripeSource } from "../support/inbox.js";
import { assertProblem } from "../support/problem.js";
import { defer, freePort, inParallel, range, until } from "../support/process.js";
import { connect } from "../support/sockets.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

test("a repeat changes nothing, whatever has become of its record", async (t) => {
  const box = await startInbox(t);
  const ids = ["changed", "deleted", "erased"];
  for (const id of ids) assert.equal(await resultOf(box, { id }), "stored");
  await box.put("/v1/records/payments/changed", { seen: true });
  await box.delete("/v1/records/payments/deleted");
  await box.delete("/v1/records/payments/erased?erase=true");
  await box.restart("SIGKILL");
  const events = await box.list("/v1/events");
  for (const id of ids) assert.equal(await resultOf(box, { id, again: true }), "repeat");
  assert.deepEqual(await box.list("/v1/events"), events);
  assert.deepEqual(
    (await box.list("/v1/records/payments")).map((record) => record.data),
    [{ seen: true }],
  );
});

test("under a template id a later message replaces the record, and a repeat of an earlier one does not", async (t) => {
  const box = await startInbox(t, { id: "{{data.object.id}}" });
  const [first, second] = [1, 2].map((n) => ({ id: `evt_${n}`, data: { object: { id: "pi_7" } } }));
  const results = [];
  for (const event of [first, second, first, { id: "evt_3" }]) results.push(await resultOf(box, event));
  assert.deepEqual(results, ["stored", "stored", "repeat", "kept"]);
  assert.deepEqual(await box.get("/v1/records/payments/pi_7"), second);
  assert.match((await box.list("/v1/sources/pay/failed"))[0].reason, /data\.object\.id.* is missing/);
});

test("a signature stands in for a token, and a token for no signature", async (t) => {
  const box = await startGuardedBox(t);
  await box.put("/v1/sources/pay", stripeSource, bearer(box.tokens.admin));
  assert.equal(await resultOf(box, { id: "a" }), "stored");
  assertProblem(await box.request("POST", "/v1/inbox/pay", {}, bearer(box.tokens.admin)), 401, "invalid_signature");
  assertProblem(await box.request("POST", "/v1/inbox/other", {}), 404, "not_found");
  const large = await postSigned(box, { id: "b", note: "x".repeat(2 * MiB) });
  assertProblem(large, 413, "body_too_large");
});

test("a query in the inbox's address is ignored", async (t) => {
  const box = await startInbox(t);
  for (const [n, query] of ["shop=1&shop=2", "name=other&wait=1s", "town=K%F6ln", "flag", ""].entries()) {
    const body = JSON.stringify({ id: `evt_${n}` });
    const reply = await box.request("POST", `/v1/inbox/pay?${query}`, body, stripeHeaders(body));
    assert.deepEqual(reply.json, { result: "stored", id: `evt_${n}` }, query);
  }
});

test("a paused inbox and a full disk give 503, and the provider's next try is stored", async (t) => {
  const disk = await smallDisk(t, 160 * MiB);
  const box = await startInbox(t, {}, { dataDir: path.join(disk.folder, "data"), wrapper: disk.wrapper });
  await box.post("/v1/sources/pay/pause");
  assertProblem(await postSigned(box, { id: "a" }), 503, "overloaded");
  await box.post("/v1/sources/pay/resume");

  disk.fill(MiB);
  await until("the refusal", async () => (await box.request("GET", "/readyz")).status === 503);
  const reply = await postSigned(box, { id: "a" });
  assertProblem(reply, 503, "writes_refused");
  assert.ok(reply.headers["retry-after"]);
  disk.free();
  await until("room", async () => (await box.request("GET", "/readyz")).status === 200);
  assert.equal(await resultOf(box, { id: "a" }), "stored");
});

test("inbox.listen serves only inboxes, and a crowd there takes nothing from the API", async (t) => {
  const inbox = new Box(t, await freePort(), {});
  const listen = `127.0.0.1:${inbox.port}`;
  const box = await startInbox(t, {}, { config: `[inbox]\nlisten = "${listen}"` });
  assert.equal((await box.get("/v1/status")).inbox_listen, listen);
  inbox.agent = new http.Agent();
  inbox.headers = { host: "shop.example.com" };
  assert.equal(await resultOf(inbox, { id: "a" }), "stored");
  for (const target of ["/", "/v1/status", "/v1/records/payments/a", "/v1/inbox/../sources/pay", "/metrics"]) {
    assertProblem(await inbox.request("GET", target), 404, "not_found");
  }

  // More than the API has connections and memory for bodies, each in the middle of its upload.
  const head = `POST /v1/inbox/pay HTTP/1.1\r\nHost: x\r\nStripe-Signature: t=1,v1=0\r\nContent-Length: ${2 * MiB}\r\n\r\n`;
  const [crowd, part] = [[], Buffer.alloc(MiB / 2)];
  for (const _ of range(520)) {
    crowd.push(await connect(t, inbox));
    crowd.at(-1).write(head);
    if (crowd.length <= 80) crowd.at(-1).write(part);
  }
  await until("the inbox's limit", () => crowd.at(-1).heard.includes("All 128 connections"));
  box.agent.destroy();
  await box.put("/v1/records/notes/1", { text: "x".repeat(MiB / 2) });
  for (const socket of crowd) socket.destroy();
  await until("the inbox again", async () => (await postSigned(inbox, { id: "b" }).catch(() => ({}))).status === 200);
});

test("10,000 signed posts with repeats become records exactly once, through kills", async (t) => {
  const box = await startInbox(t);
  await box.delete("/v1/destinations/search");
  const count = 10_000;
  // Every fifth is sent twice at once, and every seventh again much later.
  const posts = range(count).flatMap((n) => [n, ...(n % 5 ? [] : [n]), ...(n % 7 ? [] : [Math.floor(n / 2)])]);
  const stored = new Set();
  let [answered, cutOff, restarting, hasEnded] = [0, 0, Promise.resolve(), false];
  defer(t, () => {
    hasEnded = true;
  });
  await inParallel(posts, 32, async (n) => {
    let reply;
    while (!reply && !hasEnded) {
      await restarting;
      reply = await postSigned(box, { id: `evt_${n}`, n }).catch(() => void cutOff++);
    }
    assert.equal(reply.status, 200, reply.text);
    assert.ok(reply.json.result === "repeat" || !stored.has(n), `${n} was stored twice`);
    if (reply.json.result === "stored") stored.add(n);
    if (++answered % 2000 === 0) restarting = box.restart("SIGKILL");
  });
  assert.ok(cutOff > 0);

  const byNumber = (items) => items.map((item) => item.data.n).sort((a, b) => a - b);
  assert.deepEqual(byNumber(await box.list("/v1/records/payments")), range(count));
  const events = [];
  for (let size = -1; size < events.length; ) {
    size = events.length;
    events.push(...(await box.get(`/v1/events?limit=1000&after=${events.at(-1)?.seq ?? 0}`)).items);
  }
  // A busy box may also have announced an alert.
  assert.deepEqual(byNumber(events.filter(({ type }) => !type.startsWith("outboxd.alert."))), range(count));
  assert.equal((await sourceStatus(box)).failed, 0);
});
