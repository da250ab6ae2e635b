// "Delivered" means that it arrived, and that nothing older followed it.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const portal = {
  status: 200,
  headers: { "content-type": "text/html" },
  body: "\n<!DOCTYPE html><title>Log in</title>",
};
const traceOf = async (box, { event_id }) =>
  (await box.get(`/v1/events/${event_id}`)).deliveries.find(({ destination }) => destination === "hook");

test("a captive portal's page delivers nothing, and the events go once it has gone", async (t) => {
  const box = await startBox(t);
  // As a proxy, it answers for a host that is not loopback.
  const receiver = await startReceiver(t, () => portal);
  const far = { url: "http://shop.example.test/{{record_id}}", proxy: `http://127.0.0.1:${receiver.port}` };
  await box.put("/v1/destinations/hook", receiver.destination(far));
  await box.put("/v1/destinations/near", receiver.destination());
  await box.put("/v1/destinations/told", receiver.destination({ ...far, success: { statuses: [200] } }));
  const receipt = await box.put("/v1/records/orders/1", { total: 1 });
  for (const name of ["near", "told"]) assert.equal((await box.drained(name)).delivered, 1);
  const lane = await box.untilLane("hook", ({ last_error }) => last_error);
  assert.match(lane.last_error, /HTML page.*set success to \{"statuses":\[200\]\}/);
  assert.deepEqual([lane.delivered, (await traceOf(box, receipt)).attempts[0].verdict], [0, "unavailable"]);

  receiver.answer = () => ({ ...portal, body: "OK" });
  await box.post("/v1/destinations/hook/retry");
  assert.equal((await box.drained("hook")).delivered, 1);
  receiver.answer = () => ({
    status: 201,
    body: '<?xml version="1.0"?><Envelope><Body><title>Tea</title></Body></Envelope>',
  });
  await box.put("/v1/records/orders/2", { total: 2 });
  assert.equal((await box.drained("hook")).delivered, 2);
});

test("a redrive to a PUT webhook retires a superseded letter, and says so", async (t) => {
  const box = await startBox(t);
  const receiver = await startReceiver(t, ({ json }) => (json.data.price === 1 ? 422 : 204));
  await box.put("/v1/destinations/hook", receiver.destination({ method: "PUT" }));
  const stale = await box.put("/v1/records/prices/tea", { price: 1 });
  await box.put("/v1/records/prices/milk", { price: 1 });
  await box.put("/v1/records/prices/tea", { price: 2 });
  await box.drained("hook");
  const letters = (await box.list("/v1/dead-letters")).map(({ event, superseded }) => [event.record_id, superseded]);
  assert.deepEqual(Object.fromEntries(letters), { tea: true, milk: false });

  receiver.answer = () => 204;
  assert.deepEqual(await box.post("/v1/dead-letters/redrive", { dry_run: true }), { redriven: 1, superseded: 1 });
  const { stdout } = await outboxd(t, ["dead-letters", "redrive", "--url", box.url]);
  assert.equal(
    stdout,
    "Redrove 1 dead letter.\nRetired 1 dead letter unsent, so as not to overwrite a later version.\n",
  );
  await until("the redrive", () => receiver.events().length === 2);
  assert.deepEqual(
    receiver.events().map(({ record_id, data }) => [record_id, data.price]),
    [
      ["tea", 2],
      ["milk", 1],
    ],
  );
  const { state, reason } = await traceOf(box, stale);
  assert.deepEqual([state, reason], ["discarded", "A later version of the record took its place"]);
});

test("an erasure's notice follows the request in flight, and a refused event reads discarded", async (t) => {
  const box = await startBox(t);
  let release;
  const released = new Promise((resolve) => {
    release = () => resolve(204);
  });
  const receiver = await startReceiver(t, ({ json }) => ({ refused: 422, slow: released })[json.data.name] ?? 204);
  await box.put("/v1/destinations/hook", receiver.destination({ ordering: "none" }));
  const refused = await box.put("/v1/records/customers/7", { name: "refused" });
  await box.untilLane("hook", ({ dead }) => dead === 1);
  const slow = await box.put("/v1/records/customers/7", { name: "slow" });
  await receiver.untilRequests(2);
  await box.delete("/v1/records/customers/7?erase=true");
  await box.put("/v1/records/customers/8", { name: "later" });
  await box.untilLane("hook", ({ delivered }) => delivered > 0);
  release();
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map(({ json }) => json.data.name ?? "notice"),
    ["refused", "slow", "later", "notice"],
  );
  assert.equal((await traceOf(box, slow)).state, "delivered");
  const { state, reason } = await traceOf(box, refused);
  assert.deepEqual([state, reason], ["discarded", "The record was erased"]);
});
