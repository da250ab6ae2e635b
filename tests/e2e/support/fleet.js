// Many boxes feed one JetStream cluster of three nodes, while boxes and nodes are killed.
import assert from "node:assert/strict";
import { startBox } from "./box.js";
import { startNats } from "./nats.js";
import { inParallel, range, until } from "./process.js";

const subjectsPerBox = 8;

/** Changes a few records over and over, also while the box is away. `acknowledged` gains each receipt's event id. */
async function keepWriting(box, acknowledged, isWanted) {
  for (let count = 0; isWanted(); count++) {
    const reply = await box.request("PUT", `/v1/records/stock/${count % subjectsPerBox}`, { count }).catch(() => null);
    if (reply) {
      assert.ok(reply.status < 300, reply.text);
      acknowledged.add(reply.json.event_id);
    }
    // Leaves the cores to the cluster, whose elections are timed.
    await new Promise((next) => setTimeout(next, 20));
  }
}

/** The stream holds each event of each box once, in order for each of a box's subjects, and nothing else. */
async function assertWhole(messages, boxes, acknowledged) {
  const ids = new Set(messages.map(({ event }) => event.id));
  assert.equal(messages.length, ids.size, "no event is there twice");
  assert.deepEqual(
    [...acknowledged].filter((id) => !ids.has(id)),
    [],
    "no acknowledged event is missing",
  );
  // A write whose reply was cut off may have been stored too.
  const stored = (await Promise.all(boxes.map((box) => box.list("/v1/events?type=stock.*")))).flat();
  assert.deepEqual(ids, new Set(stored.map(({ id }) => id)));

  const lastSeqs = new Map();
  for (const { event } of messages) {
    const subject = `${event.source} ${event.subject}`;
    assert.ok(event.seq > (lastSeqs.get(subject) ?? 0), `${subject} is out of order at seq ${event.seq}`);
    lastSeqs.set(subject, event.seq);
  }
  assert.equal(lastSeqs.size, boxes.length * subjectsPerBox);
}

/** Each round kills the stream's leader and a third of the boxes with SIGKILL, and starts them again. */
export async function runFleet(t, { boxCount, rounds, writesPerStep, server }) {
  const nats = await startNats(t, { server, nodes: 3, stream: { duplicate_window: 3600e9 } });
  const urls = nats.members.map(({ port }) => `nats://127.0.0.1:${port}`);
  const boxes = [];
  await inParallel(range(boxCount), 2, async (number) => {
    const box = await startBox(t, { config: `name = "till-${number}"` });
    await box.delete("/v1/destinations/search");
    const url = range(3)
      .map((n) => urls[(number + n) % 3])
      .join(",");
    const fields = { url, subject: "outboxd.{{source}}.{{type}}", timeout: "2s", retry: { base: "200ms", cap: "1s" } };
    await box.put("/v1/destinations/central", nats.destination(fields));
    boxes.push(box);
  });

  const acknowledged = new Set();
  let isWanted = true;
  const writers = Promise.all(boxes.map((box) => keepWriting(box, acknowledged, () => isWanted)));
  const state = () => nats.api("STREAM.INFO.EVENTS");
  /** Goes on once more has been written, and more has reached the stream. */
  async function step() {
    const [written, stored] = [acknowledged.size + writesPerStep, (await state()).state.messages + writesPerStep];
    await until("more writes", () => acknowledged.size >= written);
    await until("more in the stream", async () => (await state()).state.messages >= stored);
  }

  let killed = 0;
  try {
    for (const round of range(rounds)) {
      await step();
      const node = await nats.leader();
      const victims = boxes.filter((_, number) => number % 3 === round % 3);
      await Promise.all([node.stop("SIGKILL"), ...victims.map((box) => box.restart("SIGKILL"))]);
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
  await nats.leader();
  const messages = await nats.read();
  await assertWhole(messages, boxes, acknowledged);
  t.diagnostic(
    `${messages.length} events from ${boxCount} boxes, through ${killed} kills of boxes and ${rounds} of nodes`,
  );
}
