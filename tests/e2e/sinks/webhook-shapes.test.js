// Requests in the shape that a receiver wants, and replies judged as it means them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { binary } from "../support/box.js";
import { deliveryOf, putOrders, quickly, startHook } from "../support/hook.js";
import { freePort, launch, range, until } from "../support/process.js";
import { secret, verify } from "../support/receiver.js";

/** Gives `send(fields, data)`, which sets the destination up, writes a record and gives its delivery and request. */
async function startBench(t) {
  const { box, receiver } = await startHook(t);
  let count = 0;
  const send = async (fields, data = {}) => {
    await box.put("/v1/destinations/hook", receiver.destination({ retry: quickly(1), ...fields }));
    receiver.requests.length = 0;
    const receipt = await box.put(`/v1/records/orders/${++count}`, data);
    await box.drained("hook");
    return { ...(await deliveryOf(box, receipt)).attempts[0], request: receiver.requests[0] };
  };
  return { box, receiver, send };
}

describe("a webhook's shape", { concurrency: 4 }, () => {
  test("values in the URL are encoded, and one that would name another resource is rejected", async (t) => {
    const { receiver, send } = await startBench(t);
    const url = `${receiver.url}/{{data.id}}/{x}/{{'{{'}}total}}?q={{data.id}}&none={{data.none}}`;
    for (const id of ["a b", "../../admin", "%2e%2e", "?a=b&c#d", "@other.test\\", "é\r\n", "..."]) {
      const encoded = encodeURIComponent(id);
      assert.equal((await send({ url }, { id })).request.url, `/hook/${encoded}/{x}/{{total}}?q=${encoded}&none=`);
    }
    for (const id of ["", ".", "..", null, undefined, "x".repeat(70_000)]) {
      const { verdict, error, request } = await send({ url }, { id });
      assert.deepEqual([verdict, request], ["rejected", undefined]);
      assert.match(error, /^Nothing was sent/);
    }
  });

  test("values in a header start no other", async (t) => {
    const { send } = await startBench(t);
    const headers = { "x-note": "{{type}}: {{data.note}}", "x-none": "{{data.none}}", "x-text": "{{'{{'}}x}} {a}" };
    const { request } = await send({ headers }, { note: "a\r\nx-extra: b" });
    assert.deepEqual(
      ["x-note", "x-none", "x-text", "x-extra"].map((name) => request.headers[name]),
      ["orders.created: a  x-extra: b", "", "{{x}} {a}", undefined],
    );
    assert.match((await send({ headers }, { note: "x".repeat(9000) })).error, /Nothing was sent: headers.x-note/);
  });

  test("a request keeps nothing of the one before", async (t) => {
    const { receiver, send } = await startBench(t);
    const withLogin = receiver.url.replace("//", "//ann:pass@");
    const login = `Basic ${btoa("ann:pass")}`;
    const text = { body_format: "text", body: "{{data.note}}" };
    for (const [fields, note, expected] of [
      [{ method: "PUT", headers: { "x-key": "one" } }, "a long note", ["PUT", "a long note", "one", undefined]],
      [{}, "short", ["POST", "short", undefined, undefined]],
      [{ method: "PATCH" }, "", ["PATCH", "", undefined, undefined]],
      [{ url: withLogin }, "a", ["POST", "a", undefined, login]],
      [{ url: withLogin }, "b", ["POST", "b", undefined, login]],
      [{}, "c", ["POST", "c", undefined, undefined]],
    ]) {
      const { method, body, headers } = (await send({ ...text, headers: {}, method: "POST", ...fields }, { note }))
        .request;
      assert.deepEqual([method, body, headers["x-key"], headers.authorization], expected);
    }
  });

  test("a secret with escaped braces is masked as it is sent", async (t) => {
    const { receiver, send } = await startBench(t);
    receiver.answer = ({ headers }) => ({ status: 400, body: `No ${headers["x-key"].slice(4)}` });
    assert.equal((await send({ headers: { "x-key": "Key ab{{'{{'}}cd" } }, {})).excerpt, "No ********");
  });

  test("a secret beside a tag is masked, and the tag is not", async (t) => {
    const { receiver, send } = await startBench(t);
    const headers = { "x-key": "Key a-secret-key:{{type}}", "x-id": "{{data.id}}" };
    receiver.answer = (request) => ({ status: 400, body: request.headers["x-key"] });
    assert.equal((await send({ headers })).excerpt, "Key ********orders.created");
    assert.match((await send({ headers, url: `${receiver.url}/{{data.id}}` })).error, /{{data.id}} is empty/);
  });

  test("a 415 for gzip is no event's fault", async (t) => {
    const { receiver, send } = await startBench(t);
    receiver.answer = () => (receiver.requests.length === 1 ? 415 : 204);
    assert.equal((await send({})).verdict, "rejected");
    assert.equal((await send({ compression: "gzip", retry: quickly(2) })).verdict, "unavailable");
  });

  test("a body goes as a form or as text, escaped for its place, and signed", async (t) => {
    const { send } = await startBench(t);
    const data = '{"note":"a&b=c <é>+","total":12.50,"tags":[1],"none":null}';
    const [note, form] = ["a%26b%3Dc%20%3C%C3%A9%3E%2B", "application/x-www-form-urlencoded"];
    const xml = { "Content-Type": "application/soap+xml; charset=utf-8" };
    for (const [fields, type, body] of [
      [{ body_format: "form", body: { "a b": "{{data.note}}", n: 1 } }, form, `a%20b=${note}&n=1`],
      [{ body_format: "form", body: "{{data}}" }, form, `note=${note}&total=12.50&tags=%5B1%5D&none=`],
      [{ body_format: "form", body: "a={{data.note}}&b=1" }, form, `a=${note}&b=1`],
      [{ body_format: "text", body: "{{data.note}}" }, "text/plain; charset=utf-8", "a&b=c <é>+"],
      [
        { body_format: "text", body: "<a>{{data.note}}</a>", headers: xml },
        xml["Content-Type"],
        "<a>a&amp;b=c &lt;é&gt;+</a>",
      ],
    ]) {
      const { request } = await send(fields, data);
      assert.deepEqual([request.headers["content-type"], request.body], [type, body]);
      verify(request);
    }
    const { request } = await send({ body_format: "form" }, data);
    assert.equal(new URLSearchParams(request.body).get("data"), data);
    assert.match((await send({ body_format: "form", body: "{{data.note}}" }, data)).error, /makes no form/);
  });

  test("success says which replies count", async (t) => {
    const { receiver, send } = await startBench(t);
    const both = { statuses: [200, 409], where: { ok: true } };
    const long = (size) => JSON.stringify({ text: "x".repeat(size), ok: true });
    for (const [success, status, body, verdict] of [
      [undefined, 200, '{"ok":false}', "delivered"],
      [both, 200, '{"ok":true}', "delivered"],
      [both, 409, "seen before", "delivered"],
      [both, 200, long(1_000_000), "delivered"],
      [both, 200, long(3_000_000), "failed"],
      [both, 200, '{"ok":false}', "failed"],
      [both, 201, '{"ok":true}', "failed"],
      [both, 400, '{"ok":true}', "rejected"],
      [{ statuses: [410] }, 410, "", "delivered"],
      [{ where: { error: { exists: false } } }, 202, "{}", "delivered"],
      [{ where: { error: { exists: false } } }, 200, "<html>Sign in to this network</html>", "failed"],
    ]) {
      receiver.answer = () => ({ status, body });
      assert.equal((await send({ success })).verdict, verdict, `${status} ${body.slice(0, 40)}`);
    }
  });

  test("gzip packs the body, and the signature is over what was packed", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { compression: "gzip", batch_size: 100 });
    await putOrders(box, range(100));
    await box.drained("hook");
    const [request] = receiver.requests;
    assert.equal(request.headers["content-encoding"], "gzip");
    assert.ok(request.headers["content-length"] < request.body.length / 4);
    verify(request);
    assert.equal(receiver.events().length, 100);
  });

  test("outboxd listen unpacks gzip before it checks the signature", async (t) => {
    const port = await freePort();
    const listener = launch(t, binary, ["listen", "--port", `${port}`, "--secret", secret]);
    await until("the listener", () => listener.stdout.includes("Waiting"));
    const { box } = await startHook(t, undefined, { url: `http://127.0.0.1:${port}/`, compression: "gzip" });
    await putOrders(box, [1]);
    assert.equal((await box.drained("hook")).delivered, 1);
    await until("the event", () => listener.stdout.includes("orders.created"));
    assert.match(listener.stdout, /signature valid/);
  });

  test("settings that cannot work are refused", async (t) => {
    const { box, receiver } = await startHook(t);
    for (const [fields, complaint] of [
      [{ url: "http://{{data.host}}/" }, /^url/],
      [{ url: "http://127.0.0.1:{{data.port}}/" }, /^url/],
      [{ body_format: "xml" }, /^body_format/],
      [{ body_format: "text" }, /^body must be a string/],
      [{ body_format: "text", body: "{{total}}" }, /^body/],
      [{ body_format: "form", body: [1] }, /^body must be an object/],
      [{ body_format: "form", batch_size: 2 }, /^batch_size must be 1/],
      [{ batch_wait: "5s" }, /^batch_wait needs/],
      [{ batch_wait: "2h", batch_size: 2 }, /^batch_wait/],
      [{ compression: "gzip", headers: { "Content-Encoding": "br" } }, /^headers must not set/],
      [{ success: { statuses: [] } }, /^success.statuses/],
      [{ success: { statuses: ["200"] } }, /^success.statuses/],
      [{ success: { where: { n: { gt: [] } } } }, /^success.where/],
    ]) {
      const { status, json } = await box.request("PUT", "/v1/destinations/hook", receiver.destination(fields));
      assert.equal(status, 422, JSON.stringify(fields));
      assert.match(json.detail, complaint);
    }
  });
});
