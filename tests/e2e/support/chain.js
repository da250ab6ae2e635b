// A head office, its shops, and the lines between them.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { outboxd, startBox } from "./box.js";
import { defer, freePort, scratchFolder, until } from "./process.js";
import { bearer } from "./tokens.js";

export const tokenOf = (name) => `secret-of-${name}`;

/** `rights` is a scope, or a list of rules. */
export function tokenTable(name, rights) {
  const digest = createHash("sha256").update(tokenOf(name)).digest("hex");
  return `[tokens.${name}]\ndigest = "${digest}"\n${Array.isArray(rights) ? "allow" : "scope"} = ${JSON.stringify(rights)}\n`;
}

/** Its requests carry an admin's token. Each of `shops` has one that mirrors orders and stock, and reads prices. */
export async function startOffice(t, { shops = ["shop1"], config = "", ...options } = {}) {
  const tokens = shops.map((name) => tokenTable(name, ["orders:mirror", "stock:mirror", "prices:read"]));
  const office = await startBox(t, {
    config: `name = "office"\nauth = "token"\n${config}\n${tokenTable("owner", "admin")}${tokens.join("")}`,
    ...options,
  });
  office.headers = bearer(tokenOf("owner"));
  return office;
}

/** The destination of the shop `name`, towards anything with a `url`. */
export const upTo = ({ url }, name, fields) => ({
  kind: "outboxd",
  url,
  token: tokenOf(name),
  collections: ["orders", "stock"],
  retry: { base: "20ms", cap: "100ms", max_attempts: 1000 },
  cooldown: "100ms",
  ...fields,
});

/** A box with the destination `up`. */
export async function startShop(t, office, name = "shop1", fields = {}) {
  const shop = await startBox(t, { config: `name = "till-of-${name}"\n` });
  await shop.put("/v1/destinations/up", upTo(office, name, fields));
  return shop;
}

/** A collection's records without their seqs, by id. With `source`, only that one's copies, under their own ids. */
export async function contents(box, collection, source) {
  const items = await box.list(`/v1/records/${collection}${source ? `?where.@source=${source}` : ""}`);
  const entryOf = ({ id, created_at, updated_at, data }) => [
    source ? id.slice(source.length + 1) : id,
    { created_at, updated_at, data },
  ];
  return Object.fromEntries(items.map(entryOf));
}

/** Waits until both functions give the same, and otherwise fails with their difference. */
export async function untilSame(actual, expected, what) {
  const isSame = async () => isDeepStrictEqual(await actual(), await expected());
  await until(what, isSame, 60).catch(async () => assert.deepEqual(await actual(), await expected(), what));
}

export const untilMirrored = (office, shop, name = "shop1", collection = "orders") =>
  untilSame(
    () => contents(office, collection, name),
    () => contents(shop, collection),
    `${collection} of ${name}`,
  );

export const alertsOf = async (box, name) => (await box.get("/v1/status")).alerts.filter((each) => each.name === name);
export const untilAlert = (box, name) => until(name, async () => (await alertsOf(box, name))[0]);

/** Gives the file. */
export async function backUp(t, box) {
  const file = path.join(scratchFolder(t), "backup.db");
  const { code, stderr } = await outboxd(t, ["backup", file, "--data-dir", box.dataDir]);
  assert.equal(code, 0, stderr);
  return file;
}

export async function restoreInto(t, dataDir, file) {
  const { code, stderr } = await outboxd(t, ["restore", file, "--data-dir", dataDir, "--force"]);
  assert.equal(code, 0, stderr);
}

export async function restore(t, box, file) {
  await box.stop("SIGKILL");
  await restoreInto(t, box.dataDir, file);
  await box.start();
}

/**
 * A proxy before the box, which keeps its `requests`. `fate(request)` may say `cut`, for one that is not passed on, or
 * `unanswered`, for one whose reply is lost. `pass(request)` sends one on, also later or again.
 */
export async function startLine(t, box) {
  const port = await freePort();
  const line = { url: `http://127.0.0.1:${port}`, requests: [], fate: () => {} };
  line.pass = ({ method, url, headers, body }) => box.request(method, url, body, { ...headers, connection: "close" });
  const server = http.createServer(async (incoming, response) => {
    try {
      const { method, url, headers } = incoming;
      const request = { method, url, headers, body: Buffer.concat(await incoming.toArray()) };
      line.requests.push(request);
      const fate = line.fate(request);
      const reply = fate === "cut" ? null : await line.pass(request);
      if (fate) response.destroy();
      else response.writeHead(reply.status, reply.headers).end(reply.bytes);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    server.closeAllConnections();
  });
  return line;
}
