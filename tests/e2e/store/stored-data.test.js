// What earlier releases stored, this version must open.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { assertHolds, fixtures, readHolds, versions } from "../support/fixtures.js";
import { startKafka } from "../support/kafka.js";
import { startMailpit } from "../support/mail.js";
import { startMeilisearch } from "../support/meilisearch.js";
import { scratchFolder } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

const waysToOpen = {
  "data folder": (_t, fixture, dataDir) => fs.cpSync(path.join(fixture, "data"), dataDir, { recursive: true }),
  async backup(t, fixture, dataDir) {
    const copy = `${dataDir}.db`;
    fs.copyFileSync(path.join(fixture, "backup.db"), copy);
    const { code, stderr } = await outboxd(t, ["restore", copy, "--data-dir", dataDir]);
    assert.equal(code, 0, stderr);
  },
};

async function assertStored(box, holds, version) {
  assert.equal((await box.request("GET", "/v1/status")).status, 401);
  box.headers.authorization = `Bearer ${holds.token}`;
  assert.equal(
    (await box.request("GET", "/v1/records/orders/delivered")).text,
    '{"item":"Teekanne für zwei","total":12.50,"id":18446744073709551617}',
  );
  assert.deepEqual(await box.get("/v1/records/orders/retried"), { item: "kettle", paid: true });
  assert.deepEqual(await box.get("/v1/records/products/SKU%2F7"), { title: "strainer" });
  assertHolds(await box.list("/v1/collections"), [{ records: 4 }, { records: 1 }], "collections");
  // Up to 0.2.0, a mail's text that only repeats the default cannot be told from none.
  const isDefault = ({ text }) => text === "{{data}}" && ["0.1.0", "0.2.0"].includes(version);
  const destinations = holds.destinations.map((each) => (isDefault(each) ? { ...each, text: null } : each));
  assertHolds(await box.list("/v1/destinations"), destinations, "destinations");
  assertHolds((await box.list("/v1/events")).slice(0, holds.events.length), holds.events, "events");
  assertHolds(await box.list("/v1/dead-letters"), holds.dead_letters, "dead letters");
  assertHolds(await box.lane("hook"), { state: "paused", delivered: 3, pending: 5, dead: 1 }, "hook");
  const retrying = (await box.list("/v1/deliveries?destination=hook")).filter((each) => each.attempt_count === 1);
  assert.equal(retrying.length, 1);
}

async function assertOwedArrives(t, box, holds) {
  const [receiver, mailpit] = [await startReceiver(t), await startMailpit(t)];
  const [kafka, meilisearch] = [await startKafka(t), await startMeilisearch(t)];
  const addresses = {
    hook: { url: receiver.url },
    mail: { url: mailpit.destination().url },
    kafka: { brokers: kafka.brokers },
    meilisearch: { url: meilisearch.url },
    search: {},
  };
  for (const [name, address] of Object.entries(addresses)) {
    // Secrets come back masked, so they work only if the stored ones were kept.
    const { name: _, managed_by, ...fields } = holds.destinations.find((each) => each.name === name);
    await box.put(`/v1/destinations/${name}`, { ...fields, ...address });
    await box.post(`/v1/destinations/${name}/resume`);
    await box.post(`/v1/destinations/${name}/retry`);
  }
  assert.deepEqual(await box.post("/v1/dead-letters/redrive"), { redriven: 1, superseded: 0 });
  for (const name of Object.keys(addresses)) await box.drained(name);

  const bySeq = (events) => events.sort((left, right) => left.seq - right.seq);
  const events = holds.events.filter(({ type }) => !type.startsWith("outboxd."));
  const owedEverywhere = events.slice(-3);
  const heldByHook = events.filter(({ record_id }) => ["refused", "retried"].includes(record_id));
  assert.deepEqual(bySeq(receiver.events()), [...heldByHook, ...owedEverywhere]);
  for (const request of receiver.requests) verify(request);
  assert.equal(receiver.requests[0].headers["x-shop"], "corner");
  assert.deepEqual(bySeq((await kafka.read()).map(({ event }) => event)), owedEverywhere);
  assert.equal((await mailpit.untilMessages(1))[0].Subject, "orders/owed");
  assert.deepEqual(await meilisearch.ids("orders"), ["delivered", "owed", "refused", "retried"]);
  assert.deepEqual(await meilisearch.ids("products"), ["SKU/7"]);
  const found = async (word) => (await box.list(`/v1/search?q=${word}`)).map(({ id }) => id);
  assert.deepEqual([await found("fur"), await found("samovar"), await found("cosy")], [["delivered"], ["owed"], []]);
}

for (const version of versions) {
  for (const [source, open] of Object.entries(waysToOpen)) {
    test(`a ${source} made by ${version} opens with everything in it, and what it owes arrives`, async (t) => {
      const fixture = path.join(fixtures, version);
      const holds = readHolds(fixture);
      const dataDir = path.join(scratchFolder(t), "data");
      await open(t, fixture, dataDir);
      const box = await startBox(t, { dataDir, args: ["--auth", "token"] });
      await assertStored(box, holds, version);
      await assertOwedArrives(t, box, holds);
      assert.ok((await box.put("/v1/records/orders/new", {})).seq > holds.events.at(-1).seq);
    });
  }
}
