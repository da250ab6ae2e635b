// Each `verify`, against its provider's own library or published example.
import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { test } from "node:test";
import { sign as signAsGitHub } from "@octokit/webhooks-methods";
import "@shopify/shopify-api/adapters/web-api";
import { ApiVersion, LogSeverity, shopifyApi } from "@shopify/shopify-api";
import { Webhook } from "standardwebhooks";
import { startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { inboxSecret, postSigned, resultOf, sourceStatus, startInbox, stripeHeaders } from "../support/inbox.js";
import { assertProblem } from "../support/problem.js";
import { until } from "../support/process.js";
import { secret as standardSecret } from "../support/receiver.js";

/** Its spaces and its escape would not survive being parsed and written again. */
const body = '{ "id": "evt_1",\n  "note": "caf\\u00e9 ☕" }';
const post = (box, headers, text = body) => box.request("POST", "/v1/inbox/pay", text, headers);
const hmac = (encoding) => createHmac("sha256", inboxSecret).update(body).digest(encoding);
const nowSeconds = () => Math.floor(Date.now() / 1000);

const standardHeaders = (prefix, at = new Date()) => ({
  [`${prefix}-id`]: "msg_1",
  [`${prefix}-timestamp`]: Math.floor(at / 1000),
  [`${prefix}-signature`]: `v1a,AAAA v1,AAAA ${new Webhook(standardSecret).sign("msg_1", at, body)}`,
});

/** Shopify's library only checks, so it must accept what the box is sent. */
async function shopifyHeaders() {
  const headers = {
    "x-shopify-hmac-sha256": hmac("base64"),
    "x-shopify-webhook-id": "b54557e4",
    "x-shopify-topic": "orders/create",
    "x-shopify-api-version": ApiVersion.July25,
    "x-shopify-shop-domain": "tea.myshopify.com",
  };
  const { webhooks } = shopifyApi({
    apiKey: "key",
    apiSecretKey: inboxSecret,
    hostName: "localhost",
    apiVersion: ApiVersion.July25,
    isEmbeddedApp: false,
    logger: { level: LogSeverity.Error },
  });
  const rawRequest = new Request("http://localhost/", { method: "POST", headers });
  const { valid, webhookId } = await webhooks.validate({ rawBody: body, rawRequest });
  assert.deepEqual([valid, webhookId], [true, "b54557e4"]);
  return headers;
}

const standard = { verify: "standard", secret: standardSecret };
const ownHmac = { verify: "hmac", header: "X-Signature" };
const providers = {
  standard: [standard, () => standardHeaders("webhook"), /^msg_1$/],
  "standard under Svix's names": [standard, () => standardHeaders("svix"), /^msg_1$/],
  stripe: [{}, () => stripeHeaders(body), /^evt_1$/],
  github: [
    { verify: "github" },
    async () => ({ "x-hub-signature-256": await signAsGitHub(inboxSecret, body), "x-github-delivery": "72d3162e" }),
    /^72d3162e$/,
  ],
  shopify: [{ verify: "shopify" }, shopifyHeaders, /^b54557e4$/],
  "hmac in hex": [
    { ...ownHmac, encoding: "hex", prefix: "v0=", id_header: "X-Id" },
    () => ({ "x-signature": `v0=${hmac("hex").toUpperCase()}`, "x-id": "7" }),
    /^7$/,
  ],
  "hmac in base64": [{ ...ownHmac, encoding: "base64" }, () => ({ "x-signature": hmac("base64") }), /^[0-9a-f]{32}$/],
};

for (const [name, [fields, makeHeaders, id]] of Object.entries(providers)) {
  test(`${name}: only the signed bytes are stored, once, under the provider's id`, async (t) => {
    const box = await startInbox(t, fields);
    const headers = await makeHeaders();
    assertProblem(await post(box, {}), 401, "invalid_signature", /needs a well-formed/);
    assertProblem(await post(box, headers, JSON.stringify(JSON.parse(body))), 401, "invalid_signature", /not fit/);
    assert.deepEqual(await box.list("/v1/events"), []);

    const reply = await post(box, headers);
    assert.deepEqual([reply.status, reply.json.result], [200, "stored"]);
    assert.match(reply.json.id, id);
    assert.deepEqual(await box.get(`/v1/records/payments/${reply.json.id}`), JSON.parse(body));
    assert.deepEqual((await post(box, headers)).json, { ...reply.json, result: "repeat" });

    const { stored, repeats, refused, failed, state } = await sourceStatus(box);
    assert.deepEqual([stored, repeats, refused, failed, state], [1, 1, 2, 0, "ok"]);
    await box.put("/v1/sources/pay", { ...(await box.get("/v1/sources/pay")), secret: "whsec_b3RoZXI=" });
    assertProblem(await post(box, headers), 401, "invalid_signature");
  });
}

test("GitHub's published example holds, and a form's payload is the record", async (t) => {
  const secret = "It's a Secret to Everybody";
  const box = await startInbox(t, { verify: "github", secret, headers: ["X-GitHub-Event"] });
  const published = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
  const example = await post(box, { "x-hub-signature-256": published }, "Hello, World!");
  assert.deepEqual([example.status, example.json.code], [202, "invalid_json"]);

  const form = String(new URLSearchParams({ payload: '{"zen":"1 + 1","_headers":"its own"}' }));
  const headers = { "x-hub-signature-256": await signAsGitHub(secret, form), "x-github-event": "ping" };
  await post(box, { ...headers, "x-github-delivery": "1" }, form);
  assert.deepEqual(await box.get("/v1/records/payments/1"), { zen: "1 + 1", _headers: { "x-github-event": "ping" } });
});

test("a signature's time must be within the tolerance, on either side", async (t) => {
  const box = await startInbox(t, { tolerance: "1h" });
  for (const offset of [-4000, 4000]) {
    const reply = await postSigned(box, { id: "a" }, { timestamp: nowSeconds() + offset });
    assertProblem(reply, 401, "invalid_signature", /more than 1h from/);
  }
  assert.match((await sourceStatus(box)).last_refusal, /more than 1h/);
  assert.equal(await resultOf(box, { id: "a" }, { timestamp: nowSeconds() - 3000 }), "stored");

  await box.put("/v1/sources/pay", { kind: "webhook", collection: "payments", ...standard });
  assertProblem(await post(box, standardHeaders("webhook", new Date(Date.now() - 400_000))), 401, "invalid_signature");
});

test("a box that doubts its clock asks for another try, where it cannot judge the time", async (t) => {
  const clock = settableClock(t);
  clock.setDays(30);
  const box = await startInbox(t, {}, { env: clock.patientEnv });
  clock.setDays(-400);
  await until("the doubt", async () => !(await box.get("/v1/status")).clock.believed);
  assertProblem(await postSigned(box, { id: "a" }), 503, "overloaded", /time cannot be judged/);
  clock.setDays(0);
  assert.equal(await resultOf(box, { id: "a" }), "stored");
});

test("two secrets overlap until the previous one is ended", async (t) => {
  const box = await startInbox(t, { secret: "whsec_new", previous_secret: inboxSecret });
  assert.equal(await resultOf(box, { id: "a" }), "stored");
  assert.equal(await resultOf(box, { id: "b" }, { secret: "whsec_new" }), "stored");
  await box.put("/v1/sources/pay", { ...(await box.get("/v1/sources/pay")), previous_secret: null });
  assertProblem(await postSigned(box, { id: "c" }), 401, "invalid_signature");
  assert.equal(await resultOf(box, { id: "c" }, { secret: "whsec_new" }), "stored");
});

test("one box's webhook is another's standard inbox", async (t) => {
  const [sender, box] = [await startBox(t), await startInbox(t, { ...standard, id: "{{record_id}}" })];
  await sender.put("/v1/destinations/on", { kind: "webhook", url: `${box.url}/v1/inbox/pay`, secret: standardSecret });
  for (const total of [1, 2]) await sender.put("/v1/records/orders/7", { total });
  await sender.drained("on");
  assert.deepEqual((await box.get("/v1/records/payments/7")).data, { total: 2 });
});
