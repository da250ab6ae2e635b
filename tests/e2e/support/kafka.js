// librdkafka's mock cluster of three brokers on loopback, read back by kcat.
import assert from "node:assert/strict";
import path from "node:path";
import { launch, root, run, until } from "./process.js";
import { listenOnLoopback } from "./wire.js";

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

const int16 = (number) => Buffer.of(number >> 8, number & 255);
const int32 = (number) => Buffer.concat([int16(number >> 16), int16(number & 0xffff)]);

/** Plays a broker as far as the client's SCRAM proof. Gives whether that had the agreed nonce, as Kafka 4 insists. */
export async function sendsSoundScram(t, box) {
  const [saslHandshake, apiVersions, unsupportedVersion] = [17, 18, 35];
  let nonce;
  let proof;
  const port = await listenOnLoopback(t, (socket) => {
    const send = (...parts) => socket.write(Buffer.concat([int32(Buffer.concat(parts).length), ...parts]));
    let isLoggingIn = false;
    let bytes = Buffer.of();
    socket.on("data", (more) => {
      bytes = Buffer.concat([bytes, more]);
      if (bytes.length < 4 || bytes.length < 4 + bytes.readInt32BE()) return;
      const request = bytes.subarray(4);
      bytes = Buffer.of();
      const [text, id] = [request.toString(), request.subarray(4, 8)];
      if (isLoggingIn && text.includes(",p=")) {
        proof ??= text;
      } else if (isLoggingIn) {
        nonce ??= `${/,r=(.*)/.exec(text)[1]}broker`;
        send(Buffer.from(`r=${nonce},s=c2FsdA==,i=4096`));
      } else if (request.readInt16BE() === apiVersions) {
        const offers = [saslHandshake, apiVersions].flatMap((key) => [int16(key), int32(0)]);
        send(id, int16(request.readInt16BE(2) === 0 ? 0 : unsupportedVersion), int32(2), ...offers);
      } else {
        isLoggingIn = true;
        send(id, int16(0), int32(0));
      }
    });
  });
  const properties = {
    "security.protocol": "sasl_plaintext",
    "sasl.mechanism": "SCRAM-SHA-512",
    "sasl.username": "till-3",
    "sasl.password": "a-kafka-password",
  };
  await box.put("/v1/destinations/scram", { kind: "kafka", brokers: `127.0.0.1:${port}`, topic: "events", properties });
  await box.put("/v1/records/orders/1", {});
  return (await until("the proof", () => proof)).includes(`,r=${nonce},p=`);
}
