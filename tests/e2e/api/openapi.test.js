import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { Validator } from "@seriousme/openapi-schema-validator";
import { outboxd, startBox } from "../support/box.js";
import { demandAmounts, stripeHeaders, stripeSource } from "../support/inbox.js";
import { readDescription } from "../support/openapi.js";
import { freePort, root } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica } from "../support/replica.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

/** Like `box.request`, but reads only the head of an event stream, which never ends. */
async function ask(box, method, target, body, headers) {
  if (target !== "/v1/events/stream") return box.request(method, target, body, headers);
  const [reply] = await once(http.get(box.url + target, { headers }), "response");
  reply.destroy();
  return reply.statusCode === 200
    ? { status: 200, headers: reply.headers }
    : box.request(method, target, body, headers);
}

test("the description is valid OpenAPI 3.1, of this version", async (t) => {
  const document = await (await startBox(t)).get("/openapi.json");
  const validator = new Validator();
  assert.deepEqual(await validator.validate(document), { valid: true });
  assert.equal(validator.version, "3.1");
  assert.equal(`outboxd ${document.info.version}\n`, (await outboxd(t, ["--version"])).stdout);
});

test("the description and the manual have exactly the routes' paths, methods and parameters", async (t) => {
  const box = await startBox(t);
  const { operations } = await readDescription(box);

  const manual = fs.readFileSync(path.join(root, "docs/reference.md"), "utf8");
  const rows = [...manual.matchAll(/^\| `([A-Z]+ \/\S*)` \| (\w+) \|/gm)].map((match) => `${match[1]} ${match[2]}`);
  assert.deepEqual(rows.sort(), operations.map(({ name, scope }) => `${name} ${scope}`).sort());

  for (const { name, operationId, path, method, target, parameters } of operations) {
    assert.ok(operationId, `${name} is not in paths.yaml`);
    const segments = parameters.filter((each) => each.in === "path").map((each) => `{${each.name}}`);
    assert.deepEqual(segments, path.match(/{\w+}/g) ?? [], name);

    const fitting = operations.filter((each) =>
      new RegExp(`^${each.path.replaceAll(/{\w+}/g, "[^/]+")}$`).test(target),
    );
    const methods = [...new Set(fitting.map((each) => each.method))];
    assert.deepEqual((await box.request("OPTIONS", target)).headers.allow.split(", ").sort(), methods.sort(), name);

    // An inbox ignores any query.
    if (path.startsWith("/v1/inbox/")) continue;
    const { hint } = (await box.request(method, `${target}?undescribed=1`)).json;
    const taken = hint === "It takes none." ? [] : hint.replace("It takes: ", "").split(", ");
    const described = parameters.filter((each) => each.in === "query");
    const names = described.map((each) => each.name.replace("PATH", "*"));
    assert.deepEqual(names.sort(), taken.sort(), name);
  }
});

test("every parameter takes the choices and bounds that are described, and no others", async (t) => {
  const box = await startBox(t);
  const { operations } = await readDescription(box);
  const { event_id } = await box.put("/v1/records/orders/1", {});
  const checked = new Set();
  for (const { method, target, parameters } of operations) {
    // It would never end, and the feed takes the same parameters.
    if (target === "/v1/events/stream") continue;
    const start =
      {
        "/v1/search": "/v1/search?q=tea&",
        "/v1/export/absent": "/v1/export/orders?format=csv&",
        "/v1/events/absent": `/v1/events/${event_id}?`,
      }[target] ?? `${target}?`;
    for (const { name, schema } of parameters) {
      let [taken, refused] = [schema.type === "boolean" ? [true, false] : schema.enum, ["other", ""]];
      if (schema.type === "integer") {
        taken = [schema.minimum, schema.maximum];
        refused = [schema.minimum - 1, schema.maximum + 1, "1.5"];
      }
      if (!taken) continue;
      checked.add(name);
      for (const value of [...taken, ...refused]) {
        const url = `${start.replace(`${name}=csv&`, "")}${name}=${value}`;
        const isImport = method === "POST";
        const reply = await box.request(method, url, isImport ? "id\n1\n" : undefined, { "content-type": "text/csv" });
        const isRefused = reply.status >= 400 && reply.json.detail.startsWith(`The parameter ${name} must be`);
        assert.equal(isRefused, refused.includes(value), `${method} ${url}: ${reply.text}`);
        assert.ok(reply.status < 500, `${method} ${url}: ${reply.text}`);
      }
    }
  }
  for (const name of ["limit", "erase", "separator", "header_line"]) assert.ok(checked.has(name), name);
});

test("every route takes the scopes that it should, and no others", async (t) => {
  const box = await startGuardedBox(t);
  const { operations, checkReply } = await readDescription(box, bearer(box.tokens.read));
  const scopes = ["open", "read", "write", "admin"];
  const rule = ({ method, path }) => {
    if (["/", "/assets/{file}", "/healthz", "/readyz", "/v1/inbox/{name}"].includes(path)) return "open";
    if (/\/(receive|ack|nack|extend)$/.test(path)) return "write";
    if (/^\/v1\/(destinations|sources|dead-letters|backup|damage|replica|deliveries\/discard)/.test(path))
      return "admin";
    if (path.startsWith("/v1/collections") && method !== "GET") return "admin";
    if (path.startsWith("/v1/peers")) return method === "DELETE" ? "admin" : "read";
    return method === "GET" || path.startsWith("/v1/follow/") ? "read" : "write";
  };
  const callers = [
    ["open", {}, "missing_token"],
    ["open", bearer(`obx_${"0".repeat(48)}`), "invalid_token"],
    ...scopes.slice(1).map((scope) => [scope, bearer(box.tokens[scope]), "insufficient_scope"]),
  ];
  for (const operation of operations) {
    assert.equal(operation.scope, rule(operation), operation.name);
    for (const [scope, headers, refusal] of callers) {
      const reply = await ask(box, operation.method, operation.target, undefined, headers);
      const allowed = scopes.indexOf(scope) >= scopes.indexOf(operation.scope);
      const expected = allowed ? [] : [scope === "open" ? 401 : 403, refusal];
      const refused = [401, 403].includes(reply.status) ? [reply.status, reply.json.code] : [];
      assert.deepEqual(refused, expected, `${operation.name} as ${scope}`);
      assert.notEqual(reply.status, 500, operation.name);
      checkReply(operation, reply);
    }
  }
});

test("real requests and replies fit the description, for every status that it gives", async (t) => {
  const box = await startBox(t, { config: (await folderReplica(t)).config });
  const { operations, check, checkReply } = await readDescription(box);
  const unseen = new Set(operations.flatMap((each) => Object.keys(each.responses).map((s) => `${each.name} ${s}`)));

  async function send(method, target, body, headers) {
    const fits = (each) => new RegExp(`^${each.path.replaceAll(/{\w+}/g, "[^/?]+")}(\\?|$)`).test(target);
    const operation = operations.find((each) => each.method === method && fits(each));
    if (typeof body === "object") check(operation.name, operation.requestBody.content["application/json"].schema, body);
    const reply = await ask(box, method, target, body, headers);
    checkReply(operation, reply);
    unseen.delete(`${operation.name} ${reply.status}`);
    // An empty list would fit any schema.
    if (reply.json?.items && !["/v1/history", "/v1/damage", "/v1/peers"].includes(target))
      assert.ok(reply.json.items.length > 0, target);
    return reply;
  }

  const receiver = await startReceiver(t, ({ json }) => ({ status: json.record_id === "1" ? 400 : 500, body: "no" }));
  const nowhere = `127.0.0.1:${await freePort()}`;
  const idle = { events: ["none.*"] };
  for (const [name, destination] of Object.entries({
    erp: receiver.destination({ events: ["orders.*"], headers: { "X-Key": "k" }, retry: { base: "1h" } }),
    meili: { kind: "meilisearch", url: `http://${nowhere}`, collections: ["none"], where: { paid: true } },
    pg: { kind: "postgres", url: `postgres://till@${nowhere}/shop`, password: "sesame", collections: ["none"] },
    mail: { kind: "mail", url: `smtp://${nowhere}`, from: "box@example.com", to: ["me@example.com"], ...idle },
    kafka: { kind: "kafka", brokers: nowhere, topic: "events", rate_limit: "5/s", ...idle },
    mqtt: { kind: "mqtt", url: `mqtt://${nowhere}`, topic: "shop/{{type}}", retain: true, ...idle },
    nats: { kind: "nats", url: `nats://${nowhere}`, subject: "outboxd.{{type}}", token: "sesame", ...idle },
    jobs: { kind: "pull", events: ["till.*"] },
    rest: {
      kind: "rest",
      url: `http://${nowhere}/{{record_id}}`,
      collections: ["none"],
      on_delete: { method: "POST" },
    },
    api: receiver.destination({
      oauth2: { token_url: `http://${nowhere}`, client_id: "box", client_secret: "sesame" },
      success: { statuses: [200, 409], where: { ok: true } },
      when: "starts_matching",
      delay: "2d",
      include: ["previous"],
      ...idle,
    }),
  })) {
    const target = `/v1/destinations/${name}`;
    await send("PUT", target, destination);
    assert.equal((await send("PUT", target, (await send("GET", target)).json)).status, 200);
  }

  const dead = (await send("PUT", "/v1/records/orders/1?wait=30s", { item: "teapot" })).json.event_id;
  await send("PUT", "/v1/records/orders/1", { item: "teapot" });
  await send("PATCH", "/v1/records/orders/1", { paid: true });
  await send("POST", "/v1/records/orders", {});
  await send("POST", "/v1/events", { type: "till.opened", data: 1 });
  const ops = [
    { op: "put", collection: "notes", id: "1", data: {}, if_seq: 0 },
    { op: "increment", collection: "notes", id: "1", field: "n", by: 1, max: 1 },
    { op: "emit", type: "till.closed", subject: "till", data: {} },
    { op: "emit", type: "till.opens", data: {}, deliver_at: "2999-01-01T00:00:00Z", key: "opening" },
    { op: "cancel", key: "closing" },
  ];
  const { key } = (await send("POST", "/v1/events", { type: "till.closes", data: {}, delay: "8h" })).json;
  await send("DELETE", `/v1/scheduled/${key}`);
  await send("POST", "/v1/scheduled/preview", {
    type: "till.closes",
    repeat: "@daily",
    report: { collection: "notes" },
  });
  await send("POST", "/v1/transactions?wait=30s", { ops });
  await send("DELETE", "/v1/records/notes/1");
  const settings = await send("PUT", "/v1/collections/notes", { indexes: [["n"]], ids: "sequence", schema: {} });
  await send("PUT", "/v1/collections/notes", settings.json);
  await send("POST", "/v1/collections/notes/sequence", { next: 5 });
  await send("DELETE", "/v1/collections/notes");
  await send("POST", "/v1/import/notes", [{ id: "2" }], { "content-type": "application/json" });
  for (const query of ["", "?on_error=skip", "?on_error=skip&progress=true"]) {
    await send("POST", `/v1/import/notes${query}`, '{"id":"3"}\n{}\n', { "content-type": "application/x-ndjson" });
  }
  await send("POST", "/v1/import/notes?if_seq=true", "id,@seq,n\n2,,5\n", { "content-type": "text/csv" });
  await send("PATCH", "/v1/records/notes?where.id=2", { seen: true });
  await send("DELETE", "/v1/records/notes?all=true&at_most=0");
  await send("DELETE", "/v1/records/notes?all=true&dry_run=true");
  await box.untilLane("erp", (lane) => lane.dead === 2 && lane.next_try_at !== null);

  await send("PUT", "/v1/sources/pay", stripeSource);
  await send("PUT", "/v1/sources/pay", (await send("GET", "/v1/sources/pay")).json);
  await demandAmounts(box);
  for (const event of [{ id: "1", amount: 1 }, { id: "2" }]) {
    await send("POST", "/v1/inbox/pay", event, stripeHeaders(JSON.stringify(event)));
  }
  await send("GET", "/v1/sources/pay/failed");
  await send("PUT", "/v1/sources/hq", { kind: "outboxd", url: `http://${nowhere}`, collections: ["prices"] });
  await send("PUT", "/v1/sources/plant", { kind: "mqtt", url: `mqtt://${nowhere}`, topic: "#", collection: "heat" });
  await send("POST", "/v1/follow/compare?collection=orders", { spans: [{ count: 0, digest: "0".repeat(16) }] });
  await send("POST", "/v1/follow/erased?collection=orders", { ids: ["1"], after: 0 });

  const particular = {
    "/v1/records/{collection}/{id}": "/v1/records/orders/1",
    "/v1/records/{collection}": "/v1/records/orders?limit=1",
    "/v1/export/{collection}": "/v1/export/orders",
    "/v1/aggregate/{collection}": "/v1/aggregate/orders?group_by=paid&sum=n&min=item&max=n",
    "/v1/collections/{name}": "/v1/collections/orders",
    "/v1/search": "/v1/search?q=teapot",
    "/v1/follow/changes": "/v1/follow/changes?collections=orders",
    "/v1/follow/differences": "/v1/follow/differences?collection=orders",
    "/v1/events/{id}": `/v1/events/${dead}`,
    "/v1/events": "/v1/events?include=previous",
    "/v1/scheduled/{key}": "/v1/scheduled/opening",
    "/assets/{file}": "/assets/main.js",
  };
  for (const { method, path, target, responses } of operations) {
    if (method !== "GET") continue;
    const { headers } = await send("GET", particular[path] ?? target);
    if (responses[304]) await send("GET", particular[path] ?? target, undefined, { "if-none-match": headers.etag });
  }

  for (const action of ["test", "pause", "retry", "backfill"]) await send("POST", `/v1/destinations/erp/${action}`);
  await send("POST", "/v1/destinations/erp/replay", { after: 0, since: "2020-01-01T00:00:00Z", dry_run: true });
  await send("POST", "/v1/destinations/erp/preview", { event_id: dead });
  await send("POST", "/v1/destinations/erp/rotate-secret", { overlap: "1h" });
  await send("POST", "/v1/destinations/search/reconcile", { repair: true });
  await send("POST", "/v1/dead-letters/redrive", { destination: "erp", last_error: "other", dry_run: true });
  for (const action of ["pause", "resume", "retry"]) await send("POST", `/v1/sources/pay/${action}`);
  await send("POST", "/v1/sources/pay/discard", { ids: [1], through: "now" });
  await send("DELETE", "/v1/sources/pay");
  const leased = await send("POST", "/v1/destinations/jobs/receive", { max: 2, wait: "1s", lease: "1h", ack: ["x"] });
  const receipts = leased.json.items.map(({ receipt }) => receipt);
  await send("POST", "/v1/destinations/jobs/extend", { receipts, lease: "1h" });
  await send("POST", "/v1/destinations/jobs/nack", { receipts, error: "no paper", reject: false });
  await send("POST", "/v1/destinations/jobs/ack", { receipts });
  await send("POST", "/v1/damage/clear");
  await send("POST", "/v1/replica/drill");
  await send("POST", "/v1/dead-letters/discard", { ids: ["dl_1"] });
  await send("POST", "/v1/deliveries/discard", { destination: "erp", event_ids: [dead], before: 100 });
  await send("POST", "/v1/destinations/erp/resume");
  await send("DELETE", "/v1/destinations/erp");
  // A peer needs a token, so peers.test.js does the same for its routes.
  assert.deepEqual(
    [...unseen].filter((each) => !/default$|^(POST|DELETE) \/v1\/(peers|mirror)|^GET \/v1\/peers\//.test(each)),
    [],
  );
});
