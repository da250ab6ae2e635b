// Brokers that stall, or lose track of a producer, at a chosen moment.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { startMockKafka } from "../support/kafka-mock.js";
import { inParallel, range, until } from "../support/process.js";
import { listenOnLoopback } from "../support/wire.js";

const unknownTopic = 3;
const outOfOrderSequenceNumber = 45;
const quickRetry = { base: "20ms", cap: "100ms" };

async function boxWith(t, destination) {
  const box = await startBox(t);
  await box.put("/v1/destinations/central", destination);
  return box;
}

const putMany = (box, ids, data) =>
  box.post("/v1/transactions", { ops: ids.map((id) => ({ op: "put", collection: "orders", id: `${id}`, data })) });

/** The ids of the box's threads whose names match. */
function threadsOf(box, names) {
  const tasks = `/proc/${box.program.child.pid}/task`;
  return fs.readdirSync(tasks).filter((id) => {
    try {
      return names.test(fs.readFileSync(`${tasks}/${id}/comm`, "utf8"));
    } catch {
      return false;
    }
  });
}

describe("kafka faults", { concurrency: 4 }, () => {
  test("a topic that is not known yet spends no attempt, and needs no restart", async (t) => {
    const kafka = await startMockKafka(t);
    await kafka.command(`topic-error events ${unknownTopic}`);
    const box = await boxWith(t, kafka.destination({ timeout: "1s", retry: { ...quickRetry, max_attempts: 1 } }));
    await putMany(box, range(8), {});
    await box.untilLane("central", (lane) => lane.state === "failing");
    await kafka.command("topic-error events 0");
    assert.equal((await box.drained("central")).delivered, 8);
  });

  test("two boxes publish through a broker's outage: nothing is missing or out of order", async (t) => {
    const kafka = await startMockKafka(t);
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
    const kafka = await startMockKafka(t);
    const box = await boxWith(t, kafka.destination({ retry: { ...quickRetry, max_attempts: 1 } }));
    await kafka.command(`produce-error ${outOfOrderSequenceNumber}`);
    for (const version of range(3)) await putMany(box, [1], { version });
    assert.equal((await box.drained("central")).delivered, 3);
    assert.match(box.log, /Fatal error/);
    assert.deepEqual(
      (await kafka.read()).map(({ event }) => event.data.version),
      range(3),
    );
  });

  test("a producer that stops getting through is replaced", async (t) => {
    const kafka = await startMockKafka(t, 1);
    const box = await boxWith(t, kafka.destination({ timeout: "2s", retry: { ...quickRetry, max_attempts: 1 } }));
    await putMany(box, [1], {});
    await box.drained("central");
    const [first] = threadsOf(box, /^rdk:main/);
    await kafka.command("delay 1 600000");
    await putMany(box, [2], {});
    await until("another producer", () => threadsOf(box, /^rdk:main/).some((id) => id !== first));
    await kafka.command("delay 1 0");
    assert.equal((await box.drained("central")).delivered, 2);
  });

  test("a connection that is given up is reset, so that nothing of it arrives late", async (t) => {
    let [hasAsked, ending] = [false, null];
    const port = await listenOnLoopback(t, (socket) => {
      socket.on("data", () => (hasAsked = true));
      socket.on("error", ({ code }) => (ending ??= code)).on("end", () => (ending ??= "an orderly end"));
    });
    const box = await boxWith(t, { kind: "kafka", brokers: `127.0.0.1:${port}`, topic: "events" });
    await putMany(box, [1], {});
    await until("a request", () => hasAsked);
    await box.delete("/v1/destinations/central");
    assert.equal(await until("the connection to end", () => ending), "ECONNRESET");
  });

  test("threads start with the first delivery, do not grow with load, and end with the destination", async (t) => {
    const kafka = await startMockKafka(t);
    const box = await boxWith(t, kafka.destination({ timeout: "10m" }));
    const threads = () => threadsOf(box, /^(kafka|rdk:)/).length;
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
