// Making, changing and removing destinations, by API and by file, and keeping their secrets.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { deliveryOf, idsTaken, putOrders, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";
import { secret, startReceiver, verify } from "../support/receiver.js";

const hook = "/v1/destinations/hook";

test("a new destination has the defaults, and its secret is shown once", async (t) => {
  const receiver = await startReceiver(t);
  const box = await startBox(t);
  await putOrders(box, ["earlier"]);
  const created = await box.request("PUT", hook, { kind: "webhook", url: receiver.url });
  assert.equal(created.status, 201);
  const { status, ...fields } = await box.get(hook);
  assert.equal(status.state, "ok");
  assert.deepEqual(fields, {
    ...{ name: "hook", kind: "webhook", managed_by: "api", events: ["*"], where: null, backfill: false },
    ...{ ordering: "subject", concurrency: 16, timeout: "15s", cooldown: "5m", rate_limit: null },
    ...{ retry: { base: "30s", cap: "1h", max_attempts: 12 }, url: receiver.url, secret: "********", method: "POST" },
    ...{ headers: {}, body: null, batch_size: 1, ca_file: null, proxy: null },
    ...{ body_format: "json", success: null, batch_wait: "0s", compression: "none", oauth2: null },
    ...{ client_certificate: null, client_key: null, when: "matches", delay: "0s", include: [] },
  });

  const replaced = await box.request("PUT", hook, { kind: "webhook", url: receiver.url, concurrency: 2 });
  assert.deepEqual([replaced.status, replaced.json.secret], [200, fields.secret]);
  await putOrders(box, ["later"]);
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map((request) => verify(request, created.json.secret).record_id),
    ["later"],
  );
  assert.deepEqual(
    (await box.list("/v1/destinations")).map(({ name, kind }) => `${name} ${kind}`),
    ["hook webhook", "search index"],
  );
});

test("a wait that follows the other is not stored, so it follows an edit too", async (t) => {
  const { box, receiver } = await startHook(t);
  for (const [typed, edit, shown] of [
    [{ cap: "10s" }, { cap: "5m" }, { base: "30s", cap: "5m" }],
    [{ cap: "10s" }, { cap: "5s" }, { cap: "5s" }],
    [{ base: "2h" }, { base: "1m" }, { base: "1m", cap: "1h" }],
    [{ base: "2h" }, { base: "3h" }, { base: "3h" }],
  ]) {
    const stored = await box.put(hook, receiver.destination({ retry: typed }));
    const { retry } = await box.put(hook, { ...stored, retry: { ...stored.retry, ...edit } });
    assert.deepEqual([retry.base, retry.cap], [shown.base, shown.cap]);
  }
});

test("a bad destination is refused by field, without its value, and changes nothing", async (t) => {
  const { box, receiver } = await startHook(t);
  const before = await box.get(hook);
  const url = receiver.url.replace("//", "//shop:hunter2@");
  const faults = [
    ["kind", { kind: "pigeon" }],
    ["url", { url: undefined }],
    ["url", { url: url.replace("http", "ftp") }],
    ["url", { url: `${url}\r\n` }],
    ["url", { url: url.replace("hunter2", "hunter2/") }],
    ["url", { url: url.replace("shop:hunter2", "********") }],
    ["url", { url: `${url}/{{total}}` }],
    ["url", { url: `${url}?total={{data.total` }],
    ["headers.X-Key", { headers: { "X-Key": "{{hunter2}}" } }],
    ["proxy", { proxy: "hunter2" }],
    ["secret", { secret: "hunter2" }],
    ["method", { method: "GET" }],
    ["headers.X-Key", { headers: { "X-Key": "hunter2\r\nX-Added: 1" } }],
    ["headers.Webhook-Id", { headers: { "Webhook-Id": "hunter2" } }],
    ["headers", { headers: { "Authorization: hunter2": "" } }],
    ["body", { body: { text: "{{total}}" } }],
    ["body", { body: { text: "{{data.total" } }],
    ["body", { body: '{"text":"quoted"}' }],
    ["batch_size", { batch_size: 1001 }],
    ["events", { events: [] }],
    ["events", { events: "orders.*" }],
    ["where.total", { where: { total: { above: 1 } } }],
    ["where.total", { where: { total: { in: 1 } } }],
    ["ordering", { ordering: "fifo" }],
    ["concurrency", { concurrency: 0 }],
    ["timeout", { timeout: 15 }],
    ["timeout", { timeout: "11m" }],
    ["cooldown", { cooldown: "5 minutes" }],
    ["retry.cap", { retry: { base: "1m", cap: "1s" } }],
    ["retry.max_attempts", { retry: { max_attempts: 0 } }],
    ["rate_limit", { rate_limit: "0/s" }],
    ["retry.tries", { retry: { tries: 3 } }, "unknown_field"],
    ["collections", { collections: ["orders"] }, "unknown_field"],
  ];
  for (const [field, fault, code = "invalid_field"] of faults) {
    for (const target of [hook, "/v1/destinations/new"]) {
      const reply = await box.request("PUT", target, receiver.destination(fault));
      assertProblem(reply, 422, code, new RegExp(field));
      assert.equal(reply.json.field, field);
      assert.doesNotMatch(reply.text, /hunter2/);
    }
  }
  const unparsable = await box.request("PUT", hook, '{"secret":"hunter2\n"}');
  assertProblem(unparsable, 400, "invalid_json");
  assert.doesNotMatch(unparsable.text + box.log, /hunter2/);
  assertProblem(await box.request("PUT", "/v1/destinations/a.b", receiver.destination()), 422, "invalid_name");
  assertProblem(await box.request("GET", "/v1/destinations/new"), 404, "not_found", /new/);
  assert.deepEqual(await box.get(hook), before);
});

for (const [login, hidden] of [
  ["shop:open%20sesame", "sesame"],
  ["an-api-token1", "api-token"],
]) {
  test(`secrets never show, though the receiver echoes them and the login is ${login}`, async (t) => {
    const receiver = await startReceiver(t, ({ headers }) => {
      const echo = [headers.authorization, atob(headers.authorization.slice(6)), headers["x-key"].slice(7), secret];
      return { status: 302, headers: { location: `/?${echo}` }, body: JSON.stringify([echo, headers]) };
    });
    const box = await startBox(t, { args: ["--log-level", "debug"] });
    const fields = { url: receiver.url.replace("//", `//${login}@`), headers: { "x-key": "Bearer header-token" } };
    const shown = [await box.put(hook, receiver.destination({ ...fields, retry: { max_attempts: 1 } }))];
    // What GET gave keeps what is stored.
    await box.put(hook, await box.get(hook));
    const [receipt] = await putOrders(box, [1]);
    await box.drained("hook");
    const { headers } = receiver.requests[0];
    assert.ok(atob(headers.authorization.slice(6)).includes(hidden) && verify(receiver.requests[0]));
    assert.equal(headers["x-key"], "Bearer header-token");

    shown.push(await box.post(`${hook}/test`), await deliveryOf(box, receipt));
    for (const target of ["/v1/destinations", "/v1/status", "/v1/dead-letters", "/v1/events", "/metrics"]) {
      shown.push((await box.request("GET", target)).text);
    }
    await box.stop();
    const all = JSON.stringify(shown) + box.log;
    assert.match(box.log, /new location is/);
    for (const value of [hidden, "header-token", headers.authorization.slice(6, 18), secret.slice(6)]) {
      assert.ok(!all.includes(value), `${value} shows in ${all.match(new RegExp(`.{0,80}${value}`))}`);
    }
  });
}

test("pausing keeps queueing, and a destination made again inherits nothing", async (t) => {
  const { box, receiver } = await startHook(t, undefined, { timeout: "5m", retry: { cap: "10ms" } });
  await receiver.stop();
  await putOrders(box, range(20));
  assert.equal((await box.post(`${hook}/pause`)).status.state, "paused");
  await box.untilLane("hook", ({ in_flight }) => in_flight === 0);
  await receiver.start();
  await putOrders(box, [20, 21, 22, 23, 24]);
  await box.restart("SIGKILL");
  await box.untilLane("hook", ({ state, pending }) => state === "paused" && pending === 25);
  assert.equal(receiver.requests.length, 0);
  await box.post(`${hook}/resume`);
  await box.drained("hook");
  assert.equal(new Set(idsTaken(receiver)).size, 25);

  receiver.answer = ({ json }) => (json.record_id === "dead" ? 400 : null);
  await putOrders(box, ["dead", "hanging", "hanging"], (_, at) => ({ at }));
  await box.untilLane("hook", ({ dead, in_flight }) => dead === 1 && in_flight === 1);
  await receiver.untilRequests(27);
  await box.post(`${hook}/pause`);
  await box.delete(hook);
  receiver.answer = () => 204;
  await box.put(hook, receiver.destination());
  await box.restart("SIGKILL");
  await putOrders(box, ["new"]);
  const lane = await box.drained("hook");
  assert.deepEqual([lane.state, lane.delivered, lane.dead], ["ok", 1, 0]);
  assert.deepEqual(idsTaken(receiver).slice(25), ["new"]);
  assert.deepEqual(await box.list("/v1/dead-letters"), []);
});

test("replacing keeps the backlog, but cannot change the kind, or the ordering of a backlog", async (t) => {
  const { box, receiver } = await startHook(t);
  await receiver.stop();
  await putOrders(box, range(3));
  assertProblem(await box.request("PUT", hook, { kind: "index" }), 409, "destination_conflict", /kind/);
  const strict = receiver.destination({ ordering: "strict" });
  assertProblem(await box.request("PUT", hook, strict), 409, "destination_conflict", /ordering/);

  const moved = await startReceiver(t);
  await box.put(hook, moved.destination({ events: ["invoices.*"] }));
  await putOrders(box, ["unwanted"]);
  await box.drained("hook");
  assert.deepEqual(idsTaken(moved).sort(), ["0", "1", "2"]);
  assert.equal((await box.put(hook, strict)).ordering, "strict");
});

test("a destination in the file takes variables, refuses changes, and is paused when taken out", async (t) => {
  const receiver = await startReceiver(t);
  const config = `
    [destinations.hook]
    kind = "webhook"
    url = "http://127.0.0.1:\${HOOK_PORT}/hook"
    secret = "\${HOOK_SECRET}"
    where = { total = { gte = 100 } }
    retry = { cap = "10ms" }`;
  const box = await startBox(t, { config, env: { HOOK_PORT: receiver.port, HOOK_SECRET: secret } });
  assert.equal((await box.get(hook)).managed_by, "file");
  for (const request of [
    ["PUT", hook, receiver.destination()],
    ["DELETE", hook],
    ["POST", `${hook}/rotate-secret`],
  ]) {
    assertProblem(await box.request(...request), 409, "managed_by_file");
  }

  await box.restart("SIGTERM", { config: "" });
  await putOrders(box, [99, 100], (total) => ({ total }));
  const lane = await box.untilLane("hook", ({ pending }) => pending === 1);
  assert.deepEqual([lane.state, lane.reason], ["paused", "It was taken out of the configuration file"]);
  await box.restart("SIGTERM", { config });
  await box.drained("hook");
  assert.deepEqual(
    receiver.requests.map((request) => verify(request).record_id),
    ["100"],
  );

  await box.stop();
  await assert.rejects(box.start({ env: { HOOK_PORT: receiver.port } }), /line 5: the variable HOOK_SECRET is not set/);
  await assert.rejects(box.start({ env: { HOOK_PORT: "x", HOOK_SECRET: secret } }), /destinations\.hook: url must be/);
  await box.start({ config: "" });
  await box.delete(hook);
  assertProblem(await box.request("GET", hook), 404, "not_found");
});
