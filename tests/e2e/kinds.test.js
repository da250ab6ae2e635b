import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "./support/box.js";

/** The least that each kind needs. No event ever goes to them. */
const least = {
  webhook: { url: "http://127.0.0.1:1/" },
  index: {},
  meilisearch: { url: "http://127.0.0.1:1", backfill: false },
  mail: { url: "smtp://127.0.0.1:1", from: "box@example.test", to: "ann@example.test", events: ["none"] },
  kafka: { brokers: "127.0.0.1:1", topic: "events" },
  mqtt: { url: "mqtt://127.0.0.1:1", topic: "events" },
  nats: { url: "nats://127.0.0.1:1", subject: "events" },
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
      assert.equal(without.status, field.required ? 422 : 200, what);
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
  assert.deepEqual(secrets, ["secret,headers", "", "api_key", "password", "properties", "password", "password,token"]);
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
