import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";

/** The least that each kind needs. No event ever goes to them. */
const least = {
  webhook: { url: "http://127.0.0.1:1/" },
  index: {},
  meilisearch: { url: "http://127.0.0.1:1", backfill: false },
  mail: { url: "smtp://127.0.0.1:1", from: "box@example.test", to: "ann@example.test", events: ["none"] },
  kafka: { brokers: "127.0.0.1:1", topic: "events" },
  mqtt: { url: "mqtt://127.0.0.1:1", topic: "events" },
  nats: { url: "nats://127.0.0.1:1", subject: "events" },
  pull: {},
  rest: { url: "http://127.0.0.1:1/{{record_id}}", collections: ["orders"] },
  postgres: { url: "postgres://till@127.0.0.1:1/shop", backfill: false },
  outboxd: { url: "http://127.0.0.1:1", token: "sesame" },
};

test("what /v1/kinds says of each field is what a PUT does with it", async (t) => {
  const box = await startBox(t);
  await box.delete("/v1/destinations/search");
  const kinds = (await box.get("/v1/kinds")).items;
  assert.deepEqual(
    kinds.map(({ name }) => name),
    Object.keys(least),
  );

  for (const { name: kind, fields } of kinds) {
    const put = (more) => box.request("PUT", `/v1/destinations/${kind}`, { kind, ...least[kind], ...more });
    const stored = (await put({})).json;
    for (const field of fields) {
      const what = `${kind}.${field.name}`;
      assert.ok(field.label && field.help, what);
      const without = await put({ [field.name]: undefined });
      // A secret that is left out stays as it is stored.
      assert.equal(without.status, field.required && !field.secret ? 422 : 200, what);
      if (field.default !== null && field.name in stored) assert.deepEqual(stored[field.name], field.default, what);
      const wrong = await put({ [field.name]: field.type === "boolean" ? "yes" : true });
      assert.deepEqual([wrong.status, wrong.json.field], [422, field.name], what);
    }
  }

  const secrets = kinds.map(({ fields }) =>
    fields
      .filter(({ secret }) => secret)
      .map(({ name }) => name)
      .join(),
  );
  assert.deepEqual(secrets, [
    "secret,headers",
    "",
    "api_key",
    "password",
    "properties",
    "password",
    "password,token",
    "",
    "headers",
    "password",
    "token",
  ]);
});

test("the common fields are all that a destination has beside its kind's own, with their true defaults", async (t) => {
  const box = await startBox(t);
  const { schemas } = (await box.get("/openapi.json")).components;
  const flat = (fields, above = "") =>
    fields.flatMap((field) =>
      field.fields ? flat(field.fields, `${field.name}.`) : { ...field, path: above + field.name },
    );

  for (const { name: kind, fields, common_fields, is_mirror } of (await box.get("/v1/kinds")).items) {
    const put = (more) => box.request("PUT", `/v1/destinations/${kind}`, { kind, ...least[kind], ...more });
    const stored = (await put({})).json;
    for (const { path, label, help, default: usual } of flat(common_fields)) {
      assert.ok(label && help, path);
      const [outer, inner] = path.split(".");
      const value = inner ? stored[outer][inner] : stored[outer];
      if (value !== undefined && !(outer in least[kind])) assert.deepEqual(value, usual, `${kind}.${path}`);
      const wrong = await put({ [outer]: inner ? { [inner]: 1.5 } : 1.5 });
      assert.deepEqual([wrong.status, wrong.json.field], [422, path], kind);
    }
    if (is_mirror) continue;
    const { properties } = schemas[`${kind[0].toUpperCase()}${kind.slice(1)}Destination`];
    const settable = Object.keys(properties).filter((name) => name !== "kind" && !properties[name].readOnly);
    assert.deepEqual([...fields, ...common_fields].map(({ name }) => name).sort(), settable.sort(), kind);
  }
});

test("a preview fills each kind's templates from a retained event, and sends and saves nothing", async (t) => {
  const box = await startBox(t);
  const order = await box.put("/v1/records/orders/a%2Fb", '{"email":"ann@example.test","total":12.50}');
  const stock = await box.put("/v1/records/stock/tea", { left: 3 });
  const preview = (kind, fields, more) =>
    box.post("/v1/destinations/new/preview", {
      destination: { kind, ...least[kind], events: ["orders.*"], ...fields },
      ...more,
    });
  const parts = async (kind, fields) =>
    (await preview(kind, fields)).parts.map(({ field, text }) => `${field} ${text}`);

  const hook = { url: "http://ann:sesame@127.0.0.1:1/{{record_id}}", body: { sum: "{{data.total}}" } };
  assert.deepEqual(await parts("webhook", hook), ["url http://********@127.0.0.1:1/a%2Fb", 'body {"sum":12.50}']);
  const letter = { to: "{{data.email}}", subject: "Order {{record_id}}", text: "Pay {{data.total}}" };
  assert.deepEqual(await parts("mail", letter), ["to ann@example.test", "subject Order a/b", "text Pay 12.50"]);
  assert.deepEqual(await parts("mqtt", { topic: "shop/{{record_id}}" }), ["topic shop/a%2Fb"]);
  assert.deepEqual(await parts("nats", { subject: "shop.{{type}}" }), ["subject shop.orders.created"]);

  assert.deepEqual(await parts("rest", { events: undefined, collections: ["orders"] }), [
    "method PUT",
    "url http://127.0.0.1:1/a%2Fb",
    'body {"email":"ann@example.test","total":12.50}',
  ]);

  const other = await preview("mail", letter, { event_id: stock.event_id });
  assert.deepEqual([other.taken, other.error], [false, "No valid address: to is empty for this event"]);
  assert.equal((await preview("webhook", { events: ["none"] })).event, null);
  assert.equal((await box.request("GET", "/v1/destinations/new")).status, 404);

  await box.put("/v1/destinations/erp", { kind: "webhook", events: ["orders.*"], ...hook });
  const { stdout } = await outboxd(t, ["destinations", "preview", "erp", "--url", box.url]);
  assert.match(stdout, new RegExp(`^For orders.created ${order.event_id}:\\nurl: .*\\nbody: {"sum":12.50}\\n$`));
});

test("the command lists the kinds, and the fields of one", async (t) => {
  const box = await startBox(t);
  const kinds = (...words) => outboxd(t, ["kinds", ...words, "--url", box.url]);
  assert.match((await kinds()).stdout, /^mqtt +Messages at QoS 1$/m);
  const { stdout } = await kinds("webhook");
  assert.match(stdout, /^url +string +required +Where each request goes/m);
  assert.match(stdout, /^oauth2.client_secret +string, secret /m);
  assert.equal(JSON.parse((await kinds("nats", "--json")).stdout).name, "nats");
  const unknown = await kinds("pigeon");
  assert.deepEqual([unknown.code, unknown.stdout], [1, ""]);
  assert.match(unknown.stderr, /no kind called "pigeon"/);
});
