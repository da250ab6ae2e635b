// Records in, signed webhooks and search out. A release must pass this file too.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { inParallel, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

const subdivisions = JSON.parse(fs.readFileSync("/usr/share/iso-codes/json/iso_3166-2.json", "utf8"))["3166-2"];

/** Stores them all, with a SIGKILL while writes and deliveries are in flight and a backlog waits. */
async function storeThroughKill(t, whileDown) {
  assert.ok(subdivisions.length > 5000);
  let killed = false;
  const receiver = await startReceiver(t, () => (killed || receiver.requests.length <= 1000 ? 204 : null));
  const box = await startBox(t);
  await box.put("/v1/destinations/hook", receiver.destination({ timeout: "5m" }));

  const receipts = new Map();
  const store = async (record) => {
    receipts.set(record.code, await box.put(`/v1/records/subdivisions/${record.code}`, record));
  };
  await inParallel(subdivisions.slice(0, 2000), 32, store);
  await receiver.untilRequests(1001);
  await assert.rejects(
    inParallel(subdivisions.slice(2000), 32, (record) => {
      if (receipts.size >= 3000) box.program.child.kill("SIGKILL");
      return store(record);
    }),
    { code: /ECONNRESET|ECONNREFUSED|EPIPE/ },
  );
  await box.stop("SIGKILL");
  killed = true;
  whileDown(box);
  await box.start();
  const unacknowledged = subdivisions.filter(({ code }) => !receipts.has(code));
  await inParallel(unacknowledged, 32, store);

  const lane = await box.drained("hook");
  assert.equal(lane.dead, 0);
  for (const request of receiver.requests) verify(request);
  const arrived = new Map(receiver.events().map((event) => [event.record_id, event]));
  assert.equal(new Set(receiver.events().map(({ id }) => id)).size, subdivisions.length, "one event for each record");
  for (const record of subdivisions) {
    assert.deepEqual(arrived.get(record.code)?.data, record);
    assert.equal(arrived.get(record.code).seq, receipts.get(record.code).seq);
  }

  await box.drained("search");
  const hits = await box.list("/v1/search?q=wurttemberg");
  assert.deepEqual(
    hits.map(({ id, data }) => [id, data.name]),
    [["DE-BW", "Baden-Württemberg"]],
  );
  assert.deepEqual(await box.post("/v1/destinations/search/reconcile"), { missing: 0, stale: 0, extra: 0 });
  assert.deepEqual(await box.list("/v1/collections"), [{ name: "subdivisions", records: subdivisions.length }]);
  return box;
}

test("every ISO 3166-2 subdivision is delivered and found, through a SIGKILL", async (t) => {
  const box = await storeThroughKill(t, () => {});
  assert.doesNotMatch(box.log, /rebuilding/);
});

test("the same holds when the queue and the index are deleted at the restart", async (t) => {
  const box = await storeThroughKill(t, ({ dataDir }) => {
    fs.rmSync(path.join(dataDir, "queue"), { recursive: true });
    fs.rmSync(path.join(dataDir, "search.db"));
  });
  assert.match(box.log, /rebuilding/);
});

test("a webhook reaches a host name over HTTPS, and only if its certificate is trusted", async (t) => {
  const authority = await makeAuthority(t);
  const receiver = await startReceiver(t, undefined, await authority.issue("DNS:localhost"));
  const box = await startBox(t);
  const url = `https://localhost:${receiver.port}`;
  await box.put("/v1/destinations/trusted", receiver.destination({ url: `${url}/trusted`, ca_file: authority.caFile }));
  await box.put("/v1/records/orders/1", { total: 1 });
  await box.drained("trusted");

  // The connection that is now pooled must not serve these two.
  await box.put("/v1/destinations/untrusted", receiver.destination({ url }));
  await box.put("/v1/destinations/misnamed", receiver.destination({ ca_file: authority.caFile }));
  await box.put("/v1/records/orders/2", { total: 2 });
  for (const name of ["untrusted", "misnamed"]) {
    const lane = await box.untilLane(name, ({ state }) => state === "failing");
    assert.match(lane.last_error, /certificate/);
    assert.deepEqual([lane.pending, lane.dead], [1, 0]);
  }

  await until("both orders", () => receiver.events().length === 2);
  assert.deepEqual(
    receiver.requests.map((request) => [request.url, verify(request).record_id]),
    [
      ["/trusted", "1"],
      ["/trusted", "2"],
    ],
  );
});
