// librdkafka's mock cluster of three brokers on loopback, for the faults that a real one can't be made to show.
import assert from "node:assert/strict";
import path from "node:path";
import { topicAt } from "./kafka.js";
import { launch, root, until } from "./process.js";

/** Has the topic `events`. Broker 1 leads its partitions 0 and 3, broker 2 the next of each, and so on. */
export async function startMockKafka(t, partitions = 6) {
  const program = launch(t, path.join(root, "build/tests/kafka-cluster"), []);
  const lines = () => program.stdout.split("\n").slice(0, -1);
  const [brokers] = await until("the mock cluster", () => lines().length > 0 && lines());
  let asked = 0;

  const kafka = {
    ...topicAt(t, brokers, "events"),
    /** The commands are listed in tests/support/kafka_cluster.cpp. */
    async command(...commands) {
      for (const command of commands) {
        const turn = ++asked;
        program.child.stdin.write(`${command}\n`);
        assert.equal(await until(command, () => lines()[turn]), "ok");
      }
    },
  };
  await kafka.command(`topic events ${partitions}`);
  return kafka;
}
