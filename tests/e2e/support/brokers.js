// What the tests of MQTT and NATS have in common.
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { startBox } from "./box.js";
import { scratchFolder } from "./process.js";
import { listenOnLoopback } from "./wire.js";

/** A box with the destination `out`, for which one attempt spent makes a dead letter, and a few shorthands. */
export async function boxSendingTo(t, destination, options) {
  const box = await startBox(t, options);
  const route = "/v1/destinations/out";
  const point = (fields) => box.put(route, { retry: { base: "20ms", cap: "100ms", max_attempts: 1 }, ...fields });
  await point(destination);
  return Object.assign(box, {
    point,
    /** Points it somewhere new, and gives what a test event meets there. */
    async tryOut(fields) {
      await point(fields);
      return box.post(`${route}/test`);
    },
    /** `records` is an object, by id. */
    write: (records, collection = "orders") =>
      box.post("/v1/transactions", {
        ops: Object.entries(records).map(([id, data]) => ({ op: "put", collection, id, data })),
      }),
    failsWith: (pattern) => box.untilLane("out", (lane) => lane.state === "failing" && pattern.test(lane.last_error)),
    deadLetters: async () =>
      (await box.list("/v1/dead-letters")).map(({ event, last_error }) => `${event.record_id}: ${last_error}`),
  });
}

export function fileWith(t, content) {
  const file = path.join(scratchFolder(t), "file");
  fs.writeFileSync(file, content);
  return file;
}

/**
 * A link to `port`. While `isDeaf`, what the server says is lost; otherwise it passes through `reword`. `sent` is all
 * that the server was sent, and `onSent` is called as it grows. Text has one character for each byte.
 */
export async function linkTo(t, port) {
  const link = { isDeaf: false, connections: 0, sent: "", onSent: () => {}, reword: (text) => text };
  link.port = await listenOnLoopback(t, (near) => {
    link.connections++;
    const far = net.connect(port, "127.0.0.1").on("error", () => {});
    near.on("close", () => far.destroy()).pipe(far);
    near.on("data", (bytes) => {
      link.sent += bytes.toString("latin1");
      link.onSent();
    });
    far.on("close", () => near.destroy()).setEncoding("latin1");
    far.on("data", (text) => link.isDeaf || near.write(link.reword(text), "latin1"));
  });
  return link;
}
