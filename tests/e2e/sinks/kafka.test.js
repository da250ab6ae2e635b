import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { kafkaError, sendsSoundScram, startKafka } from "../support/kafka.js";
import { inParallel, range, until } from "../support/process.js";

const quickRetry = { base: "20ms", cap: "100ms" };

async function boxWith(t, destination, options) {
  const box = await startBox(t, options);
  await box.put("/v1/destinations/central", destination);
  return box;
}

const putMany = (box, ids, data) =>
  box.post("/v1/transactions", { ops: ids.map((id) => ({ op: "put", collection: "orders", id: `${id}`, data })) });

const failsWith = (box, pattern) => box.untilLane("central", (lane) => pattern.test(lane.last_error));

/** What each of the box's threads is called. */
function threadNames(box) {
  const tasks = `/proc/${box.program.child.pid}/task`;
  return fs.readdirSync(tasks).flatMap((id) => {
    try {
      return [fs.readFileSync(`${tasks}/${id}/comm`, "utf8").trim()];
    } catch {
      return [];
    }
  });
}

describe("kafka", { concurrency: 4 }, () => {
  test("a message is the event's bytes, keyed by subject and partitioned as Java clients do", async (t) => {
    const kafka = await startKafka(t, 7);
    const box = await boxWith(t, kafka.destination({ properties: { "compression.codec": "lz4", acks: "all" } }));
    // What Java's murmur2 gives for each key.
    const hashes = { 21: -973932308, foobar: -790332482, abc: 479470107, "a-little-bit-long-string": -985981536 };
    for (const subject of [...Object.keys(hashes), null])
      await box.post("/v1/events", { type: "seen", subject, data: {} });
    await box.put("/v1/records/orders/é", '{"z":12.50,"a":18446744073709551617}');
    await box.put("/v1/records/orders/large", { text: "x".repeat(1024 * 1024 - 11) });
    await box.drained("central");

    const messages = await kafka.read();
    const feed = (await box.request("GET", "/v1/events")).text;
    assert.equal(messages.length, 7);
    for (const { key, headers, payload, event, partition } of messages) {
      assert.ok(feed.includes(payload));
      assert.equal(key, event.subject);
      assert.deepEqual(headers, ["id", event.id, "type", event.type]);
      if (key in hashes) assert.equal(partition, (hashes[key] & 0x7fffffff) % 7);
    }
  });

  test("two boxes publish through a broker's outage: nothing is missing or out of order", async (t) => {
    const kafka = await startKafka(t);
    const destination = kafka.destination({ timeout: "1s", retry: { ...quickRetry, max_attempts: 1 } });
    const boxes = [await boxWith(t, destination), await boxWith(t, destination)];
    const onBoth = (work) => Promise.all(boxes.map(work));
    const write = (versions) =>
      onBoth((box) => inParallel(versions, 1, (version) => putMany(box, range(30), { version })));

    await write(range(10));
    await onBoth((box) => box.drained("central"));
    // What the broker gets next it stores, but it goes down without having answered.
    await kafka.command("delay 2 60000");
    await write([10, 11]);
    await kafka.command("down 2", "delay 2 0");
    await onBoth((box) => box.untilLane("central", (lane) => lane.state === "failing"));
    await write(range(30).slice(12));
    await kafka.command("up 2");
    for (const lane of await onBoth((box) => box.drained("central")))
      assert.deepEqual([lane.delivered, lane.dead], [900, 0]);

    const histories = new Map();
    for (const { event } of await kafka.read()) {
      const key = `${event.source} ${event.subject}`;
      const history = histories.get(key) ?? [];
      if (history.at(-1) !== event.data.version) histories.set(key, [...history, event.data.version]);
    }
    assert.equal(histories.size, 60);
    for (const history of histories.values()) assert.deepEqual(history, range(30));
  });

  test("a fatal producer error heals by itself and spends no attempt", async (t) => {
    const kafka = await startKafka(t);
    const box = await boxWith(t, kafka.destination({ retry: { ...quickRetry, max_attempts: 1 } }));
    await kafka.command(`produce-error ${kafkaError.outOfSequence}`);
    for (const version of range(3)) await putMany(box, [1], { version });
    assert.equal((await box.drained("central")).delivered, 3);
    assert.match(box.log, /Fatal error/);
    assert.deepEqual(
      (await kafka.read()).map(({ event }) => event.data.version),
      range(3),
    );
  });

  test("only the message to blame becomes a dead letter", async (t) => {
    const kafka = await startKafka(t, 1);
    const properties = { "message.max.bytes": 10_000 };
    const box = await boxWith(t, kafka.destination({ properties, retry: quickRetry }));
    const counts = async () => {
      const { delivered, dead } = await box.drained("central");
      return { delivered, dead };
    };

    const ops = [1, 20_000, 2].map((size) => ({ op: "emit", type: "note", data: { text: "x".repeat(size) } }));
    await box.post("/v1/transactions", { ops });
    assert.deepEqual(await counts(), { delivered: 2, dead: 1 });
    assert.match((await box.list("/v1/dead-letters"))[0].last_error, /too large/);

    // The broker's refusal of a whole batch blames nobody yet.
    await kafka.command(`produce-error ${kafkaError.invalidRecord}`);
    await putMany(box, range(5), {});
    assert.deepEqual(await counts(), { delivered: 7, dead: 1 });
    await kafka.command(`produce-error ${kafkaError.tooLarge}`);
    await putMany(box, ["alone"], {});
    assert.deepEqual(await counts(), { delivered: 7, dead: 2 });
    assert.equal((await kafka.read()).length, 7);
  });

  test("a missing or forbidden topic is named, spends no attempt, and needs no restart", async (t) => {
    const kafka = await startKafka(t);
    await kafka.command(`topic-error events ${kafkaError.unknownTopic}`);
    const box = await boxWith(t, kafka.destination({ timeout: "3s", retry: { ...quickRetry, max_attempts: 1 } }));
    await putMany(box, range(8), {});
    await failsWith(box, /events: .*Unknown topic/);
    await kafka.command(`topic-error events ${kafkaError.none}`);
    assert.equal((await box.drained("central")).delivered, 8);

    await kafka.command(`produce-error ${kafkaError.topicDenied}`);
    await putMany(box, ["denied"], {});
    assert.equal((await box.drained("central")).delivered, 9);
    assert.match(box.log, /events: .*authorization failed/);
  });

  test("properties that load code or weaken delivery are refused, and so are bad names", async (t) => {
    const box = await startBox(t);
    const refusal = async (fields) => {
      const destination = { kind: "kafka", brokers: "127.0.0.1:9092", topic: "events", events: ["none"], ...fields };
      const { status, json } = await box.request("PUT", "/v1/destinations/central", destination);
      assert.equal(status, 422, JSON.stringify(fields));
      return json.detail;
    };
    for (const [name, value, complaint] of [
      ["plugin.library.paths", "none.so", /load or run code/],
      ["ssl.engine.location", "none.so", /load or run code/],
      ["ssl.providers", "none", /load or run code/],
      ["sasl.kerberos.kinit.cmd", "true", /load or run code/],
      ["security.protocol", "SASL_PLAINTEXT", /sasl.mechanism must be PLAIN/],
      ["test.mock.num.brokers", 1, /pretend/],
      ["acks", 1, /must be all/],
      ["topic.request.required.acks", 0, /must be all/],
      ["acks\0", 0, /NUL/],
      ["enable.idempotence", false, /must be true/],
      ["linger.millis", 5, /No such configuration property/],
      ["linger.ms", "soon", /linger.ms/],
      ["sasl", { username: "till" }, /quote a name/],
    ]) {
      assert.match(await refusal({ properties: { [name]: value } }), complaint);
    }
    for (const brokers of ["", "a,,b", "a:port", "user:secret@a:1"])
      assert.match(await refusal({ brokers }), /^brokers/);
    for (const topic of ["", "a b", "..", "x".repeat(250)]) assert.match(await refusal({ topic }), /^topic/);
  });

  test("TLS and SASL settings reach librdkafka, and their secrets reach no log", async (t) => {
    const kafka = await startKafka(t);
    const login = { "sasl.username": "till", "sasl.password": "a-kafka-password", debug: "all" };
    const secured = (properties) => kafka.destination({ retry: quickRetry, properties: { ...login, ...properties } });
    const scram = { "security.protocol": "sasl_plaintext", "sasl.mechanism": "SCRAM-SHA-512" };
    const box = await boxWith(t, secured(scram), { config: '[log]\nlevel = "debug"' });
    await putMany(box, [1], {});
    await failsWith(box, /SASL/);
    await box.put(
      "/v1/destinations/central",
      secured({ "security.protocol": "ssl", "ssl.ca.location": `${box.folder}/none` }),
    );
    await failsWith(box, /cannot start.*ssl.ca.location/);
    assert.match(box.log, /destination central: librdkafka/);
    assert.ok(!box.log.includes("a-kafka-password"));
  });

  test("the egress policy applies to brokers", async (t) => {
    const kafka = await startKafka(t);
    const box = await boxWith(t, kafka.destination(), { config: '[egress]\ndeny = ["127.0.0.0/8"]' });
    await putMany(box, [1], {});
    await failsWith(box, /egress.deny/);
    assert.deepEqual(await kafka.read(), []);
  });

  test("threads start with the first delivery, do not grow with load, and end with the destination", async (t) => {
    const kafka = await startKafka(t);
    const box = await boxWith(t, kafka.destination({ timeout: "10m" }));
    const threads = () => threadNames(box).filter((name) => /^(kafka|rdk:)/.test(name)).length;
    assert.equal(threads(), 0);
    for (const version of range(3)) await putMany(box, range(1000), { version });
    await box.drained("central");
    assert.equal(threads(), 3 + 3);

    await kafka.command("delay 1 600000");
    await putMany(box, range(100), {});
    await box.untilLane("central", (lane) => lane.in_flight > 0);
    await box.delete("/v1/destinations/central");
    await until("the threads to end", () => threads() === 0);
    await box.stop();
  });
});

test("a secret property is kept when a PUT masks it or leaves it out, and null removes it", async (t) => {
  const kafka = await startKafka(t);
  const box = await startBox(t);
  const put = async (properties) =>
    (await box.put("/v1/destinations/out", kafka.destination({ properties }))).properties;
  const masked = { "sasl.password": "********" };

  await put({ "sasl.password": "a-kafka-password", "linger.ms": "5" });
  assert.deepEqual(await put(masked), masked);
  assert.deepEqual(await put({}), masked);
  assert.deepEqual(await put({ "sasl.password": null }), {});
});

test("a build warns of SCRAM exactly if its librdkafka sends the nonce twice", async (t) => {
  const box = await startBox(t);
  await box.put("/v1/destinations/plain", { kind: "kafka", brokers: "127.0.0.1:1", topic: "t", events: ["none"] });
  const isSound = await sendsSoundScram(t, box);
  const warned = [...box.log.matchAll(/destination (\w+): .*SCRAM login Kafka 4 refuses/g)].map((match) => match[1]);
  assert.deepEqual([...new Set(warned)], isSound ? [] : ["scram"]);
});
