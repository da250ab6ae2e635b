import assert from "node:assert/strict";
import net from "node:net";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { startMosquitto } from "../support/mosquitto.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";
import { subscribe, untilSource } from "../support/sources.js";
import { listenOnLoopback } from "../support/wire.js";

async function setUp(t, fields, brokerOptions) {
  const [box, broker] = await Promise.all([startBox(t), startMosquitto(t, { reads: false, ...brokerOptions })]);
  await subscribe(box, broker.source(fields));
  return { box, broker };
}

const readings = async (box) =>
  (await box.list("/v1/records/readings")).sort((a, b) => a.seq - b.seq).map(({ data }) => data);

/** The readings before a last one that is published now. */
async function settled(box, broker) {
  const mark = `mark ${performance.now()}`;
  await broker.publish("sensors/mark", mark);
  const all = await until("the mark", async () => {
    const stored = await readings(box);
    return stored.some(({ payload }) => payload === mark) && stored;
  });
  return all.filter(({ topic }) => topic !== "sensors/mark");
}

test("a payload is stored as JSON, as text or as base64, and only from the topics asked for", async (t) => {
  const { box, broker } = await setUp(t);
  await broker.publish("sensors/a", '{"celsius":20.50}');
  await broker.publish("sensors/b", "21");
  await broker.publish("sensors/c", 'open "{');
  await broker.publish("sensors/d", Buffer.from([0xff, 0, 1]));
  await broker.publish("sensors/e/deeper", "1");
  assert.deepEqual(await settled(box, broker), [
    { topic: "sensors/a", payload: { celsius: 20.5 } },
    { topic: "sensors/b", payload: 21 },
    { topic: "sensors/c", payload: 'open "{' },
    { topic: "sensors/d", payload: "/wAB", encoding: "base64" },
  ]);
  assert.match((await box.request("GET", "/v1/records/readings")).text, /20\.50/);
});

test("a template keeps one record for each sensor, and what cannot be stored is kept for a retry", async (t) => {
  const { box, broker } = await setUp(t, { id: "{{payload.name}}" });
  await broker.publish("sensors/a", '{"name":"boiler","n":1}\n{"n":2}\n{"name":"boiler","n":3}\n', "-l");
  await untilSource(box, "sensors", (status) => status.stored === 2 && status.state === "failing");
  assert.equal((await box.get("/v1/records/readings/boiler")).payload.n, 3);
  const [failed] = await box.list("/v1/sources/sensors/failed");
  assert.deepEqual([failed.body, failed.details], ['{"n":2}', { topic: "sensors/a" }]);

  await subscribe(box, broker.source({ id: "{{topic}}" }));
  assert.equal((await box.post("/v1/sources/sensors/retry")).stored, 1);
  assert.equal((await box.get("/v1/records/readings/sensors%2Fa")).payload.n, 2);
});

test("messages dropped at the bound stop no others, and are told of until an operator accepts the loss", async (t) => {
  const { box, broker } = await setUp(t, { id: "{{payload.name}}" });
  const alerts = async () => (await box.get("/v1/status")).alerts.map(({ name }) => name);
  await broker.publish("sensors/bad", "{}\n".repeat(1002), "-l");
  await untilSource(box, "sensors", (status) => status.dropped === 2);
  const seen = await box.post("/v1/sources/sensors/discard", { dry_run: true, through: "now" });
  await broker.publish("sensors/a", '{}\n{"name":"boiler"}\n', "-l");
  await untilSource(box, "sensors", (status) => status.stored === 1);

  await box.restart("SIGTERM");
  await subscribe(box, broker.source());
  assert.deepEqual(await box.post("/v1/sources/sensors/retry"), {
    retried: 1001,
    stored: 1000,
    superseded: 0,
    failed: 1,
  });
  assert.equal((await box.post("/v1/sources/sensors/discard", { through: seen.through })).discarded, 0);
  const { status } = await box.get("/v1/sources/sensors");
  assert.deepEqual([status.state, status.dropped], ["failing", 3]);
  assert.match(status.reason, /^3 messages were dropped/);
  assert.ok((await alerts()).includes("source_dropped"));
  assert.deepEqual(
    (await box.list("/v1/sources/sensors/failed")).map(({ code }) => code),
    ["messages_dropped"],
  );

  await box.post("/v1/sources/sensors/discard");
  await untilSource(box, "sensors", (status) => status.state === "ok" && status.dropped === 0);
  assert.ok(!(await alerts()).includes("source_dropped"));
});

for (const protocol of ["5", "3.1.1"]) {
  test(`MQTT ${protocol}: what came while the box was away is stored, and a retained message only once`, async (t) => {
    const [box, broker] = await Promise.all([startBox(t), startMosquitto(t, { reads: false })]);
    await broker.publish("sensors/door", "shut", "-r");
    await subscribe(box, broker.source({ protocol }));
    await broker.publish("sensors/lamp", "on", "-r");
    await settled(box, broker);
    await box.stop();
    await broker.publish("sensors/bell", "rung");
    await box.start();
    await settled(box, broker);
    await box.post("/v1/sources/sensors/pause");
    await broker.publish("sensors/bell", "again");
    await box.post("/v1/sources/sensors/resume");
    const payloads = (await settled(box, broker)).map(({ payload }) => payload);
    assert.deepEqual(payloads, ["shut", "on", "rung", "again"]);
  });
}

test("a new topic takes the old one's place in the session", async (t) => {
  const { box, broker } = await setUp(t, { topic: "old/#" });
  await subscribe(box, broker.source());
  await broker.publish("old/a", "1");
  await broker.publish("sensors/a", "2");
  assert.deepEqual(await settled(box, broker), [{ topic: "sensors/a", payload: 2 }]);
});

test("a broker that has forgotten the session is subscribed to again", async (t) => {
  const { box, broker } = await setUp(t);
  await broker.program.stop("SIGKILL");
  await untilSource(box, "sensors", (status) => status.state === "failing" && !status.subscribed);
  await broker.start();
  await untilSource(box, "sensors", (status) => status.state === "ok" && status.subscribed);
  await broker.publish("sensors/a", "1");
  assert.equal((await settled(box, broker)).length, 1);
});

test("nothing is acknowledged before it is on disk", async (t) => {
  const [box, broker] = await Promise.all([startBox(t), startMosquitto(t, { reads: false })]);
  const sent = [];
  const port = await listenOnLoopback(t, (near) => {
    const far = net.connect(broker.port, "127.0.0.1").on("error", () => {});
    near.on("data", (bytes) => sent.push(bytes)).pipe(far);
    far.pipe(near);
  });
  const acknowledged = () => Buffer.concat(sent).includes(Buffer.from([0x40, 2]));
  await subscribe(box, broker.source({ url: `mqtt://127.0.0.1:${port}` }));
  await box.restart("SIGTERM", { config: '[disk]\nfloor = "1000000GiB"' });
  await broker.publish("sensors/a", "1");
  await untilSource(box, "sensors", (status) => /disk|free|space/i.test(status.last_error));
  await box.stop();
  assert.equal(acknowledged(), false);
  await box.start({ config: "" });
  await until("the acknowledgement", acknowledged);
  assert.deepEqual(await readings(box), [{ topic: "sensors/a", payload: 1 }]);
});

test("10,000 messages all become records through kills", async (t) => {
  const { box, broker } = await setUp(t);
  const [rounds, each] = [5, 2000];
  const published = [];
  for (const round of range(rounds)) {
    const lines = range(each).map((n) => `${round * each + n}\n`);
    published.push(broker.publish(`sensors/${round}`, lines.join(""), "-l"));
    await until("the round to begin", async () => {
      return (await box.get(`/v1/records/readings?where.topic=sensors/${round}&limit=1`)).items.length > 0;
    });
    await box.restart("SIGKILL");
  }
  await Promise.all(published);
  await broker.publish("sensors/mark", "last");
  await until("the last", async () => (await box.list("/v1/records/readings?where.payload=last")).length > 0);
  const numbers = new Set((await readings(box)).map(({ payload }) => payload));
  assert.deepEqual(
    range(rounds * each).filter((n) => !numbers.has(n)),
    [],
  );
});

test("bad settings and a refused login name their cause, and never the password", async (t) => {
  const [box, broker] = await Promise.all([startBox(t), startMosquitto(t, { reads: false, login: ["box", "sesame"] })]);
  for (const [fields, cause] of [
    [{ topic: "a/#/b" }, /topic/],
    [{ topic: "" }, /topic/],
    [{ url: "http://127.0.0.1" }, /url/],
    [{ collection: "No Name" }, /collection/],
  ]) {
    assertProblem(await box.request("PUT", "/v1/sources/sensors", broker.source(fields)), 422, "invalid_field", cause);
  }
  await box.put("/v1/sources/sensors", broker.source({ password: "barley" }));
  assert.match((await untilSource(box, "sensors", (status) => status.state === "failing")).reason, /refused the login/);
  assert.doesNotMatch((await box.request("GET", "/v1/sources")).text + box.log, /barley/);
  await subscribe(box, broker.source());
});
