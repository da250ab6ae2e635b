// Apache Kafka on loopback, each node a KRaft controller and a broker, read back by kcat.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { makeAuthority } from "./authority.js";
import { allowWriting, createTopic, deleteTopic, limitClient } from "./kafka-admin.js";
import { freePort, launch, range, root, run, scratchFolder, until } from "./process.js";
import { serviceFile } from "./services.js";

const kafkaLogin = { "sasl.username": "till-3", "sasl.password": "a-kafka-password" };
const { "sasl.username": user, "sasl.password": password } = kafkaLogin;

/** For a quick start in little memory. */
const javaFlags = [
  ...["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"],
  ...[
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
  ],
  ...["-cp", path.join(root, ".deps/kafka/libs/*")],
];

const clusterId = "b3V0Ym94ZC10ZXN0cy0wMQ";
const protocols = { plain: "PLAINTEXT", controller: "PLAINTEXT", mutual: "SSL", login: "SASL_SSL" };

/** Has the topic `events`. A start takes seconds of processor time, so tests that can should share one. */
export async function startKafka(t, partitions = 6, options = {}) {
  const kafka = new Kafka(t);
  await kafka.setUp(options);
  await kafka.start();
  return Object.assign(kafka, await kafka.addTopic("events", { partitions }));
}

class Node {
  constructor(t, id, ports) {
    Object.assign(this, { t, id, ports, folder: scratchFolder(t) });
    this.file = path.join(this.folder, "server.properties");
  }

  address = (listener) => `127.0.0.1:${this.ports[listener]}`;

  configure(properties) {
    const listed = (names) => names.map((name) => `${name.toUpperCase()}://${this.address(name)}`).join();
    const own = {
      "node.id": this.id,
      "log.dirs": path.join(this.folder, "data"),
      listeners: listed(Object.keys(this.ports)),
    };
    const lines = Object.entries({ ...properties, ...own }).map(([key, value]) => `${key}=${value}\n`);
    fs.writeFileSync(this.file, lines.join(""));
  }

  async format() {
    const users = [256, 512].flatMap((bits) => ["-S", `SCRAM-SHA-${bits}=[name=${user},password=${password}]`]);
    const words = ["kafka.tools.StorageTool", "format", "-t", clusterId, "-c", this.file, ...users];
    const { code, stdout, stderr } = await run(this.t, "java", [...javaFlags, ...words]);
    assert.equal(code, 0, `Kafka, which ./dev test installs, did not run: ${stdout}${stderr}`);
  }

  async start() {
    const program = launch(this.t, "java", [...javaFlags, "kafka.Kafka", this.file]);
    this.program = program;
    await until("Kafka to start", () => program.ended || program.stderr.includes("Kafka Server started"), 180);
    assert.ok(!program.ended, `Kafka did not start: ${program.stderr}`);
  }

  kill = () => this.program.stop("SIGKILL");
}

class Kafka {
  constructor(t) {
    this.t = t;
  }

  /** `secure` adds TLS listeners: `mutual` wants a client certificate from `authority`, and `login` a SASL login. */
  async setUp({ nodeCount = 1, secure = false }) {
    const listeners = Object.keys(protocols).slice(0, secure ? 4 : 2);
    this.nodes = [];
    for (const id of range(nodeCount)) {
      const ports = {};
      for (const listener of listeners) ports[listener] = await freePort();
      this.nodes.push(new Node(this.t, id, ports));
    }
    this.brokers = this.addresses("plain");
    this.port = this.nodes[0].ports.plain;
    const shared = {
      "process.roles": "broker,controller",
      "controller.quorum.voters": this.nodes.map((node) => `${node.id}@${node.address("controller")}`).join(),
      "controller.listener.names": "CONTROLLER",
      "inter.broker.listener.name": "PLAIN",
      "listener.security.protocol.map": listeners.map((name) => `${name.toUpperCase()}:${protocols[name]}`).join(),
      "auto.create.topics.enable": false,
      "min.insync.replicas": Math.min(2, nodeCount),
      "log.cleaner.dedupe.buffer.size": 2 ** 21,
      // A killed node may join again only when its session has ended.
      "broker.heartbeat.interval.ms": 500,
      "broker.session.timeout.ms": 4000,
      ...(secure && (await this.security())),
    };
    for (const node of this.nodes) node.configure(shared);
    await Promise.all(this.nodes.map((node) => node.format()));
  }

  async security() {
    this.authority = await makeAuthority(this.t);
    const { key, cert } = await this.authority.issue("IP:127.0.0.1");
    const keystore = path.join(scratchFolder(this.t), "broker.pem");
    fs.writeFileSync(keystore, `${key}${cert}`);
    const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
    const plain = `org.apache.kafka.common.security.plain.PlainLoginModule required user_${user}="${password}";`;
    return {
      "ssl.keystore.type": "PEM",
      "ssl.keystore.location": keystore,
      "ssl.truststore.type": "PEM",
      "ssl.truststore.location": this.authority.caFile,
      "listener.name.mutual.ssl.client.auth": "required",
      "listener.name.login.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
      "listener.name.login.plain.sasl.jaas.config": plain,
      "listener.name.login.scram-sha-256.sasl.jaas.config": scram,
      "listener.name.login.scram-sha-512.sasl.jaas.config": scram,
      "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
      "allow.everyone.if.no.acl.found": true,
      "super.users": "User:ANONYMOUS",
    };
  }

  addresses = (listener) => this.nodes.map((node) => node.address(listener)).join();
  start = () => Promise.all(this.nodes.map((node) => node.start()));
  stop = () => Promise.all(this.nodes.map((node) => node.kill()));
  allowWriting = (topic, writer) => allowWriting(this.port, topic, writer);
  limitClient = (clientId, bytesPerSecond) => limitClient(this.port, clientId, bytesPerSecond);
  deleteTopic = (name) => deleteTopic(this.port, name);

  /** A destination's fields for the listener `login`. */
  loggingIn = (mechanism, properties) => ({
    brokers: this.addresses("login"),
    properties: {
      "security.protocol": "sasl_ssl",
      "ssl.ca.location": this.authority.caFile,
      "sasl.mechanism": mechanism,
      ...kafkaLogin,
      ...properties,
    },
  });

  /** Each as `{partition, leader, isrs}`. None while the topic is missing. */
  async partitions(name) {
    const { code, stdout } = await run(this.t, "kcat", ["-b", this.brokers, "-t", name, "-L", "-J"]);
    return code === 0 ? (JSON.parse(stdout).topics[0]?.partitions ?? []) : [];
  }

  /** Waits until every replica of the topic is in step, and gives its partitions. */
  whenSettled = (name) =>
    until(`the replicas of ${name}`, async () => {
      const partitions = await this.partitions(name);
      const isSettled = ({ leader, isrs }) => leader >= 0 && isrs.length === this.nodes.length;
      return partitions.length > 0 && partitions.every(isSettled) && partitions;
    });

  /** Gives the topic's `destination` and `read`. */
  async addTopic(name, { partitions = 1, configs = {} } = {}) {
    await createTopic(this.port, name, { partitions, replicas: this.nodes.length, configs });
    await this.whenSettled(name);
    return topicAt(this.t, this.brokers, name);
  }
}

/** Whether the box says that its librdkafka is too old for Kafka 4's SCRAM. */
export async function warnsOfScram(box) {
  const properties = { "security.protocol": "sasl_ssl", "sasl.mechanism": "SCRAM-SHA-512" };
  const idle = { kind: "kafka", brokers: "127.0.0.1:1", topic: "events", events: ["none"], properties };
  await box.put("/v1/destinations/scram", idle);
  await box.delete("/v1/destinations/scram");
  // Only a log that has ended is known to be whole.
  await box.stop();
  const warns = /destination scram: .*SCRAM login Kafka 4 refuses/.test(box.log);
  await box.start();
  return warns;
}

/** Starts the box again with the librdkafka of the released binary, if it has an older one. */
export async function useReleasedLibrdkafka(t, box) {
  if (!(await warnsOfScram(box))) return;
  await box.restart("SIGTERM", { env: { LD_PRELOAD: serviceFile(t, "librdkafka", "lib", "librdkafka.so.1") } });
}

export function topicAt(t, brokers, topic) {
  return {
    destination: (fields) => ({ kind: "kafka", brokers, topic, ...fields }),
    /** Every message so far, in order within each partition: `{partition, key, headers, payload, event}`. */
    async read() {
      const flags = ["-b", brokers, "-t", topic, "-C", "-e", "-q", "-J", "-X", "fetch.wait.max.ms=5"];
      const { code, stdout, stderr } = await run(t, "kcat", flags);
      assert.equal(code, 0, stderr);
      const messages = stdout.split("\n").filter(Boolean).map(JSON.parse);
      return messages.map((message) => ({ ...message, event: JSON.parse(message.payload) }));
    },
  };
}
