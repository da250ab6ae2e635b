// The manual's recipe for nginx, against the real one.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { startNginx } from "../support/nginx.js";
import { defer } from "../support/process.js";

test("under a sub-path of nginx, ids, conditions, the stream and the description all work", async (t) => {
  const box = await startBox(t, { args: ["--auth", "token"] });
  const made = await outboxd(t, ["token", "create", "till", "--scope", "admin", "--data-dir", box.dataDir]);
  const [token] = made.stdout.match(/obx_\w+/);
  const base = await startNginx(t, box);
  const send = (method, url, body, headers) =>
    fetch(url, { method, body, headers: { authorization: `Bearer ${token}`, ...headers } });

  /** Reads the stream until it has said `wanted`, and hangs up. */
  const hear = async (wanted, headers) => {
    const reader = (await send("GET", `${base}/v1/events/stream`, undefined, headers)).body.getReader();
    defer(t, () => reader.cancel());
    let heard = "";
    while (!wanted.test(heard)) heard += Buffer.from((await reader.read()).value);
    await reader.cancel();
    return heard.match(wanted);
  };
  const [, position] = await hear(/^id: (\d+)\n\n/m);

  const record = `${base}/v1/records/orders/INV%2F7%20%252F%3F`;
  const created = await send("PUT", `${record}?wait=1s`, '{"n":1}', { "if-none-match": "*" });
  assert.deepEqual([created.status, (await created.json()).id], [201, "INV/7 %2F?"]);
  await hear(/^data: .*"orders.created"/m, { "last-event-id": position });

  const tag = (await send("GET", record)).headers.get("etag");
  assert.equal((await send("GET", record, undefined, { "if-none-match": tag })).status, 304);
  assert.equal((await send("PUT", record, '{"n":2}', { "if-match": tag })).status, 200);
  assert.equal((await send("PUT", record, '{"n":3}', { "if-match": tag })).status, 412);

  const posted = await send("POST", `${base}/v1/records/orders`, '{"n":4}');
  assert.deepEqual(await (await send("GET", new URL(posted.headers.get("location"), base))).json(), { n: 4 });
  const ops = ["a", "b"].map((id) => ({ op: "put", collection: "notes", id, data: { text: "x".repeat(900_000) } }));
  assert.equal((await send("POST", `${base}/v1/transactions`, JSON.stringify({ ops }))).status, 200);

  const { servers } = await (await send("GET", `${base}/openapi.json`)).json();
  assert.equal(new URL(servers[0].url, `${base}/openapi.json`).href, `${base}/`);
  const [, script] = (await (await fetch(`${base}/`)).text()).match(/<script .*src="(.*?)"/);
  assert.equal((await fetch(new URL(script, `${base}/`))).status, 200);
  const status = await outboxd(t, ["status", "--url", base, "--token", token]);
  assert.equal(status.code, 0, status.stderr);
});
