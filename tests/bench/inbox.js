// Signed posts beside plain writes of the same record.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "../e2e/support/process.js";
import { allDelivered, boxWith, fastReceiver, flood, sale, secondsSince } from "./tools.js";

const load = { seconds: 5, connections: 64 };
const key = Buffer.from("only the benchmark uses this");

/** Signed beforehand, since wrk shares the cores. Their ids are as scattered as those of `flood`. */
function signedHeads(t, count) {
  const [body, time] = [JSON.stringify(sale), Math.floor(Date.now() / 1000)];
  const heads = Array.from({ length: count }, (_, n) => {
    const id = `${Math.floor(Math.random() * 0xfffffff).toString(16)}.${n}`;
    const signature = createHmac("sha256", key).update(`${id}.${time}.${body}`).digest("base64");
    const signed = `webhook-id: ${id}\r\nwebhook-timestamp: ${time}\r\nwebhook-signature: v1,${signature}`;
    return `POST /v1/inbox/sales HTTP/1.1\r\nHost: 127.0.0.1\r\n${signed}\r\nContent-Length: ${body.length}\r\n\r\n\0`;
  });
  const file = path.join(scratchFolder(t), "heads");
  fs.writeFileSync(file, heads.join(""), { flush: true });
  return file;
}

async function rate(t, webhooks, heads) {
  const box = await boxWith(t, webhooks);
  const secret = `whsec_${key.toString("base64")}`;
  if (heads) await box.put("/v1/sources/sales", { kind: "webhook", verify: "standard", secret, collection: "sales" });
  const began = performance.now();
  const { records } = await flood(t, box, { ...load, heads });
  await allDelivered(box);
  const seconds = secondsSince(began);
  if (heads) assert.ok((await box.get("/v1/sources/sales")).status.stored >= records);
  await box.stop();
  return records / seconds;
}

async function compare(t, webhooks) {
  const writes = await rate(t, webhooks);
  const posts = await rate(t, webhooks, signedHeads(t, Math.ceil(2 * writes * load.seconds)));
  return { "writes/s": writes, "posts/s": posts, "% of writes": (100 * posts) / writes };
}

export const inboxScenarios = {
  inbox: async (t) => compare(t, { hook: { url: await fastReceiver(t) } }),
  "inbox-alone": (t) => compare(t, {}),
};
