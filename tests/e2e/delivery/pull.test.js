// Destinations whose workers ask for events.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { assertProblem } from "../support/problem.js";
import { launch, range, root, until } from "../support/process.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

/** Makes the destination, and gives its four routes. */
async function pulled(box, fields = {}, name = "jobs") {
  await box.put(`/v1/destinations/${name}`, { kind: "pull", timeout: "1h", ...fields });
  const call = (route) => (body) => box.post(`/v1/destinations/${name}/${route}`, body);
  const take = async (body) => (await call("receive")({ max: 100, ...body })).items;
  return { take, receive: call("receive"), ack: call("ack"), nack: call("nack"), extend: call("extend") };
}

const receiptsOf = (items) => items.map(({ receipt }) => receipt);
const numbersOf = (items) => items.map(({ event }) => event.data.n);
const traceOf = async (box, id) =>
  (await box.get(`/v1/events/${id}?explain=true`)).deliveries.find(({ destination }) => destination === "jobs");
const untilWaiting = (box, count) => box.untilLane("jobs", ({ workers }) => workers.waiting === count);

test("no two workers hold one event or one subject, and a receipt counts once", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { events: ["orders.*"] });
  const { event_id } = await box.put("/v1/records/orders/a", { n: 1 });
  await box.put("/v1/records/orders/a", { n: 2 });
  await box.put("/v1/records/orders/b", { n: 3 });
  await box.put("/v1/records/notes/c", { n: 4 });
  const idle = await box.untilLane("jobs", ({ pending }) => pending === 3);
  assert.deepEqual(idle.workers, { waiting: 0, absent: true, last_seen_at: null });
  assert.match(idle.reason, /No worker/);
  const waiting = await traceOf(box, event_id);
  assert.deepEqual([waiting.waiting.for, waiting.attempts], ["worker", []]);

  const [first, ...none] = (await jobs.receive()).items;
  assert.deepEqual([first.attempt, first.event, none], [1, (await box.get("/v1/events")).items[0], []]);
  assert.deepEqual(numbersOf(await jobs.take()), [3]);
  assert.deepEqual(await jobs.take(), []);
  assert.equal((await traceOf(box, event_id)).state, "in_flight");

  const guessed = first.receipt.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
  assert.deepEqual(await jobs.ack({ receipts: [guessed, ""] }), { acked: 0, stale: [guessed, ""] });
  const next = await jobs.receive({ ack: [first.receipt, first.receipt] });
  assert.deepEqual([numbersOf(next.items), next.stale], [[2], []]);
  const receipts = [first.receipt];
  assert.deepEqual(await jobs.nack({ receipts, reject: true }), { nacked: 0, stale: receipts });
  assert.deepEqual(await jobs.extend({ receipts }), { extended: 0, stale: receipts });
  assert.equal((await traceOf(box, event_id)).state, "delivered");
  const { delivered, in_flight, dead, workers } = await box.lane("jobs");
  assert.deepEqual([delivered, in_flight, dead, workers.absent], [1, 2, 0, false]);
});

test("a nack and a lease that ends each spend an attempt, and a rejection is a dead letter", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { retry: { base: "1ms", max_attempts: 3 } });
  const { event_id } = await box.put("/v1/records/orders/a", { n: 1 });
  await box.put("/v1/records/orders/a", { n: 2 });

  const [first] = await jobs.take({ lease: "1ms" });
  const [second] = await jobs.take({ wait: "1m" });
  assert.deepEqual((await jobs.ack({ receipts: [first.receipt] })).stale, [first.receipt]);
  await jobs.nack({ receipts: [second.receipt], error: "out of paper" });
  const [third] = await jobs.take({ wait: "1m" });
  assert.deepEqual([first.attempt, second.attempt, third.attempt], [1, 2, 3]);
  assert.deepEqual(await jobs.extend({ receipts: [third.receipt], lease: "1ms" }), { extended: 1, stale: [] });

  const follower = await jobs.take({ wait: "1m" });
  assert.deepEqual(numbersOf(follower), [2]);
  const { state, attempts } = await traceOf(box, event_id);
  const ended = "The lease ended with no word from its worker";
  assert.deepEqual([state, ...attempts.map(({ error }) => error)], ["dead", ended, "out of paper", ended]);
  await jobs.nack({ receipts: receiptsOf(follower), error: "no such customer", reject: true });
  assert.deepEqual((await box.list("/v1/dead-letters")).map(({ last_error }) => last_error).sort(), [
    ended,
    "no such customer",
  ]);
  await box.post("/v1/dead-letters/redrive", {});
  const [again] = await jobs.take();
  assert.deepEqual([again.event.id, again.attempt], [event_id, 1]);
});

test("leases, acks and attempts outlast a stop and a kill", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { retry: { base: "1ms" } });
  for (const signal of ["SIGTERM", "SIGKILL"]) {
    for (const n of [1, 2, 3, 4]) await box.put(`/v1/records/orders/${signal}${Math.min(n, 3)}`, { n });
    const [done, failed, held] = receiptsOf(await jobs.take());
    await jobs.ack({ receipts: [done] });
    await jobs.nack({ receipts: [failed] });
    await box.restart(signal);
    const retried = await jobs.take({ wait: "1m" });
    assert.deepEqual([numbersOf(retried), retried[0].attempt], [[2], 2]);
    const { items, stale } = await jobs.receive({ ack: [done, held, ...receiptsOf(retried)] });
    assert.deepEqual([numbersOf(items), stale], [[4], [done]]);
    await jobs.ack({ receipts: receiptsOf(items) });
  }
  assert.equal((await box.drained("jobs")).delivered, 8);
});

test("waiting workers are served in turn, are capped, and hold nothing up", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { events: ["orders.*"] });
  const other = await pulled(box, { events: ["notes.*"] }, "other");
  const ask = () => box.request("POST", "/v1/destinations/jobs/receive", { wait: "1m" });

  const gone = http.request(`${box.url}/v1/destinations/jobs/receive`, { method: "POST" }).on("error", () => {});
  gone.end('{"wait":"1m"}');
  await untilWaiting(box, 1);
  const first = ask();
  await untilWaiting(box, 2);
  const second = ask();
  await untilWaiting(box, 3);
  gone.destroy();
  for (const [n, worker] of [first, second].entries()) {
    await box.put(`/v1/records/orders/${n}`, { n });
    const { items } = (await worker).json;
    assert.deepEqual([numbersOf(items), items[0].attempt], [[n], 1]);
  }

  const crowd = range(128).map(ask);
  await untilWaiting(box, 128);
  assertProblem(await ask(), 503, "overloaded", /128 workers are waiting/);
  assert.deepEqual(await jobs.take(), []);
  const lone = other.take({ wait: "1m" });
  await box.untilLane("other", ({ workers }) => workers.waiting === 1);
  await box.put("/v1/records/notes/1", { n: 9 });
  assert.deepEqual(numbersOf(await lone), [9]);
  await box.delete("/v1/destinations/jobs");
  for (const reply of await Promise.all(crowd)) assertProblem(reply, 404, "not_found");

  const last = other.take({ wait: "1m" });
  await box.untilLane("other", ({ workers }) => workers.waiting === 1);
  await box.stop();
  assert.deepEqual(await last, []);
});

test("a pause, the limits, a discard and an erasure all apply to leases", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { concurrency: 3, retry: { base: "1ms" } });
  const ids = [];
  for (const n of range(5)) {
    ids.push((await box.put(`/v1/records/orders/${n}`, { n, text: "x".repeat(n < 2 ? 600_000 : 1) })).event_id);
  }
  const large = await jobs.take();
  assert.deepEqual([numbersOf(large), numbersOf(await jobs.take()), await jobs.take()], [[0, 1], [2], []]);

  await box.post("/v1/destinations/jobs/pause");
  await box.post("/v1/deliveries/discard", { destination: "jobs", event_ids: [ids[0]] });
  await box.delete("/v1/records/orders/1?erase=true");
  const reply = await jobs.nack({ receipts: receiptsOf(large), error: "Ann Smith is unknown" });
  assert.deepEqual([reply, await jobs.take()], [{ nacked: 1, stale: [large[0].receipt] }, []]);
  assert.doesNotMatch(JSON.stringify(await traceOf(box, ids[1])), /Ann/);
  await box.post("/v1/destinations/jobs/resume");
  const rest = await jobs.take();
  rest.push(...(await jobs.take({ ack: receiptsOf(rest) })));
  assert.deepEqual(rest.map(({ event }) => `${event.record_id} ${event.erased}`).sort(), [
    "1 true",
    "3 undefined",
    "4 undefined",
  ]);
});

test("under a delay, a replay does not go while another event of its subject is held", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box, { delay: "1ms" });
  await box.put("/v1/records/orders/a", { n: 1 });
  const held = await jobs.take({ wait: "1m" });
  await box.post("/v1/destinations/jobs/replay", { after: 0 });
  assert.deepEqual(await jobs.take(), []);
  assert.deepEqual(numbersOf(await jobs.take({ wait: "1m", ack: receiptsOf(held) })), [1]);
});

test("a request that cannot mean anything is refused, and touches nothing", async (t) => {
  const box = await startBox(t);
  const jobs = await pulled(box);
  await box.put("/v1/records/orders/a", { n: 1 });
  const receipts = receiptsOf(await jobs.take());
  for (const [route, body, field] of [
    ["receive", { ack: receipts, max: 0 }, "max"],
    ["receive", { ack: receipts, wait: "2m" }, "wait"],
    ["receive", { ack: receipts, count: 1 }, "count"],
    ["ack", {}, "receipts"],
    ["ack", { receipts: Array(1001).fill(receipts[0]) }, "receipts"],
    ["nack", { receipts, reject: "yes" }, "reject"],
    ["extend", { receipts, lease: "13h" }, "lease"],
  ]) {
    const { status, json } = await box.request("POST", `/v1/destinations/jobs/${route}`, body);
    assert.deepEqual([status, json.field], [422, field]);
  }
  assertProblem(await box.request("POST", "/v1/destinations/search/receive"), 409, "destination_conflict", /index/);
  assertProblem(await box.request("POST", "/v1/destinations/jobs/test"), 409, "destination_conflict");
  assert.equal((await jobs.ack({ receipts })).acked, 1);
});

/** A box that needs tokens, and one that may only pull `invoices`. */
async function startWithNarrowToken(t) {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  await pulled(box, { events: ["orders.created"] }, "invoices");
  const made = await outboxd(t, ["token", "create", "clerk", "--allow", "invoices:pull", "--data-dir", box.dataDir]);
  return { box, token: made.stdout.trim() };
}

test("the rule NAME:pull allows nothing else, and ends with its token even for a worker that waits", async (t) => {
  const { box, token } = await startWithNarrowToken(t);
  await pulled(box);
  const ask = (method, target, body) => box.request(method, target, body, bearer(token));
  for (const route of ["receive", "ack", "nack", "extend"]) {
    const body = route === "receive" ? {} : { receipts: [] };
    assert.equal((await ask("POST", `/v1/destinations/invoices/${route}`, body)).status, 200);
    assertProblem(await ask("POST", `/v1/destinations/jobs/${route}`, body), 403, "insufficient_scope");
  }
  assertProblem(await ask("POST", "/v1/destinations/invoices/pause"), 403, "insufficient_scope");
  assertProblem(await ask("GET", "/v1/records/invoices"), 403, "insufficient_scope");

  const waiting = ask("POST", "/v1/destinations/invoices/receive", { wait: "1m" });
  await box.untilLane("invoices", ({ workers }) => workers.waiting === 1);
  await outboxd(t, ["token", "revoke", "clerk", "--data-dir", box.dataDir]);
  await box.put("/v1/records/orders/1", {});
  assertProblem(await waiting, 401, "invalid_token");
  assert.equal((await box.post("/v1/destinations/invoices/receive")).items[0].attempt, 1);
});

test("the manual's workers share the events, and each is worked on once", async (t) => {
  const { box, token } = await startWithNarrowToken(t);
  const manual = fs.readFileSync(path.join(root, "docs/pull.md"), "utf8");
  const code = (language) => manual.split(`\`\`\`${language}\n`)[1].split("```")[0];
  const env = { ...process.env, OUTBOXD_URL: box.url, OUTBOXD_TOKEN: token, no_proxy: "127.0.0.1" };
  const workers = [
    launch(t, "python3", ["-c", code("python")], { env }),
    launch(t, process.execPath, ["--input-type=module", "-e", code("js")], { env }),
  ];
  await box.untilLane("invoices", (lane) => lane.workers.waiting === 2 || workers.some(({ ended }) => ended));
  assert.ok(!workers.some(({ ended }) => ended), workers.map(({ stderr }) => stderr).join());
  const ops = range(100).map((n) => ({ op: "put", collection: "orders", id: `${n}`, data: {} }));
  await box.post("/v1/transactions", { ops });
  await box.drained("invoices");
  const lines = () => workers.flatMap(({ stdout }) => stdout.split("\n").slice(0, -1));
  await until("their output", () => lines().length >= 100);
  assert.deepEqual(lines().sort(), ops.map(({ id }) => `Invoice for ${id}`).sort());
  assert.ok(workers.every(({ stdout }) => stdout !== ""));
});
