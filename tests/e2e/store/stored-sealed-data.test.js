// What earlier releases stored under a key, in a folder, a backup or a replica, this version must open.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { assertHolds, fixtures, readHolds, versions } from "../support/fixtures.js";
import { startMosquitto } from "../support/mosquitto.js";
import { startNats } from "../support/nats.js";
import { assertProblem } from "../support/problem.js";
import { scratchFolder, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

async function restore(t, source, home, config) {
  const [file, dataDir] = [path.join(home, "outboxd.toml"), path.join(home, "restored")];
  fs.writeFileSync(file, config);
  const flags = ["--config", file, "--keep-sequences"];
  const { code, stderr } = await outboxd(t, ["restore", source, "--data-dir", dataDir, ...flags]);
  assert.equal(code, 0, stderr);
  return dataDir;
}

/** Each gives a data folder, from a copy of the fixture in `home`. */
const waysToOpen = {
  "data folder": (_t, home) => path.join(home, "data"),
  backup: (t, home, config) => restore(t, path.join(home, "backup.db"), home, config),
  replica: (t, home, config) => restore(t, `file://${path.join(home, "replica")}`, home, config),
};

async function assertStored(box, holds) {
  const as = (name) => ({ authorization: `Bearer ${holds.tokens[name]}` });
  assert.equal((await box.request("GET", "/v1/status", undefined, as("revoked"))).status, 401);
  assert.equal((await box.request("GET", "/v1/records/orders", undefined, as("narrow"))).status, 403);
  box.headers = as("admin");
  assertHolds(await box.list("/v1/destinations"), holds.destinations, "destinations");
  // An upgrade may build the indexes again.
  await until("the indexes", async () => (await box.get("/v1/collections/orders")).building === null);
  assertHolds(await box.get("/v1/collections/orders"), holds.orders, "orders");
  assertHolds(await box.list("/v1/scheduled"), holds.scheduled, "scheduled");
  assertHolds((await box.list("/v1/events?include=previous")).slice(0, holds.events.length), holds.events, "events");
  assert.deepEqual(
    (await box.list("/v1/records/orders?sort=-total")).map(({ data }) => data.ref),
    ["b", "a"],
  );
  assertProblem(await box.request("POST", "/v1/records/orders", { ref: "a" }, as("narrow")), 409, "not_unique");
  assert.equal((await box.request("POST", "/v1/records/orders", {}, as("narrow"))).status, 422);
  assert.equal((await box.lane("reminder")).delayed, 1);
}

async function assertOwedArrives(t, box, holds) {
  const receiver = await startReceiver(t);
  const brokers = { mqtt: await startMosquitto(t), nats: await startNats(t) };
  const change = (name, changes) => {
    const { name: _, managed_by, ...fields } = holds.destinations.find((each) => each.name === name);
    return box.put(`/v1/destinations/${name}`, { ...fields, ...changes });
  };
  const owed = holds.events.filter(({ collection }) => collection === "orders");
  for (const [name, broker] of Object.entries(brokers)) {
    await change(name, { url: broker.destination().url });
    await box.post(`/v1/destinations/${name}/resume`);
    await box.drained(name);
    assert.deepEqual(
      (await broker.read()).map(({ event }) => event).sort((left, right) => left.seq - right.seq),
      owed,
    );
  }
  await change("reminder", { url: receiver.url, delay: undefined });
  await box.untilLane("reminder", (lane) => lane.delivered === 1);
  assert.deepEqual(receiver.events(), owed.slice(-1));
  verify(receiver.requests[0]);
}

// The first release had no keys.
for (const version of versions.filter((each) => each !== "0.1.0")) {
  for (const [source, open] of Object.entries(waysToOpen)) {
    test(`a sealed ${source} made by ${version} opens with its rules, and what waits in it arrives`, async (t) => {
      const home = scratchFolder(t);
      fs.cpSync(path.join(fixtures, version, "sealed"), home, { recursive: true });
      const holds = readHolds(home);
      const config = `[encryption]\nkey_file = "${path.join(home, "key")}"\n`;
      const box = await startBox(t, { dataDir: await open(t, home, config), config, args: ["--auth", "token"] });
      await assertStored(box, holds);
      await assertOwedArrives(t, box, holds);
      assert.equal((await box.post("/v1/records/orders", { ref: "c" })).id, holds.orders.next_id);
    });
  }
}
