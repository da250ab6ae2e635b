// Bad input gets a problem that names the cause, and changes nothing. Input just inside each limit is taken.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

const mib = 1024 * 1024;
const order = "/v1/records/orders/1";
const ofBytes = (count, key = "a") => `{"${key}":"${"x".repeat(count - 7 - key.length)}"}`;
const ofDepth = (levels) => `${'{"a":'.repeat(levels)}1${"}".repeat(levels)}`;
const putOp = (data, id = 1) => `{"op":"put","collection":"orders","id":"${id}","data":${data}}`;
const transaction = (ops) => ["POST", "/v1/transactions", `{"ops":[${ops}]}`];
const event = (fields) => ["POST", "/v1/events", { type: "ping", data: {}, ...fields }];

/** Each way in for JSON data must refuse all of these. */
const badData = [
  ['{"a":', 400, "invalid_json", /Not valid JSON/],
  ['{"a":1,}', 400, "invalid_json", /column \d+/],
  ['{"a":NaN}', 400, "invalid_json", /invalid literal/],
  ['{"a":1}\0', 400, "invalid_json", /NUL/],
  ['{"a":"\xff"}', 400, "invalid_json", /UTF-8/],
  ['{"a":"\\ud800"}', 400, "invalid_json", /surrogate/],
  ['{"a":1,"\\u0061":2}', 422, "duplicate_key", /"a" appears twice/],
  ['{"a":1e400}', 422, "number_out_of_range", /1e400/],
  [`{"a":${"9".repeat(400)}}`, 422, "number_out_of_range", /999/],
  [ofDepth(65), 422, "too_deep", /64 levels/],
  ["[".repeat(100_000), 422, "too_deep", /64 levels/],
  [ofBytes(mib + 1), 413, "record_too_large", /1MiB/],
];

const carriers = (data) =>
  [
    ["PUT", order, data],
    ["PATCH", order, data],
    ["POST", "/v1/records/orders", data],
    ["POST", "/v1/events", `{"type":"ping","data":${data}}`],
    transaction([putOp("{}", 2), putOp(data)]),
  ].map(([method, target, body]) => [method, target, Buffer.from(body, "latin1")]);

const badRequests = [
  [["PUT", order, ""], 400, "invalid_json", /end of input|empty input/],
  [["PUT", order, "{} {}"], 400, "invalid_json", /expected end of input/],
  [["PUT", order, "[1]"], 422, "not_an_object", /object/],
  [["PATCH", order, "null"], 422, "not_an_object", /object/],
  [["PATCH", order, ofBytes(mib, "b")], 413, "record_too_large", /1MiB/],
  [["PUT", "/v1/records/a.b/1", {}], 422, "invalid_name", /"a.b"/],
  [["PUT", `/v1/records/${"c".repeat(65)}/1`, {}], 422, "invalid_name", /collection/],
  [["PUT", "/v1/records/outboxd/1", {}], 422, "reserved_name", /outboxd/],
  [["PUT", "/v1/records/orders/", {}], 422, "invalid_id", /1 to 256 bytes/],
  [["PUT", `/v1/records/orders/${"%C3%A9".repeat(128)}x`, {}], 422, "invalid_id", /not 257/],
  [["PUT", "/v1/records/orders/a%0Ab", {}], 422, "invalid_id", /control/],
  [["PUT", "/v1/records/orders/%FF", {}], 422, "invalid_id", /UTF-8/],
  [["PUT", "/v1/records/orders/%2E%2E", {}], 422, "invalid_id", /"\.\."/],
  [["PUT", "/v1/records/orders/100%", {}], 400, "bad_request", /%/],
  [["PUT", "/v1/records/orders/a/b", {}], 404, "not_found", /no route/],
  [["POST", order, {}], 405, "method_not_allowed", /PUT/],
  [["PUT", `${order}?wiat=1s`, {}], 422, "unknown_parameter", /wiat/],
  [["PUT", `${order}?wait=31s`, {}], 422, "invalid_parameter", /wait.*30s/],
  [["PUT", order, {}, { "if-match": "latest" }], 422, "invalid_header", /If-Match/],
  [["PUT", order, {}, { "idempotency-key": "k".repeat(257) }], 422, "invalid_header", /Idempotency-Key.*256/],
  [event({ type: undefined }), 422, "invalid_field", /type is required/],
  [event({ data: undefined }), 422, "invalid_field", /data is required/],
  [event({ type: "a..b" }), 422, "invalid_name", /"a..b"/],
  [event({ type: "outboxd.alert.raised" }), 422, "reserved_name", /reserved/],
  [event({ subject: "s".repeat(513) }), 422, "invalid_field", /subject.*512/],
  [event({ subjet: "s" }), 422, "unknown_field", /subjet/],
  [event({ data: "x".repeat(2 * mib) }), 413, "record_too_large", /^An event is at most 1/],
  [["POST", "/v1/transactions", { ops: {} }], 422, "invalid_field", /ops must be a list/],
  [transaction(['{"op":"delete","collection":"orders","id":1}']), 422, "invalid_field", /ops\[0\]: id/],
  [transaction(range(1001).map((id) => putOp("{}", id))), 413, "transaction_too_large", /1000 ops/],
  [transaction(range(16).map((id) => putOp(ofBytes(mib), id))), 413, "transaction_too_large", /16MiB/],
  [["GET", "/v1/records/orders?limit=1001"], 422, "invalid_parameter", /limit.*1000/],
  [["GET", "/v1/records/orders?limit=1&limit=2"], 422, "invalid_parameter", /limit is given twice/],
  [["GET", "/v1/records/orders?order=up"], 422, "invalid_parameter", /order/],
  [["GET", "/v1/events?after=-1"], 422, "invalid_parameter", /after/],
  [["GET", "/v1/events?cursor=nonsense"], 422, "invalid_parameter", /cursor/],
];

test("each refusal names its cause and changes nothing", async (t) => {
  const box = await startBox(t);
  await box.put(order, { kept: true });
  const everything = () => Promise.all(["collections", "records/orders", "events"].map((it) => box.list(`/v1/${it}`)));
  const before = await everything();

  for (const [data, ...problem] of badData) {
    for (const request of carriers(data)) assertProblem(await box.request(...request), ...problem);
  }
  for (const [request, ...problem] of badRequests) assertProblem(await box.request(...request), ...problem);
  const undeclared = await box.request("PUT", order, ofBytes(mib + 1), { "transfer-encoding": "chunked" });
  assertProblem(undeclared, 413, "record_too_large", /1MiB/);

  assert.deepEqual(await everything(), before);
});

test("what is exactly at a limit is taken", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  for (const data of [ofDepth(64), ofBytes(mib)]) {
    for (const request of carriers(data)) await box.call(...request);
    assert.equal((await box.request("GET", order)).text, data);
  }
  const longest = await box.put(`/v1/records/${"c".repeat(64)}/${"%C3%A9".repeat(128)}`, {});
  assert.equal(longest.id, "é".repeat(128));
  const { results } = await box.call(...transaction(range(1000).map((id) => putOp("{}", id))));
  assert.equal(results.length, 1000);
});
