// The drill, which proves that the replica can be restored.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica, replicated, untilAlert } from "../support/replica.js";

const drillOf = async (box) => (await box.get("/v1/status")).replica.drill;
const drill = (t, box, ...flags) => outboxd(t, ["replica", "drill", "--url", box.url, ...flags]);

async function boxWithOrders(t, settings = "") {
  const replica = await folderReplica(t, `every = "50ms"\n${settings}`);
  const box = await startBox(t, { config: replica.config });
  await box.delete("/v1/destinations/search");
  for (const id of [1, 2, 3]) {
    await box.put(`/v1/records/orders/${id}`, { id });
    await replicated(box);
  }
  return { replica, box };
}

test("a drill on demand sends nothing, leaves nothing, and is remembered", async (t) => {
  const { box } = await boxWithOrders(t);
  const receiver = await startReceiver(t);
  await box.put("/v1/destinations/hook", receiver.destination({ events: ["orders.*"] }));
  await box.put("/v1/records/orders/4", {});
  await box.drained("hook");
  await replicated(box);
  const before = await drillOf(box);
  assert.deepEqual([before.every, before.ok, before.last_at], ["7d", null, null]);
  assert.ok(Date.parse(before.next_at) <= Date.now() + 301_000);

  assert.match((await drill(t, box)).stdout, /The replica restores 4 records/);
  assert.equal(receiver.requests.length, 1);
  assert.deepEqual(
    fs.readdirSync(box.dataDir).filter((name) => name.includes("drill")),
    [],
  );
  const { next_at: _, ...passed } = await drillOf(box);
  await box.restart();
  const { next_at, ...remembered } = await drillOf(box);
  assert.equal(Math.round((Date.parse(next_at) - Date.now()) / 86_400_000), 7);
  assert.deepEqual([remembered, passed.ok], [passed, true]);
});

test("drills come by themselves, unless they are off", async (t) => {
  const { replica, box } = await boxWithOrders(t, 'drill = "1s"');
  await until("a drill of all three", async () => (await drillOf(box)).records === 3);

  await box.restart("SIGTERM", { config: replica.config.replace('drill = "1s"', 'drill = "off"') });
  const { every, next_at, running } = await drillOf(box);
  assert.deepEqual([every, next_at, running], [null, null, false]);
  assert.equal(JSON.parse((await drill(t, box, "--json")).stdout).ok, true);

  const plain = await startBox(t);
  assert.match((await drill(t, plain)).stderr, /This box has no replica/);
  fs.writeFileSync(replica.file, replica.config.replace('drill = "1s"', 'drill = "weekly"'));
  const refused = await outboxd(t, ["check", "--config", replica.file]);
  assert.match(refused.stderr, /replica\.drill.* "off"/);
});

for (const [harm, act] of Object.entries({
  "an altered object": (objects) => fs.appendFileSync(objects[1], "x"),
  "a missing object": (objects) => fs.rmSync(objects[1]),
})) {
  test(`a drill finds ${harm}, raises an alert, and has the replica mended`, async (t) => {
    const { replica, box } = await boxWithOrders(t);
    const { snapshot } = await replicated(box);
    act(replica.objects());
    const failed = await drill(t, box);
    assert.equal(failed.code, 1);
    assert.match(failed.stderr, /The drill failed: .*(damaged|missing).*A new snapshot has been started/);
    await until("a new snapshot", async () => (await replicated(box)).snapshot.last_at !== snapshot.last_at);
    await box.restart();
    await untilAlert(box, "drill_failed");
    assert.ok(Date.parse((await drillOf(box)).next_at) < Date.now() + 3_700_000);

    assert.match((await drill(t, box)).stdout, /3 records/);
    await untilAlert(box, "drill_failed", false);
  });
}

test("a drill fails if the key file is gone, or there is no scratch space", async (t) => {
  const folder = `${scratchFolder(t)}/scratch`;
  const { replica, box } = await boxWithOrders(t, `drill_folder = "${folder}"`);
  assert.match((await drill(t, box)).stderr, /Cannot measure the free space in .*scratch/);
  fs.mkdirSync(folder);
  assert.equal((await drill(t, box)).code, 0);
  fs.rmSync(replica.key.file);
  assert.match((await drill(t, box)).stderr, /Cannot read the key file/);
  await untilAlert(box, "drill_failed");
});
