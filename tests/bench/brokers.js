// The same backlog drains to a webhook and to each broker.
import assert from "node:assert/strict";
import { startKafka } from "../e2e/support/kafka.js";
import { startMosquitto } from "../e2e/support/mosquitto.js";
import { startNats } from "../e2e/support/nats.js";
import { range } from "../e2e/support/process.js";
import { boxWith, cpuSeconds, drain, fastReceiver, pileUp, sale, withPeakMemory } from "./tools.js";

const destinations = {
  webhook: async (t) => ({ url: await fastReceiver(t) }),
  kafka: async (t) => (await startKafka(t)).destination(),
  async mqtt(t) {
    const broker = await startMosquitto(t);
    await broker.sendReaderAway();
    return broker.destination();
  },
  nats: async (t) => (await startNats(t)).destination(),
};

async function pileUpOnOneSubject(box, count) {
  await box.post("/v1/destinations/out/pause");
  const ops = range(1000).map(() => ({ op: "emit", type: "till.sold", subject: "till", data: sale }));
  for (const _ of range(count / ops.length)) await box.post("/v1/transactions", { ops });
  await box.untilLane("out", (lane) => lane.pending === count);
}

async function draining(t, destination) {
  const [many, few] = [100_000, 3000];
  const box = await boxWith(t, { out: await destination(t) });
  await pileUp(box, ["out"], many);
  const cpuBefore = cpuSeconds(box);
  const [seconds, peak] = await withPeakMemory(box, () => drain(box, ["out"]));
  const cpu = cpuSeconds(box) - cpuBefore;
  await pileUpOnOneSubject(box, few);
  const secondsInOrder = await drain(box, ["out"]);
  assert.equal((await box.lane("out")).delivered, many + few);
  return {
    "events/s": many / seconds,
    "CPU µs/event": (cpu * 1e6) / many,
    "peak MiB": peak,
    "one subject events/s": few / secondsInOrder,
  };
}

export const brokerScenarios = Object.fromEntries(
  Object.entries(destinations).map(([kind, destination]) => [`drain-${kind}`, (t) => draining(t, destination)]),
);
