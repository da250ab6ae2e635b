// Many boxes feed one cluster of three nodes, of NATS or of Kafka, while boxes and nodes are killed.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "./box.js";
import { startKafka, useReleasedLibrdkafka } from "./kafka.js";
import { startNats } from "./nats.js";
import { inParallel, range, run, until } from "./process.js";

const subjectsPerBox = 8;

/**
 * Each entry starts a cluster, and gives:
 *   join(box, number)   the fields of that box's destination
 *   count()             how many messages it holds
 *   whenSettled()       waits until every replica is in step, and gives `{kill, start}` for a node that leads
 *   read()              its messages, in order for each subject
 *   dropsRepeats        whether it keeps an event once however often that is sent
 */
const clusters = {
  async nats(t, server) {
    const nats = await startNats(t, { server, nodes: 3, stream: { duplicate_window: 3600e9 } });
    const urls = nats.members.map(({ port }) => `nats://127.0.0.1:${port}`);
    const state = () => nats.api("STREAM.INFO.EVENTS");
    return {
      join: (_box, number) =>
        nats.destination({
          url: range(3)
            .map((n) => urls[(number + n) % 3])
            .join(),
          subject: "outboxd.{{source}}.{{type}}",
          timeout: "2s",
        }),
      count: async () => (await state()).state.messages,
      async whenSettled() {
        const node = await nats.leader();
        return { kill: () => node.stop("SIGKILL"), start: () => node.start() };
      },
      read: () => nats.read(),
      dropsRepeats: true,
    };
  },

  async kafka(t) {
    const partitions = 6;
    const kafka = await startKafka(t, partitions, { nodeCount: 3 });
    const ends = range(partitions).flatMap((partition) => ["-t", `events:${partition}:-1`]);
    let turn = 0;
    return {
      async join(box, number) {
        if (number % 2 === 1) await useReleasedLibrdkafka(t, box);
        return kafka.destination({ timeout: "5s" });
      },
      async count() {
        const offsets = await until("the partitions' ends", async () => {
          // Each look starts a program.
          await sleep(500);
          const found = (await run(t, "kcat", ["-b", kafka.brokers, "-Q", ...ends])).stdout.match(/(?<=offset )\d+/g);
          return found?.length === partitions && found;
        });
        return offsets.reduce((sum, offset) => sum + Number(offset), 0);
      },
      whenSettled: async () => kafka.nodes[(await kafka.whenSettled("events"))[turn++ % partitions].leader],
      read: kafka.read,
      dropsRepeats: false,
    };
  },
};

/** Changes a few records over and over, also while the box is away. `acknowledged` gains each receipt's event id. */
async function keepWriting(box, acknowledged, isWanted) {
  for (let count = 0; isWanted(); count++) {
    const reply = await box.request("PUT", `/v1/records/stock/${count % subjectsPerBox}`, { count }).catch(() => null);
    if (reply) {
      assert.ok(reply.status < 300, reply.text);
      acknowledged.add(reply.json.event_id);
    }
    // Leaves the cores to the cluster, whose elections are timed.
    await sleep(20);
  }
}

/** The cluster holds each event of each box, first in order for each of a box's subjects, and nothing else. */
async function assertWhole(messages, boxes, acknowledged) {
  const ids = new Set(messages.map(({ event }) => event.id));
  assert.deepEqual(
    [...acknowledged].filter((id) => !ids.has(id)),
    [],
    "no acknowledged event is missing",
  );
  // A write whose reply was cut off may have been stored too.
  const stored = (await Promise.all(boxes.map((box) => box.list("/v1/events?type=stock.*")))).flat();
  assert.deepEqual(ids, new Set(stored.map(({ id }) => id)));

  const [lastSeqs, finalSeqs] = [new Map(), new Map()];
  for (const { event } of messages) {
    const subject = `${event.source} ${event.subject}`;
    finalSeqs.set(subject, event.seq);
    if (!ids.delete(event.id)) continue;
    assert.ok(event.seq > (lastSeqs.get(subject) ?? 0), `${subject} is out of order at seq ${event.seq}`);
    lastSeqs.set(subject, event.seq);
  }
  assert.equal(lastSeqs.size, boxes.length * subjectsPerBox);
  assert.deepEqual(finalSeqs, lastSeqs, "no subject ends on a repeat of an older event");
}

/** Each round kills a leader and a third of the boxes with SIGKILL, and starts them again. */
export async function runFleet(t, { kind = "nats", server, boxCount, rounds, writesPerStep }) {
  const cluster = await clusters[kind](t, server);
  const boxes = [];
  await inParallel(range(boxCount), 2, async (number) => {
    const box = await startBox(t, { config: `name = "till-${number}"` });
    await box.delete("/v1/destinations/search");
    const fields = await cluster.join(box, number);
    await box.put("/v1/destinations/central", { ...fields, retry: { base: "200ms", cap: "1s" } });
    boxes.push(box);
  });

  const acknowledged = new Set();
  let isWanted = true;
  const writers = Promise.all(boxes.map((box) => keepWriting(box, acknowledged, () => isWanted)));
  /** Goes on once more has been written, and more has reached the cluster. */
  async function step() {
    const [written, stored] = [acknowledged.size + writesPerStep, (await cluster.count()) + writesPerStep];
    await until("more writes", () => acknowledged.size >= written);
    await until("more in the cluster", async () => (await cluster.count()) >= stored);
  }

  let killed = 0;
  try {
    for (const round of range(rounds)) {
      await step();
      const node = await cluster.whenSettled();
      const victims = boxes.filter((_, number) => number % 3 === round % 3);
      await Promise.all([node.kill(), ...victims.map((box) => box.restart("SIGKILL"))]);
      await step();
      await Promise.all([node.start(), ...victims.slice(0, 1).map((box) => box.restart("SIGKILL"))]);
      killed += victims.length + 1;
    }
    await step();
  } finally {
    isWanted = false;
    await writers;
  }

  for (const box of boxes) assert.equal((await box.drained("central")).dead, 0);
  await cluster.whenSettled();
  const messages = await cluster.read();
  const events = new Set(messages.map(({ event }) => event.id)).size;
  if (cluster.dropsRepeats) assert.equal(messages.length, events, "no event is there twice");
  await assertWhole(messages, boxes, acknowledged);
  t.diagnostic(
    `${events} events and ${messages.length - events} repeats from ${boxCount} boxes, through ${killed} kills of boxes and ${rounds} of nodes`,
  );
}
