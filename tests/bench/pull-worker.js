// Usage: pull-worker.js outboxd|bullmq PORT IN_HAND. Takes events, up to IN_HAND at a time, and does nothing with them.
import { once } from "node:events";
import http from "node:http";
import { json } from "node:stream/consumers";

const [queue, ...numbers] = process.argv.slice(2);
const [port, inHand] = numbers.map(Number);
const host = "127.0.0.1";

if (queue === "bullmq") {
  const { Worker } = await import("bullmq");
  await new Worker("jobs", async () => {}, { connection: { host, port }, concurrency: inHand }).waitUntilReady();
  console.log("ready");
} else {
  console.log("ready");
  for (let ack = []; ; ) {
    const request = http.request({ host, port, method: "POST", path: "/v1/destinations/jobs/receive" });
    const [reply] = await once(request.end(JSON.stringify({ max: inHand, wait: "20s", ack })), "response");
    ack = (await json(reply)).items.map(({ receipt }) => receipt);
  }
}
