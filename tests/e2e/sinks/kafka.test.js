// What reaches a real Kafka broker, and what the box makes of its refusals.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { startBox } from "../support/box.js";
import { startKafka, useReleasedLibrdkafka, warnsOfScram } from "../support/kafka.js";
import { range } from "../support/process.js";

/** One attempt spent would make a dead letter. */
const retry = { base: "20ms", cap: "100ms", max_attempts: 1 };

async function boxWith(t, destination, options) {
  const box = await startBox(t, options);
  await box.put("/v1/destinations/central", destination);
  return box;
}

const putMany = (box, ids, data) =>
  box.post("/v1/transactions", { ops: ids.map((id) => ({ op: "put", collection: "orders", id: `${id}`, data })) });

const failsWith = (box, pattern) => box.untilLane("central", (lane) => pattern.test(lane.last_error));

async function tryOut(box, destination) {
  await box.put("/v1/destinations/central", destination);
  return box.post("/v1/destinations/central/test");
}

async function counts(box) {
  const { delivered, dead } = await box.drained("central");
  return { delivered, dead };
}

test("a Kafka broker", { concurrency: 3 }, async (t) => {
  const kafka = await startKafka(t, 6, { secure: true });
  const sharing = [];
  const it = (name, check) => sharing.push(t.test(name, check));

  it("a message is the event's bytes, keyed by subject and partitioned as Java clients do", async (t) => {
    const topic = await kafka.addTopic("bytes", { partitions: 7, configs: { "max.message.bytes": 2 ** 21 } });
    const box = await boxWith(t, topic.destination({ properties: { acks: "all" } }));
    // What Java's murmur2 gives for each key.
    const hashes = { 21: -973932308, foobar: -790332482, abc: 479470107, "a-little-bit-long-string": -985981536 };
    for (const subject of [...Object.keys(hashes), null])
      await box.post("/v1/events", { type: "seen", subject, data: {} });
    await box.put("/v1/records/orders/é", '{"z":12.50,"a":18446744073709551617}');
    await box.put("/v1/records/orders/large", { text: "x".repeat(1024 * 1024 - 11) });
    await box.drained("central");

    const messages = await topic.read();
    const feed = (await box.request("GET", "/v1/events")).text;
    assert.equal(messages.length, 7);
    for (const { key, headers, payload, event, partition } of messages) {
      assert.ok(feed.includes(payload));
      assert.equal(key, event.subject);
      assert.deepEqual(headers, ["id", event.id, "type", event.type]);
      if (key in hashes) assert.equal(partition, (hashes[key] & 0x7fffffff) % 7);
    }
  });

  it("each kind of compression is read back", async (t) => {
    const [box, topic] = await Promise.all([startBox(t), kafka.addTopic("compressed")]);
    const codecs = ["gzip", "snappy", "lz4", "zstd"];
    for (const codec of codecs) {
      await box.put("/v1/destinations/central", topic.destination({ properties: { "compression.codec": codec } }));
      await putMany(box, [codec], { text: codec.repeat(1000) });
      await box.drained("central");
    }
    assert.deepEqual(
      (await topic.read()).map(({ event }) => event.data.text),
      codecs.map((codec) => codec.repeat(1000)),
    );
    assert.doesNotMatch(box.log, /not compressing/);
  });

  it("only the oversized message becomes a dead letter, whoever refuses it", async (t) => {
    const topic = await kafka.addTopic("small", { partitions: 2, configs: { "max.message.bytes": 5000 } });
    const box = await boxWith(t, topic.destination({ retry, properties: { "message.max.bytes": 100_000 } }));
    // The others are too large only together.
    const sizes = { 17: 9000, 40: 200_000 };
    const ops = range(60).map((n) => ({
      op: "put",
      collection: "orders",
      id: `${n}`,
      data: { text: "x".repeat(sizes[n] ?? 9) },
    }));
    await box.post("/v1/transactions", { ops });
    assert.deepEqual(await counts(box), { delivered: 58, dead: 2 });
    const dead = await box.list("/v1/dead-letters");
    assert.deepEqual(dead.map(({ event }) => event.record_id).sort(), Object.keys(sizes));
    for (const { last_error } of dead) assert.match(last_error, /too large/);
    assert.equal(new Set((await topic.read()).map(({ key }) => key)).size, 58);
  });

  it("a compacted topic refuses only the event with no subject, and the error says why", async (t) => {
    const topic = await kafka.addTopic("compacted", { configs: { "cleanup.policy": "compact" } });
    const box = await boxWith(t, topic.destination({ retry }));
    const ops = ["a", "b", null, "c"].map((subject) => ({ op: "emit", type: "seen", subject, data: {} }));
    await box.post("/v1/transactions", { ops });
    assert.deepEqual(await counts(box), { delivered: 3, dead: 1 });
    assert.match((await box.list("/v1/dead-letters"))[0].last_error, /compacted topic .* subject/);
    assert.deepEqual((await topic.read()).map(({ key }) => key).sort(), ["a", "b", "c"]);
  });

  it("a missing or forbidden topic is named, spends no attempt, and needs no restart", async (t) => {
    await kafka.allowWriting("later", "somebody-else");
    const box = await boxWith(t, kafka.destination({ topic: "later", timeout: "5s", retry }));
    await putMany(box, range(8), {});
    await failsWith(box, /later: .*Unknown topic/);
    const topic = await kafka.addTopic("later");
    assert.deepEqual(await counts(box), { delivered: 8, dead: 0 });

    await box.put("/v1/destinations/central", topic.destination({ ...kafka.loggingIn("PLAIN"), retry }));
    await putMany(box, ["denied"], {});
    await failsWith(box, /later: .*authorization failed/);
    await kafka.allowWriting("later", "till-3");
    assert.deepEqual(await counts(box), { delivered: 9, dead: 0 });
  });

  it("an exceeded quota is waited out as throttling, and is no outage", async (t) => {
    await kafka.limitClient("greedy", 1000);
    const topic = await kafka.addTopic("rationed");
    const box = await boxWith(t, topic.destination({ retry, properties: { "client.id": "greedy" } }));
    await putMany(box, ["large"], { text: "x".repeat(500_000) });
    await box.drained("central");
    await putMany(box, ["next"], {});
    const lane = await box.untilLane("central", ({ last_error }) => last_error);
    assert.deepEqual([lane.state, lane.pending, lane.dead], ["throttled", 1, 0]);
    assert.match(lane.last_error, /quota/);
  });

  it("TLS checks both ends, and each fault in it or in the login is named", async (t) => {
    const box = await startBox(t, { config: '[log]\nlevel = "debug"' });
    const trusting = { "security.protocol": "ssl", "ssl.ca.location": kafka.authority.caFile };
    const mutual = { brokers: kafka.addresses("mutual"), properties: trusting };
    const login = (properties) => kafka.loggingIn("PLAIN", { debug: "all", ...properties });
    for (const [fields, complaint] of [
      [login({ "sasl.password": "not-the-password" }), /Invalid username or password/],
      [login({ "ssl.ca.location": null }), /certificate verify failed/],
      [login({ "ssl.ca.location": `${box.folder}/none` }), /cannot start.*ssl.ca.location/],
      [{ ...login(), brokers: kafka.addresses("login").replace("127.0.0.1", "localhost") }, /No Kafka broker/],
      [{ brokers: kafka.addresses("login") }, /No Kafka broker/],
      [mutual, /No Kafka broker/],
    ]) {
      const { verdict, error } = await tryOut(box, kafka.destination(fields));
      assert.equal(verdict, "unreachable", JSON.stringify(fields));
      assert.match(error, complaint);
    }

    const { cert, key } = await kafka.authority.issue("DNS:till-3");
    const files = {
      client_certificate: path.join(box.folder, "box.pem"),
      client_key: path.join(box.folder, "box.key"),
    };
    fs.writeFileSync(files.client_certificate, cert);
    fs.writeFileSync(files.client_key, key);
    for (const fields of [login(), { ...mutual, ...files }]) {
      assert.equal((await tryOut(box, kafka.destination(fields))).error, null);
    }
    assert.match(box.log, /destination central: librdkafka/);
    assert.doesNotMatch(box.log, /a-kafka-password|not-the-password/);
  });

  it("a build warns of SCRAM exactly if the broker refuses its login, and then says so in the error", async (t) => {
    const box = await startBox(t);
    const warns = await warnsOfScram(box);
    const { error } = await tryOut(box, kafka.destination(kafka.loggingIn("SCRAM-SHA-512")));
    assert.match(error ?? "none", warns ? /invalid credentials.*librdkafka 2\.6\.1 or later/ : /^none$/);
  });

  it("a SCRAM login delivers, and a wrong password spends no attempt", async (t) => {
    const [box, topic] = await Promise.all([startBox(t), kafka.addTopic("scram")]);
    await useReleasedLibrdkafka(t, box);
    const mechanisms = ["SCRAM-SHA-256", "SCRAM-SHA-512"];
    for (const mechanism of mechanisms) {
      const logIn = (properties) =>
        box.put("/v1/destinations/central", topic.destination({ ...kafka.loggingIn(mechanism, properties), retry }));
      await logIn({ "sasl.password": "not-the-password" });
      await putMany(box, [mechanism], {});
      await failsWith(box, new RegExp(`invalid credentials with SASL mechanism ${mechanism}`));
      await logIn();
      await box.drained("central");
    }
    assert.deepEqual(
      (await topic.read()).map(({ event }) => event.record_id),
      mechanisms,
    );
  });

  it("the egress policy applies to brokers", async (t) => {
    const topic = await kafka.addTopic("barred");
    const box = await boxWith(t, topic.destination(), { config: '[egress]\ndeny = ["127.0.0.0/8"]' });
    await putMany(box, [1], {});
    await failsWith(box, /egress.deny/);
    assert.deepEqual(await topic.read(), []);
  });

  await Promise.all(sharing);
  await t.test("it is killed amid a backlog and starts again: nothing is missing or out of order", async (t) => {
    const topic = await kafka.addTopic("restarted", { partitions: 3 });
    const box = await boxWith(t, topic.destination({ retry }));
    const write = async (versions) => {
      for (const version of versions) await putMany(box, range(20), { version });
    };
    await write(range(10));
    await box.untilLane("central", (lane) => lane.delivered > 0);
    await Promise.all([write(range(20).slice(10)), kafka.stop()]);
    await write(range(30).slice(20));
    await box.untilLane("central", (lane) => lane.state === "failing");
    await kafka.start();
    assert.deepEqual(await counts(box), { delivered: 600, dead: 0 });

    const messages = await topic.read();
    for (const id of range(20)) {
      const versions = messages.filter(({ key }) => key === `orders/${id}`).map(({ event }) => event.data.version);
      assert.deepEqual(
        versions.filter((version, at) => version !== versions[at - 1]),
        range(30),
      );
    }
  });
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
  for (const brokers of ["", "a,,b", "a:port", "user:secret@a:1"]) assert.match(await refusal({ brokers }), /^brokers/);
  for (const topic of ["", "a b", "..", "x".repeat(250)]) assert.match(await refusal({ topic }), /^topic/);
});

test("a secret property is kept when a PUT masks it or leaves it out, and null removes it", async (t) => {
  const box = await startBox(t);
  const put = async (properties) =>
    (await box.put("/v1/destinations/out", { kind: "kafka", brokers: "127.0.0.1:1", topic: "events", properties }))
      .properties;
  const masked = { "sasl.password": "********" };

  await put({ "sasl.password": "a-kafka-password", "linger.ms": "5" });
  assert.deepEqual(await put(masked), masked);
  assert.deepEqual(await put({}), masked);
  assert.deepEqual(await put({ "sasl.password": null }), {});
});
