// The request that a webhook destination sends, and the way that it takes.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { deliveryOf, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { range, scratchFolder } from "../support/process.js";
import { secret, startReceiver, verify } from "../support/receiver.js";

test("the reference verifier accepts empty, awkward and large records", async (t) => {
  const { box, receiver } = await startHook(t, undefined, { ordering: "strict" });
  const records = [{}, { t: "<é> & 箱 📦 \u2028" }, { t: "x".repeat(1024 * 1024 - 8) }];
  const receipts = await putOrders(box, [0, 1, 2], (id) => records[id]);
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map((request) => verify(request).data),
    records,
  );
  assert.deepEqual(
    receiver.requests.map(({ method, headers }) => [
      method,
      headers["webhook-id"],
      headers["content-type"],
      headers.expect,
    ]),
    receipts.map(({ event_id }) => ["POST", event_id, "application/json", undefined]),
  );
});

test("the method, headers and the URL's credentials are sent as given", async (t) => {
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  const url = `${receiver.url.replace("//", "//shop:p%40ss@")}?site=3`;
  const headers = { "X-Tenant": "north", "X-Empty": "", "Content-Type": "application/vnd.shop+json" };
  await box.put("/v1/destinations/hook", receiver.destination({ url, method: "PUT", headers }));
  await putOrders(box, [1]);
  await box.drained("hook");

  const [request] = receiver.requests;
  assert.deepEqual([request.method, request.url], ["PUT", "/hook?site=3"]);
  assert.equal(request.headers.authorization, `Basic ${btoa("shop:p@ss")}`);
  for (const [name, value] of Object.entries(headers)) assert.equal(request.headers[name.toLowerCase()], value);
});

test("a body template keeps types and digits, and no value can break out of it", async (t) => {
  const body = {
    text: "Order {{record_id}}: {{ data.note }} {{data.total}}{{data.absent}}",
    sum: "{{data.total}}",
    parts: ["{{data.lines.0}}", "{{data.absent}}", true],
  };
  const { box, receiver } = await startHook(t, undefined, { body });
  await box.put("/v1/records/orders/7", String.raw`{"total":12.50,"note":"\",\"x\":\"{{id}}\n","lines":[{"n":1}]}`);
  await box.drained("hook");
  verify(receiver.requests[0]);
  assert.equal(
    receiver.requests[0].body,
    String.raw`{"text":"Order 7: \",\"x\":\"{{id}}\n 12.50","sum":12.50,"parts":[{"n":1},null,true]}`,
  );
});

test("batches are signed under an id of their own, and keep each subject's order", async (t) => {
  const { box, receiver } = await startHook(t, undefined, { batch_size: 10, concurrency: 1 });
  await putOrders(
    box,
    range(25).map((at) => at % 3),
    (_, at) => ({ at }),
  );
  await box.drained("hook");

  for (const request of receiver.requests) {
    assert.deepEqual(Object.keys(verify(request)), ["type", "timestamp", "data"]);
    assert.match(request.headers["webhook-id"], /^bat_/);
  }
  assert.deepEqual(
    receiver.requests.map(({ json }) => json.data.length),
    [10, 10, 5],
  );
  for (const id of range(3)) {
    assert.deepEqual(
      receiver.events().flatMap(({ record_id, data }) => (record_id === `${id}` ? data.at : [])),
      range(25).filter((at) => at % 3 === id),
    );
  }
});

for (const [status, attempts] of [
  [400, 1],
  [500, 3],
]) {
  test(`a batch that is answered ${status} is split, and only the guilty pay`, async (t) => {
    const answer = ({ json }) => (json.data.some(({ data }) => data.bad) ? status : 204);
    const { box, receiver } = await startHook(t, answer, { batch_size: 32, retry: quickly(3) });
    await putOrders(box, range(32), (id) => ({ bad: id === 5 || id === 20 }));
    const lane = await box.drained("hook");
    assert.deepEqual([lane.delivered, idsTaken(receiver).length], [30, 30]);
    const letters = await box.list("/v1/dead-letters");
    assert.deepEqual(letters.map(({ event, attempt_count }) => [event.record_id, attempt_count]).sort(), [
      ["20", attempts],
      ["5", attempts],
    ]);
  });
}

test("a write's traceparent is passed on, unless it is ill-formed", async (t) => {
  const { box, receiver } = await startHook(t);
  const traceparent = "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01";
  await box.post("/v1/destinations/hook/pause");
  await box.put("/v1/records/orders/1", { n: 1 }, { traceparent });
  await box.put("/v1/records/orders/1", { n: 2 }, { traceparent: `${traceparent}%0d%0aX-Added: 1` });
  await box.restart();
  await box.post("/v1/destinations/hook/resume");
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map(({ headers }) => [headers.traceparent, headers["x-added"]]),
    [
      [traceparent, undefined],
      [undefined, undefined],
    ],
  );
});

test("a rotated secret signs beside the new one until the overlap ends", async (t) => {
  const { box, receiver } = await startHook(t);
  const nextRequest = async (id) => {
    await putOrders(box, [id]);
    await box.drained("hook");
    return receiver.requests.at(-1);
  };
  const second = (await box.post("/v1/destinations/hook/rotate-secret")).secret;
  await box.put("/v1/destinations/hook", await box.get("/v1/destinations/hook"));
  await box.restart("SIGKILL");
  const during = await nextRequest(1);
  assert.notEqual(second, secret);
  for (const key of [secret, second]) verify(during, key);

  const third = (await box.post("/v1/destinations/hook/rotate-secret", { overlap: "0s" })).secret;
  const after = await nextRequest(2);
  verify(after, third);
  for (const key of [secret, second]) assert.throws(() => verify(after, key), /No matching signature/);
});

test("a ca_file that is put right takes effect without a restart", async (t) => {
  const [right, wrong] = await Promise.all([makeAuthority(t), makeAuthority(t)]);
  const receiver = await startReceiver(t, undefined, await right.issue("IP:127.0.0.1"));
  const ca_file = path.join(scratchFolder(t), "ca.pem");
  fs.copyFileSync(wrong.caFile, ca_file);
  const box = await startBox(t);
  await box.put("/v1/destinations/hook", receiver.destination({ ca_file }));
  assert.match((await box.post("/v1/destinations/hook/test")).error, /certificate/);
  fs.copyFileSync(right.caFile, ca_file);
  assert.equal((await box.post("/v1/destinations/hook/test")).error, null);
});

test("only a destination's own proxy is used, never the environment's", async (t) => {
  const proxy = await startReceiver(t);
  const address = `http://127.0.0.1:${proxy.port}`;
  const env = { http_proxy: address, all_proxy: address, no_proxy: "", NO_PROXY: "" };
  const { box, receiver } = await startHook(t, undefined, {}, { env });
  await putOrders(box, ["direct"]);
  await box.drained("hook");
  await box.put("/v1/destinations/hook", receiver.destination({ proxy: address }));
  await putOrders(box, ["proxied"]);
  await box.drained("hook");
  assert.deepEqual([idsTaken(receiver), idsTaken(proxy)], [["direct"], ["proxied"]]);
  assert.equal(proxy.requests[0].url, receiver.url);
});

test("a denied address holds the backlog and names the setting, also behind a host name", async (t) => {
  const deny = '[egress]\ndeny = ["127.0.0.1", "::1"]';
  const { box, receiver } = await startHook(t, undefined, { retry: quickly(1) }, { config: deny });
  await box.put("/v1/destinations/named", receiver.destination({ url: `http://localhost:${receiver.port}/` }));
  const [receipt] = await putOrders(box, [1]);
  for (const name of ["hook", "named"]) {
    const lane = await box.untilLane(name, ({ state }) => state === "failing");
    assert.match(lane.last_error, /refused by the setting egress\.deny/);
    assert.equal((await deliveryOf(box, receipt, name)).attempts[0].counted, false);
  }
  assert.equal(receiver.requests.length, 0);

  await box.restart("SIGTERM", { config: '[egress]\ndeny = ["127.0.0.0/8", "::1"]\nallow = ["127.0.0.1"]' });
  for (const name of ["hook", "named"]) assert.equal((await box.drained(name)).delivered, 1);
});
