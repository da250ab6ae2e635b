// librdkafka's mock cluster of three brokers on loopback, read back by kcat.
import assert from "node:assert/strict";
import path from "node:path";
import { launch, root, run, until } from "./process.js";

/** Kafka's own numbers. */
export const kafkaError = {
  none: 0,
  unknownTopic: 3,
  tooLarge: 10,
  topicDenied: 29,
  outOfSequence: 45,
  invalidRecord: 87,
};

/** Has the topic `events`. Broker 1 leads its partitions 0 and 3, broker 2 the next of each, and so on. */
export async function startKafka(t, partitions = 6) {
  const program = launch(t, path.join(root, "build/tests/kafka-cluster"), []);
  const lines = () => program.stdout.split("\n").slice(0, -1);
  const [brokers] = await until("the mock cluster", () => lines().length > 0 && lines());
  let asked = 0;

  const kafka = {
    brokers,
    destination: (fields) => ({ kind: "kafka", brokers, topic: "events", ...fields }),
    /** The commands are listed in tests/support/kafka_cluster.cpp. */
    async command(...commands) {
      for (const command of commands) {
        const turn = ++asked;
        program.child.stdin.write(`${command}\n`);
        assert.equal(await until(command, () => lines()[turn]), "ok");
      }
    },
    stop: () => kafka.command("down 1", "down 2", "down 3"),
    start: () => kafka.command("up 1", "up 2", "up 3"),
    /** Every message so far, in order within each partition: `{partition, key, headers, payload, event}`. */
    async read() {
      const flags = ["-b", brokers, "-t", "events", "-C", "-e", "-q", "-J", "-X", "fetch.wait.max.ms=5"];
      const { code, stdout, stderr } = await run(t, "kcat", flags);
      assert.equal(code, 0, stderr);
      const messages = stdout.split("\n").filter(Boolean).map(JSON.parse);
      return messages.map((message) => ({ ...message, event: JSON.parse(message.payload) }));
    },
  };
  await kafka.command(`topic events ${partitions}`);
  return kafka;
}
