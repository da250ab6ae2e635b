import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import test from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { outboxd, startBox } from "../support/box.js";
import { assertNothingLost, Load } from "../support/load.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const seed = process.env.TEST_SEED ?? "1";
const kills = Number(process.env.TEST_KILLS ?? 100);

/** The same number from 0 to 1 for the same seed and question. */
const chance = (question) => createHash("sha256").update(`${seed}/${question}`).digest().readUInt32BE() / 2 ** 32;

test(`killed at ${kills} random moments under load, it loses nothing (TEST_SEED=${seed})`, async (t) => {
  const box = await startBox(t);
  const erp = await startReceiver(t, () => (chance(`answer ${erp.requests.length}`) < 0.05 ? 500 : 204));
  await box.put("/v1/destinations/erp", erp.destination({ retry: { base: "20ms", cap: "100ms", max_attempts: 100 } }));
  const load = new Load(box);

  for (const round of range(kills)) {
    load.start(3);
    await load.untilMore(1);
    // A few rounds outlast the first save of progress, which comes after a second.
    await sleep(round % 33 === 5 ? 950 + chance(round) * 150 : chance(round) * 40);
    await box.stop("SIGKILL");
    await load.stop();
    if (chance(`while starting ${round}`) < 0.2) {
      const started = box.start().catch(() => {});
      await sleep(chance(`start ${round}`) * 60);
      await box.stop("SIGKILL");
      await started;
    }
    await box.start();
  }

  const lane = await box.drained("erp");
  const events = erp.events();
  await assertNothingLost(box, [...load.acknowledged.values()], events);
  const distinct = new Set(events.map((event) => event.id)).size;
  assert.deepEqual([lane.delivered, lane.dead], [distinct, 0]);
  assert.equal((await outboxd(t, ["check", "--data-dir", box.dataDir])).stderr, "");
  t.diagnostic(`${load.acknowledged.size} acknowledged writes, ${events.length - distinct} repeated deliveries`);
});

for (const [signal, repeats] of [
  ["SIGTERM", 0],
  ["SIGKILL", 16],
]) {
  test(`restart: after ${signal} amid 500 slow deliveries, only those cut off repeat`, async (t) => {
    const box = await startBox(t);
    const held = [];
    let holding = true;
    const erp = await startReceiver(t, async () => {
      if (holding && erp.requests.length > 200) await new Promise((release) => held.push(release));
      return 204;
    });
    await box.put("/v1/destinations/erp", erp.destination({ timeout: "5m" }));
    const ops = range(500).map((id) => ({ op: "put", collection: "orders", id: `${id}`, data: {} }));
    await box.post("/v1/transactions", { ops });
    await box.untilLane("erp", (lane) => lane.delivered === 200 && held.length === 16);

    const stopped = box.stop(signal);
    await until("the stop to begin", () => box.program.ended || box.log.includes("Stopping"));
    holding = false;
    for (const release of held) release();
    await stopped;
    await box.start();
    const lane = await box.drained("erp");

    assert.equal(new Set(erp.events().map((event) => event.id)).size, 500);
    assert.deepEqual([erp.requests.length, lane.delivered], [500 + repeats, 500]);
  });
}
