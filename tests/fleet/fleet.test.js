// In one file, so that no two clusters share the cores.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../e2e/support/box.js";
import { runFleet } from "../e2e/support/fleet.js";
import { fill } from "../e2e/support/indexes.js";
import { startKafka, useReleasedLibrdkafka } from "../e2e/support/kafka.js";
import { until } from "../e2e/support/process.js";

const size = { boxCount: 20, rounds: 4, writesPerStep: 2000 };

test("twenty boxes feed a NATS cluster through kills, and the stream has each event once and in order", (t) =>
  runFleet(t, { kind: "nats", ...size }));

test("twenty boxes feed three Kafka brokers through kills, and the topic has each event in order", (t) =>
  runFleet(t, { kind: "kafka", ...size }));

test("a box follows Kafka's leaders away from a broker that hangs, and into a topic that is made anew", async (t) => {
  const [box, kafka] = await Promise.all([startBox(t), startKafka(t, 6, { nodeCount: 3 })]);
  const strict = await kafka.addTopic("strict", { configs: { "min.insync.replicas": 3 } });
  await useReleasedLibrdkafka(t, box);
  const fields = { timeout: "3s", retry: { base: "20ms", cap: "100ms", max_attempts: 1 } };
  await box.put("/v1/destinations/central", kafka.destination(fields));
  const deliver = async (version) => {
    await fill(box, "orders", 30, () => ({ version }));
    const { delivered, dead } = await box.drained("central");
    assert.deepEqual([delivered, dead], [30 * version, 0]);
  };
  await deliver(1);

  const { child } = kafka.nodes[2].program;
  child.kill("SIGSTOP");
  await deliver(2);
  child.kill("SIGCONT");
  await kafka.whenSettled("events");
  await deliver(3);

  await kafka.deleteTopic("events");
  await until("the topic to go", async () => (await kafka.partitions("events")).length === 0);
  await kafka.addTopic("events", { partitions: 6 });
  await deliver(4);
  assert.equal(new Set((await kafka.read()).map(({ key }) => key)).size, 30);

  // A topic that wants every replica takes nothing while one is away.
  await kafka.nodes[2].kill();
  await box.put("/v1/destinations/central", strict.destination(fields));
  await box.put("/v1/records/orders/strict", {});
  await box.untilLane("central", (lane) => lane.state === "failing");
  await kafka.nodes[2].start();
  assert.equal((await box.drained("central")).dead, 0);
  assert.deepEqual([...new Set((await strict.read()).map(({ key }) => key))], ["orders/strict"]);
});
