// Writing records: receipts, events, preconditions, idempotency keys and transactions.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { putOrders, quickly, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

const order = "/v1/records/orders/1001";

test("a record is created, replaced, patched and deleted, each with its receipt and event", async (t) => {
  const box = await startBox(t, { config: 'name = "till-3"' });
  const created = await box.request("PUT", order, '{ "total": 1, "to": {"city": "Ulm", "zip": 1} }');
  const { seq, event_id } = created.json;
  assert.equal(created.status, 201);
  assert.deepEqual(created.json, { collection: "orders", id: "1001", seq, event_id, changed: true });
  assert.match(event_id, /^evt_[^.]+$/);
  const read = await box.request("GET", order);
  assert.deepEqual([read.text, read.headers.etag], ['{"total":1,"to":{"city":"Ulm","zip":1}}', `"${seq}"`]);

  const unchanged = { ...created.json, event_id: null, changed: false };
  assert.deepEqual(await box.put(order, read.text), unchanged);
  assert.deepEqual(await box.call("PATCH", order, { total: 1, absent: null }), unchanged);

  await box.call("PATCH", order, { to: { zip: null }, paid: true });
  assert.equal((await box.request("PUT", order, { total: 2 })).status, 200);
  assert.equal((await box.delete(order)).changed, true);
  for (const method of ["GET", "PATCH", "DELETE"]) {
    assertProblem(await box.request(method, order, method === "PATCH" ? {} : undefined), 404, "not_found", /1001/);
  }

  const events = await box.list("/v1/events");
  assert.deepEqual(
    events.map(({ type, data }) => [type, data]),
    [
      ["orders.created", { total: 1, to: { city: "Ulm", zip: 1 } }],
      ["orders.updated", { total: 1, to: { city: "Ulm" }, paid: true }],
      ["orders.updated", { total: 2 }],
      ["orders.deleted", { total: 2 }],
    ],
  );
  const { timestamp, data } = events[0];
  assert.match(timestamp, /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/);
  const about = { source: "till-3", subject: "orders/1001", collection: "orders", record_id: "1001", data };
  assert.equal(
    JSON.stringify(events[0]),
    JSON.stringify({ id: event_id, seq, type: "orders.created", timestamp, ...about }),
  );
  assert.deepEqual(await box.list("/v1/collections"), []);
});

test("an emitted event has no record, and may have no subject", async (t) => {
  const box = await startBox(t);
  const reply = await box.request("POST", "/v1/events", { type: "door.opened", data: [1] });
  assert.deepEqual([reply.status, Object.keys(reply.json)], [201, ["seq", "event_id"]]);
  await box.restart();
  await box.post("/v1/events", { type: "door.closed", subject: "door 1", data: null });

  const [first, second] = await box.list("/v1/events");
  assert.deepEqual(Object.keys(first), ["id", "seq", "type", "timestamp", "source", "subject", "data"]);
  assert.deepEqual([first.subject, first.data, second.subject, second.data], [null, [1], "door 1", null]);
  assert.equal(second.source, first.source, "the default name is chosen once");
});

test("new ids sort by time", async (t) => {
  const box = await startBox(t);
  const replies = [];
  for (const count of range(30)) replies.push(await box.request("POST", "/v1/records/orders", { count }));
  assert.ok(replies.every(({ status }) => status === 201));
  assert.deepEqual(
    (await box.list("/v1/records/orders")).map(({ id }) => id),
    replies.map(({ json }) => json.id),
  );
});

test("every digit is kept in reads, the feed and webhooks, also after a patch", async (t) => {
  const { box, receiver } = await startHook(t);
  const numbers = '"a":9007199254740993,"b":18446744073709551617,"c":12.50,"d":-0,"e":1E5';
  await box.put(order, `{${numbers}}`);
  await box.call("PATCH", order, '{"f":0.10}');
  const patched = `{${numbers},"f":0.10}`;
  assert.equal((await box.request("GET", order)).text, patched);
  assert.ok((await box.request("GET", "/v1/records/orders")).text.includes(patched));

  await box.drained("hook");
  const bodies = receiver.requests.map(({ body }) => body);
  assert.ok(bodies[1].endsWith(`"data":${patched}}`));
  assert.equal((await box.request("GET", "/v1/events")).text, `{"items":[${bodies}],"next_cursor":null}`);
});

test("key order is kept, and a retry and a redrive send the same bytes", async (t) => {
  const { box, receiver } = await startHook(t, () => 500, { retry: quickly(2) });
  await box.put(order, '{"z":1,"10":2,"2":3}');
  await box.untilLane("hook", ({ dead }) => dead === 1);
  receiver.answer = () => 204;
  await box.post("/v1/dead-letters/redrive");
  await box.drained("hook");

  const [body] = receiver.requests.map((request) => request.body);
  assert.ok(body.endsWith('"data":{"z":1,"10":2,"2":3}}'));
  assert.deepEqual(
    receiver.requests.map((request) => request.body),
    [body, body, body],
  );
});

test("a patch knows a key however it is escaped", async (t) => {
  const box = await startBox(t);
  await box.put(order, '{"a":1,"b":2}');
  await box.call("PATCH", order, '{"\\u0061":3}');
  assert.equal((await box.request("GET", order)).text, '{"a":3,"b":2}');
});

test("preconditions guard writes, and of racing writers one wins", async (t) => {
  const box = await startBox(t);
  assertProblem(await box.request("PUT", order, {}, { "if-match": "*" }), 412, "version_conflict", /does not exist/);
  const { seq } = await box.put(order, { by: null }, { "if-none-match": "*" });
  assertProblem(await box.request("PUT", order, {}, { "if-none-match": "*" }), 412, "version_conflict", /exists/);

  const stale = { "if-match": `"${seq}"` };
  const replies = await Promise.all(range(20).map((by) => box.request("PUT", order, { by }, stale)));
  assert.deepEqual(replies.map(({ status }) => status).sort(), [200, ...Array(19).fill(412)]);
  assertProblem(await box.request("PATCH", order, { by: "x" }, stale), 412, "version_conflict");
  assertProblem(await box.request("DELETE", order, undefined, stale), 412, "version_conflict");

  const read = await box.request("GET", order);
  assert.deepEqual(read.json, { by: replies.findIndex(({ status }) => status === 200) });
  await box.call("DELETE", order, undefined, { "if-match": `"${seq}", ${read.headers.etag}` });
  assert.equal((await box.list("/v1/events")).length, 3);
});

test("an idempotency key gives the first receipt again, also after a kill", async (t) => {
  const box = await startBox(t);
  const writes = [
    ["POST", "/v1/records/orders", { total: 1 }],
    ["PUT", order, { total: 1 }],
    ["PATCH", order, { total: 2 }],
    ["DELETE", order],
    ["POST", "/v1/events", { type: "ping", data: 1 }],
    ["POST", "/v1/transactions", { ops: [{ op: "emit", type: "ping", data: 2 }] }],
  ];
  const send = async (at) => {
    const [method, target, body] = writes[at];
    const { status, json } = await box.request(method, target, body, { "idempotency-key": `key-${at}` });
    return { status, json };
  };
  const firsts = [];
  for (const at of writes.keys()) {
    const [first, twin] = await Promise.all([send(at), send(at)]);
    assert.deepEqual(twin, first);
    firsts.push(first);
  }
  await box.restart("SIGKILL");
  for (const at of writes.keys()) assert.deepEqual(await send(at), firsts[at]);

  for (const other of [
    ["PATCH", order, { total: 1 }],
    ["PUT", `${order}0`, { total: 1 }],
    ["PUT", order, { total: 3 }],
  ]) {
    assertProblem(await box.request(...other, { "idempotency-key": "key-1" }), 422, "idempotency_key_reused", /key-1/);
  }
  assert.equal((await box.list("/v1/events")).length, writes.length);

  const unspent = { "idempotency-key": "only a success is stored" };
  assertProblem(await box.request("PATCH", order, {}, unspent), 404, "not_found");
  assert.equal((await box.put(order, {}, unspent)).changed, true);
});

test("a transaction's ops see one another, and each gets a receipt", async (t) => {
  const box = await startBox(t);
  const [old] = await putOrders(box, ["old"]);
  const { results } = await box.post("/v1/transactions", {
    ops: [
      { op: "put", collection: "orders", id: "a", data: { total: 1 }, if_seq: 0 },
      { op: "patch", collection: "orders", id: "a", data: { paid: true } },
      { op: "delete", collection: "orders", id: "old", if_seq: old.seq },
      { op: "emit", type: "drawer.opened", subject: "drawer", data: {} },
    ],
  });
  const events = await box.list(`/v1/events?after=${old.seq}`);
  assert.deepEqual(
    events.map(({ type, id, seq }) => [type, id, seq]),
    ["orders.created", "orders.updated", "orders.deleted", "drawer.opened"].map((type, at) => [
      type,
      results[at].event_id,
      results[at].seq,
    ]),
  );
  assert.deepEqual(await box.get("/v1/records/orders/a"), { total: 1, paid: true });
});

test("a transaction whose 40th op of 50 fails leaves nothing, and harms no write beside it", async (t) => {
  const box = await startBox(t);
  const faults = [
    [{ op: "put", collection: "orders", id: "0", data: {}, if_seq: 0 }, 412, "version_conflict"],
    [{ op: "patch", collection: "orders", id: "absent", data: {} }, 404, "not_found"],
    [{ op: "put", collection: "orders", id: "x", data: 7 }, 422, "not_an_object"],
    [{ op: "upsert" }, 422, "invalid_field"],
  ];
  const fail = async ([fault, status, code]) => {
    const ops = range(50).map((id) => (id === 39 ? fault : { op: "put", collection: "orders", id: `${id}`, data: {} }));
    assertProblem(await box.request("POST", "/v1/transactions", { ops }), status, code, /ops\[39\]/);
  };
  await Promise.all(faults.flatMap((fault, id) => [fail(fault), box.put(`/v1/records/bystanders/${id}`, {})]));
  assert.deepEqual(await box.list("/v1/collections"), [{ name: "bystanders", records: 4 }]);
  assert.deepEqual(
    (await box.list("/v1/events")).map(({ type }) => type),
    Array(4).fill("bystanders.created"),
  );
});
