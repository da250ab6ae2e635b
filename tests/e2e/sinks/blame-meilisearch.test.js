// Meilisearch's own trouble, and another writer's, makes no dead letter.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { MiB, smallDisk } from "../support/disk.js";
import { deliveryOf, putOrders, quickly } from "../support/hook.js";
import { isAddition, startMeilisearch, startProxy } from "../support/meilisearch.js";
import { freePort } from "../support/process.js";
import { startWire } from "../support/wire.js";

const error = (type, code, message = "trouble") => ({ type, code, message });
const othersPlace = error("invalid_request", "invalid_document_geo_field", "in the document with the id: `theirs`");

test("each of Meilisearch's errors is laid at the right door", async (t) => {
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t)]);
  const proxy = await startProxy(t, meili);
  await box.put("/v1/destinations/meili", proxy.destination({ retry: quickly(100) }));

  /** The next `count` additions are refused with `status`, or with none their tasks fail. */
  const failNext = (count, status, json) => {
    let [left, failing] = [count, null];
    proxy.meddle = async (request, pass) => {
      if (isAddition(request) && left > 0 && status) return left-- && { status, json };
      const reply = await pass();
      if (isAddition(request) && left-- > 0) failing = `/tasks/${reply.json.taskUid}`;
      return request.url === failing ? { status: 200, json: { ...reply.json, status: "failed", error: json } } : reply;
    };
  };
  const place = { _geo: { lat: 1, lng: 2 } };
  for (const [verdict, count, status, json, data = {}] of [
    ["unreachable", 1, 422, error("system", "no_space_left_on_device")],
    ["unreachable", 1, 422, error("system", "too_many_open_files")],
    ["unreachable", 1, null, error("system", "io_error")],
    ["unreachable", 1, null, error("internal", "database_size_limit_reached")],
    ["unreachable", 1, null, error("invalid_request", "vector_embedding_error", "could not reach embedding server")],
    ["unavailable", 1, null, error("invalid_request", "vector_embedding_error")],
    ["failed", 1, null, error("invalid_request", "max_fields_limit_exceeded")],
    ["failed", 1, null, error("invalid_request", "a_code_of_the_future")],
    ["failed", 1, 400, error("invalid_request", "bad_request")],
    ["failed", 1, 400, "a gateway's own page"],
    ["delivered", 2, null, othersPlace, place],
    ["failed", 3, null, othersPlace, place],
    ["failed", 3, null, error("invalid_request", "invalid_document_geo_field")],
    ["failed", 3, null, error("invalid_request", "invalid_vectors_type")],
    ["rejected", 3, null, error("invalid_request", "invalid_vectors_type"), { _vectors: [1] }],
    ["rejected", 1, 413, error("invalid_request", "payload_too_large")],
  ]) {
    failNext(count, status, json);
    const receipt = await box.post("/v1/records/things", data);
    await box.drained("meili");
    const { state, attempts } = await deliveryOf(box, receipt, "meili");
    assert.deepEqual([attempts[0].verdict, state], [verdict, verdict === "rejected" ? "dead" : "delivered"], json.code);
  }
});

test("a Meilisearch whose disk is full gets everything once there is room", async (t) => {
  const disk = await smallDisk(t, 16 * MiB);
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t, disk)]);
  await box.put("/v1/destinations/meili", meili.destination({ retry: quickly(1) }));
  await putOrders(box, ["before"]);
  await box.drained("meili");
  disk.fill();
  await putOrders(box, ["a", "b", "c"]);
  const lane = await box.untilLane("meili", ({ state, dead }) => state === "failing" || dead > 0);
  assert.match(lane.last_error, /no_space_left_on_device/);
  disk.free();
  const { delivered, dead } = await box.drained("meili");
  assert.deepEqual([delivered, dead], [4, 0]);
});

test("Meilisearch is reached through a proxy", async (t) => {
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t)]);
  // The server takes a whole URL in the request line, so a bare wire to it is a proxy. Nothing listens at `url`.
  const wire = await startWire(t, Number(new URL(meili.url).port));
  const fields = {
    url: `http://127.0.0.1:${await freePort()}`,
    proxy: `http://till:a-password@127.0.0.1:${wire.port}`,
  };
  assert.doesNotMatch((await box.put("/v1/destinations/meili", meili.destination(fields))).proxy, /a-password/);
  await box.post("/v1/records/things", {});
  assert.equal((await box.drained("meili")).delivered, 1);
});
