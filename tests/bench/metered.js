// What a steady trickle costs on a link that is paid by the byte.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { makeAuthority } from "../e2e/support/authority.js";
import { range } from "../e2e/support/process.js";
import { startReceiver } from "../e2e/support/receiver.js";
import { startWire } from "../e2e/support/wire.js";
import { allDelivered, boxWith } from "./tools.js";

/** Two destinations get the same readings, and the bytes to and from each are counted. */
export async function metered(t) {
  const [count, perSecond] = [1500, 50];
  const { caFile, issue } = await makeAuthority(t);
  const central = await startReceiver(t, undefined, await issue("IP:127.0.0.1"));
  central.server.keepAliveTimeout = 0;
  const [eager, thrifty] = [await startWire(t, central.port), await startWire(t, central.port)];
  const over = (wire) => ({ url: `https://127.0.0.1:${wire.port}/`, ca_file: caFile, batch_size: 1000 });
  const box = await boxWith(t, {
    eager: over(eager),
    thrifty: { ...over(thrifty), batch_wait: "5s", compression: "gzip" },
  });
  const began = performance.now();
  for (const n of range(count)) {
    await sleep(Math.max(0, began + (n * 1000) / perSecond - performance.now()));
    const reading = { celsius: Math.round(Math.random() * 4000) / 100, humidity: Math.round(Math.random() * 100) };
    await box.put(`/v1/records/readings/sensor-${n % perSecond}`, reading);
  }
  await allDelivered(box);
  assert.equal(central.events().length, 2 * count);
  const packed = central.requests.filter(({ headers }) => headers["content-encoding"]).length;
  return {
    "requests without": central.requests.length - packed,
    "requests with": packed,
    "bytes/reading without": eager.bytes / count,
    "bytes/reading with": thrifty.bytes / count,
    "% of the bytes": (100 * thrifty.bytes) / eager.bytes,
  };
}
