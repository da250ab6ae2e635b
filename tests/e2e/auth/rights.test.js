// Narrow tokens, tokens that expire or come from the file, and pages of other origins.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { readDescription } from "../support/openapi.js";
import { assertProblem } from "../support/problem.js";
import { until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

async function token(t, box, ...words) {
  const { code, stdout, stderr } = await outboxd(t, ["token", ...words, "--data-dir", box.dataDir]);
  assert.equal(code, 0, stderr);
  return stdout.trim();
}

const narrow = async (t, box, name, ...rules) =>
  bearer(await token(t, box, "create", name, ...rules.flatMap((rule) => ["--allow", rule])));

/** What an event stream gives from the start, up to `last`. */
async function streamed(box, headers, last) {
  const [reply] = await once(http.get(`${box.url}/v1/events/stream?after=0`, { headers }), "response");
  let text = "";
  for await (const chunk of reply) {
    text += chunk;
    if (text.includes(last)) break;
  }
  return { status: reply.statusCode, text };
}

test("a narrow token learns nothing of another collection by any route", async (t) => {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  const receiver = await startReceiver(t, () => ({ status: 400, body: "hush" }));
  await box.put("/v1/destinations/hush", receiver.destination({ batch_size: 10 }));
  await box.put("/v1/collections/wages", { unique: [["hush"]] });
  const hidden = await box.put("/v1/records/wages/1?wait=30s", { hush: "hush teapot" }, { "idempotency-key": "k" });
  const emitted = await box.post("/v1/events", { type: "prices.updated", subject: "prices/1", data: "hush" });
  const shown = await box.put("/v1/records/prices/1?wait=30s", { item: "teapot", last: "the end" });
  await box.drained("hush");
  const till = await narrow(t, box, "till", "prices:read", "orders:create", "till.*:emit");
  const { operations } = await readDescription(box, box.headers);

  const ask = async ({ method, path, requestBody }, name, id) => {
    if (path === "/v1/events/stream") return streamed(box, till, "the end");
    const target = path.replace(/{collection}|{name}/, name).replace(/{\w+}/, id);
    const op = { op: "patch", collection: name, id, data: {} };
    const event = { type: `${name}.x`, data: 1 };
    const bodies = {
      "/v1/transactions": { ops: [op] },
      "/v1/events": event,
      "/v1/follow/compare": { spans: [{ count: 0, digest: "0".repeat(16) }] },
      "/v1/follow/erased": { ids: [id], after: 0 },
    };
    const body = bodies[path] ?? {};
    let query = path === "/v1/search" ? `?q=teapot${id === "1" ? `&collection=${name}` : ""}` : "";
    if (path.startsWith("/v1/follow/")) query = `?collection${path.endsWith("changes") ? "s" : ""}=${name}`;
    // A cancel that finds nothing is a write too, and would use the key up.
    const key = path === "/v1/scheduled/{key}" ? {} : { "idempotency-key": "k" };
    return box.request(method, target + query, requestBody && body, { ...till, ...key });
  };
  const answered = new Set();
  // The tests of peers speak their protocol.
  const isForPeers = ({ name }) => /^POST \/v1\/(peers|mirror)/.test(name);
  for (const operation of operations.filter((each) => each.scope !== "open" && !isForPeers(each))) {
    for (const id of ["1", hidden.event_id, emitted.event_id]) {
      const absent = id === "1" ? id : `${id.slice(0, -4)}zzzz`;
      const [there, nowhere] = [await ask(operation, "wages", id), await ask(operation, "nones", absent)];
      assert.equal(there.text.replaceAll("wages", "nones").replaceAll(id, absent), nowhere.text, operation.name);
      assert.doesNotMatch(there.text, there.status < 300 ? /hush|wages/ : /hush/, operation.name);
      assert.ok([200, 403, 404].includes(there.status), `${operation.name}: ${there.text}`);
    }
    for (const id of ["1", shown.event_id]) {
      const own = await ask(operation, "prices", id);
      assert.doesNotMatch(own.text, /hush|wages/, operation.name);
      if (own.status < 300) answered.add(operation.name);
    }
  }
  const routes =
    "/openapi.json aggregate/{collection} collections collections/{name} events events/stream events/{id} export/{collection} follow/changes follow/differences records/{collection} records/{collection}/{id} search";
  assert.deepEqual([...answered].sort(), [
    ...routes.split(" ").map((route) => `GET ${route.startsWith("/") ? "" : "/v1/"}${route}`),
    "POST /v1/follow/compare",
    "POST /v1/follow/erased",
  ]);
  await box.drained("search");
  await box.post("/v1/destinations/search/pause");
  box.headers = till;
  const { items, index } = await box.get("/v1/search?q=teapot");
  assert.deepEqual([items.map(({ collection }) => collection), index], [["prices"], undefined]);
  assert.deepEqual(
    (await box.list("/v1/events")).map(({ id }) => id),
    [shown.event_id],
  );
});

test("each verb allows only itself, and without read nothing stored is told", async (t) => {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  await box.put("/v1/collections/stock", { unique: [["sku"]] });
  const count = { op: "increment", collection: "stock", id: "tea", field: "left", by: 1 };
  const requests = [
    [["create"], "POST", "/v1/records/stock", {}],
    [["create"], "PUT", "/v1/records/stock/new", {}],
    [["update"], "PUT", "/v1/records/stock/tea", {}],
    [["update"], "PATCH", "/v1/records/stock/tea", {}],
    [["update"], "POST", "/v1/transactions", { ops: [count] }],
    [[], "POST", "/v1/transactions", { ops: [count, { ...count, id: "cup", create: true }] }],
    [[], "POST", "/v1/import/stock", '{"id":"1"}'],
    [["read"], "GET", "/v1/records/stock/tea"],
    [["emit"], "POST", "/v1/events", { type: "stock", data: 1 }],
    [["delete"], "DELETE", "/v1/records/stock/tea"],
  ];
  const tokens = {};
  for (const verb of ["create", "update", "read", "delete", "emit"]) {
    tokens[verb] = await narrow(t, box, `only-${verb}`, `stock:${verb}`);
    await box.request("DELETE", "/v1/records/stock/new");
    await box.put("/v1/records/stock/tea", {});
    for (const [allowed, method, target, body] of requests) {
      const { status, text } = await box.request(method, target, body, tokens[verb]);
      assert.equal(
        status < 300 ? "done" : status,
        allowed.includes(verb) ? "done" : 403,
        `${verb}: ${method} ${target} ${text}`,
      );
    }
  }

  await box.put("/v1/records/stock/tea", { sku: "t", left: 4321 });
  for (const [ops, status] of [
    [[count], 200],
    [[{ ...count, max: 1 }], 409],
  ]) {
    const reply = await box.request("POST", "/v1/transactions", { ops }, tokens.update);
    assert.equal(reply.status, status);
    assert.doesNotMatch(reply.text, /"value"|432[123]\b/);
  }
  assertProblem(
    await box.request("POST", "/v1/records/stock", { sku: "t" }, tokens.create),
    409,
    "not_unique",
    /another record/,
  );

  const once = (headers) => box.post("/v1/records/stock", {}, { ...headers, "idempotency-key": "k" });
  const other = await narrow(t, box, "other", "stock:create");
  const ids = [await once({}), await once(tokens.create), await once(other), await once(other)].map(({ id }) => id);
  assert.deepEqual([new Set(ids).size, ids[2]], [3, ids[3]]);

  for (const words of [
    [],
    ["--allow", "stock:write"],
    ["--allow", "*:read"],
    ["--scope", "read", "--allow", "a:read"],
    ["--scope", "read", "--expires", "soon"],
  ]) {
    assert.equal(
      (await outboxd(t, ["token", "create", "bad", ...words, "--data-dir", box.dataDir])).code,
      2,
      `${words}`,
    );
  }
});

test("a narrow token emits and schedules only under subjects of records that it may write", async (t) => {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  for (const collection of ["wages", "prices", "orders", "stock", "carts"]) {
    await box.put(`/v1/records/${collection}/1`, {});
  }
  const till = await narrow(
    t,
    box,
    "till",
    "till.*:emit",
    "prices:read",
    "orders:create",
    "stock:update",
    "carts:delete",
  );
  const event = (subject, more) => ({ type: "till.rang", subject, data: 1, ...more });
  const emit = (subject, more) => ({ op: "emit", ...event(subject, more) });
  const transact = (...ops) => box.request("POST", "/v1/transactions", { ops }, till);

  const refused = ["wages/1", "wages/2", "wages/a/b", "nones/1", "prices/1", "orders/1", "orders/2", "carts/1"];
  for (const subject of [...refused, "stock/1", "till-3", "wages", "https://shop.example/1", undefined]) {
    for (const more of [{}, { delay: "1h" }]) {
      const alone = await box.request("POST", "/v1/events", event(subject, more), till);
      for (const reply of [alone, await transact(emit("till-3"), emit(subject, more))]) {
        if (refused.includes(subject)) assertProblem(reply, 403, "insufficient_scope", /may not emit under/);
        else assert.ok(reply.status < 300, reply.text);
      }
    }
  }
  const stored = [...(await box.list("/v1/events?type=till.rang")), ...(await box.list("/v1/scheduled"))];
  assert.deepEqual([stored.length, stored.filter(({ subject }) => refused.includes(subject))], [30, []]);

  assert.equal((await transact({ op: "put", collection: "orders", id: "3", data: {} }, emit("orders/3"))).status, 200);
  assert.equal((await transact({ op: "delete", collection: "carts", id: "1" }, emit("carts/1"))).status, 200);
  await box.post("/v1/events", event("wages/1"), bearer(box.tokens.write));
});

test("without read, neither a dry run nor a failed transaction tells a right guess from a wrong one", async (t) => {
  const box = await startGuardedBox(t);
  box.headers = bearer(box.tokens.admin);
  await box.put("/v1/collections/staff", { unique: [["pin"]] });
  const { seq } = await box.put("/v1/records/staff/ann", { pin: 1234 });
  const blind = await narrow(t, box, "blind", "staff:create", "staff:update");
  const seeing = await narrow(t, box, "seeing", "staff:create", "staff:update", "staff:read");
  const load = (headers, query, id, pin) =>
    box.request("POST", `/v1/import/staff?data_field=data${query}`, JSON.stringify({ id, data: { pin } }), {
      ...headers,
      "content-type": "application/x-ndjson",
    });
  const patch = (data, more) => ({ op: "patch", collection: "staff", id: "ann", data, ...more });

  const noting = await narrow(t, box, "noting", "staff:update", "notes:read", "notes:create");
  const note = (more) => ({ op: "put", collection: "notes", id: "x", data: {}, ...more });
  for (const guess of [
    (pin) => box.request("POST", "/v1/transactions", { ops: [patch({ pin }), note(), note({ if_seq: 0 })] }, noting),
    (pin) => load(blind, "&dry_run=true", "ann", pin),
    (pin) => load(blind, "&dry_run=true&on_error=skip&progress=true", "bob", pin),
    (pin) => box.request("POST", "/v1/transactions", { ops: [patch({ pin }), patch({}, { if_seq: 0 })] }, blind),
  ]) {
    const [right, wrong] = [await guess(1234), await guess(1111)];
    assert.equal(right.text, wrong.text);
    assertProblem(right, 403, "insufficient_scope", /may not read "staff"/);
  }
  assert.equal((await load(seeing, "&dry_run=true", "ann", 1234)).json.unchanged, 1);
  assert.match((await load(seeing, "&dry_run=true", "bob", 1234)).text, /staff\/ann/);

  const taken = await load(blind, "", "bob", 1234);
  assert.equal(taken.json.code, "not_unique");
  assert.doesNotMatch(taken.text, /\bann\b/);
  assert.equal((await load(blind, "", "bob", 1111)).json.written, 1);
  await box.post("/v1/transactions", { ops: [patch({ pin: 2 }, { if_seq: seq }), patch({ pin: 3 })] }, blind);
});

test("tokens expire, come from the file, and stay revoked through a restore", async (t) => {
  const made = await outboxd(t, ["token", "generate", "fleet", "--allow", "prices:read", "--expires", "90d"]);
  const box = await startGuardedBox(t, { config: made.stderr });
  const statusWith = async (secret) =>
    (await box.request("GET", "/v1/records/prices", undefined, bearer(secret))).status;
  const fleet = made.stdout.trim();
  assert.equal(await statusWith(fleet), 200);
  assert.equal((await box.request("GET", "/v1/status", undefined, bearer(fleet))).status, 403);
  const brief = await token(t, box, "create", "brief", "--scope", "read", "--expires", "1s");
  await until("the token to expire", async () => (await statusWith(brief)) === 401);
  const lost = await token(t, box, "create", "lost", "--allow", "prices:read");
  const names = async () =>
    JSON.parse(await token(t, box, "list", "--json", "--config", path.join(box.folder, "outboxd.toml"))).items.map(
      ({ name }) => name,
    );
  assert.deepEqual(await names(), ["admin", "brief", "lost", "read", "write", "fleet"]);

  const backup = path.join(box.folder, "backup.db");
  assert.equal((await outboxd(t, ["backup", backup, "--data-dir", box.dataDir])).code, 0);
  for (const name of ["lost", "fleet"]) await token(t, box, "revoke", name);
  // As on a new box, whose revocations came with a backup alone.
  await box.stop();
  fs.rmSync(path.join(box.dataDir, "revoked-tokens"));
  await box.start();
  await box.stop();
  assert.equal((await outboxd(t, ["restore", backup, "--force", "--data-dir", box.dataDir])).code, 0);
  assert.deepEqual(await names(), ["admin", "brief", "read", "write"]);
  await box.start();
  assert.deepEqual(
    [await statusWith(lost), await statusWith(fleet), await statusWith(box.tokens.read)],
    [401, 401, 200],
  );
});

test("a page of a named origin may call the API, and no other", async (t) => {
  const origin = "https://till.example.com";
  const env = { OUTBOXD_CORS_ORIGINS: "https://Till.example.com:443/" };
  const [open, guarded] = await Promise.all([startBox(t, { env }), startGuardedBox(t, { env })]);
  for (const [box, status] of [
    [open, 201],
    [guarded, 401],
  ]) {
    const asking = { "access-control-request-method": "PUT", "access-control-request-headers": "authorization" };
    const preflight = await box.request("OPTIONS", "/v1/records/orders/1", undefined, { origin, ...asking });
    assert.deepEqual([preflight.status, preflight.headers["access-control-allow-origin"]], [204, origin]);
    assert.match(preflight.headers["access-control-allow-headers"], /Authorization.*Idempotency-Key/);
    const reply = await box.request("PUT", "/v1/records/orders/1", {}, { origin });
    assert.deepEqual(
      [reply.status, reply.headers["access-control-allow-origin"], reply.headers.vary],
      [status, origin, "Origin"],
    );
    for (const method of ["OPTIONS", "PUT"]) {
      const other = await box.request(method, "/v1/records/orders/2", undefined, {
        origin: `${origin}.example.org`,
        ...asking,
      });
      assert.deepEqual([other.status > 400, other.headers["access-control-allow-origin"]], [true, undefined]);
    }
  }
  const { code, stderr } = await outboxd(t, ["check"], { env: { OUTBOXD_CORS_ORIGINS: "*" } });
  assert.equal(code, 1);
  assert.match(stderr, /cors\.origins/);
});
