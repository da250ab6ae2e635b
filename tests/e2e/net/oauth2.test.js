import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { deliveryOf, putOrders, quickly, startHook } from "../support/hook.js";
import { startScriptedSmtp } from "../support/mail.js";
import { clientSecret, startTokenServer } from "../support/oauth2.js";
import { range, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

/** One failed attempt would make a dead letter. */
const retry = quickly(1);
const failsWith = (box, pattern, name = "hook") => box.untilLane(name, (lane) => pattern.test(lane.last_error));

async function startGuardedHook(t, client, fields) {
  const tokens = await startTokenServer(t);
  return { tokens, ...(await startHook(t, tokens.guard, { oauth2: tokens.client(client), retry, ...fields })) };
}

describe("oauth2", { concurrency: 4 }, () => {
  for (const refusal of [
    { status: 302, headers: { location: "/login" } },
    { status: 400, body: '{"error":"invalid_token"}' },
  ]) {
    test(`a token that is refused with ${refusal.status} is replaced`, async (t) => {
      const { box, receiver, tokens } = await startGuardedHook(t);
      receiver.answer = ({ headers }) => (headers.authorization === `Bearer ${tokens.issued[0]}` ? refusal : 204);
      await putOrders(box, [1]);
      assert.deepEqual([(await box.drained("hook")).delivered, tokens.asked], [1, 2]);
    });
  }

  test("one token serves all requests, and one more follows when it is revoked", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t);
    await putOrders(box, range(40));
    await box.drained("hook");
    assert.deepEqual([tokens.asked, receiver.requests.length], [1, 40]);
    assert.equal((await tokens.find(tokens.issued[0])).scope, "items.read items.write");

    tokens.revokeAll();
    const [receipt] = await putOrders(box, range(40), () => ({ again: true }));
    assert.equal((await box.drained("hook")).delivered, 80);
    assert.equal(tokens.asked, 2);
    assert.equal((await deliveryOf(box, receipt)).attempts.length, 1);
    verify(receiver.requests.at(-1));
  });

  test("a token is renewed before it ends, and serves on if that fails", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t);
    tokens.seconds = 6;
    const sendUntil = (what, check) =>
      until(what, async () => {
        await box.post("/v1/records/orders", {});
        await box.untilLane("hook", (lane) => lane.pending === 0 || lane.state !== "ok");
        return check();
      });
    await sendUntil("a second token", () => tokens.issued.length === 2);
    tokens.fault = { status: 503 };
    await sendUntil("a third request for one", () => tokens.asked >= 3);
    assert.equal((await box.lane("hook")).pending, 0);
    assert.deepEqual([...new Set(receiver.requests.map(({ status }) => status))], [204]);
  });

  test("a 401 to a new token too is the receiver's answer, and no token or secret is shown", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t, {}, { retry: { base: "1h" } });
    receiver.answer = ({ headers }) => ({ status: 401, body: `no ${headers.authorization.slice(0, -5)}, sorry` });
    const [receipt] = await putOrders(box, [1]);
    await failsWith(box, /401/);
    const { attempts } = await deliveryOf(box, receipt);
    assert.deepEqual([attempts[0].verdict, attempts[0].excerpt], ["unavailable", "no Bearer ********, sorry"]);
    assert.deepEqual([tokens.asked, receiver.requests.length], [2, 2]);

    const shown = await box.get("/v1/destinations/hook");
    assert.deepEqual(shown.oauth2, tokens.client({ client_secret: "********", params: null }));
    for (const secret of [clientSecret, ...tokens.issued]) assert.ok(!box.log.includes(secret));
    receiver.answer = tokens.guard;
    for (const client_secret of ["********", undefined]) {
      await box.put("/v1/destinations/hook", receiver.destination({ oauth2: tokens.client({ client_secret }) }));
      assert.equal((await box.post("/v1/destinations/hook/test")).verdict, "delivered");
    }
  });

  test("params go to the token server, and the secrets among them are kept and never shown", async (t) => {
    const params = { resource: "https://api.example.com/?a=1&b=2", client_assertion_key: "sesame & more" };
    const { box, receiver, tokens } = await startGuardedHook(t, { params });
    await putOrders(box, [1]);
    assert.equal((await box.drained("hook")).delivered, 1);
    assert.equal((await tokens.find(tokens.issued[0])).aud, params.resource);

    const { oauth2 } = await box.get("/v1/destinations/hook");
    assert.deepEqual(oauth2.params, { ...params, client_assertion_key: "********" });
    const echo = await startReceiver(t, ({ body }) => ({ status: 500, body: JSON.stringify({ error: body }) }));
    await box.put("/v1/destinations/hook", receiver.destination({ oauth2: { ...oauth2, token_url: echo.url } }));
    assert.match((await box.post("/v1/destinations/hook/test")).error, /&client_assertion_key=\*+$/);
    assert.equal(new URLSearchParams(echo.requests[0].body).get("client_assertion_key"), params.client_assertion_key);
  });

  test("a token with no time left serves only the request that waited for it", async (t) => {
    const lives = [0, "0", -1, 0.4, 3600];
    const issuer = await startReceiver(t, () => {
      const number = issuer.requests.length;
      return { status: 200, body: JSON.stringify({ access_token: `t${number}`, expires_in: lives[number - 1] }) };
    });
    const oauth2 = { token_url: issuer.url, client_id: "till-3", client_secret: clientSecret };
    const { box, receiver } = await startHook(t, undefined, { oauth2, retry, concurrency: 1 });
    await putOrders(box, range(6));
    await box.drained("hook");
    assert.deepEqual(
      receiver.requests.map(({ headers }) => headers.authorization.slice(7)),
      ["t1", "t2", "t3", "t4", "t5", "t5"],
    );
  });

  test("a token that has ended is replaced where the receiver says so by 403, each time and at no cost", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t);
    receiver.answer = async (request) => ((await tokens.guard(request)) === 204 ? 204 : 403);
    for (const round of [1, 2, 3]) {
      await putOrders(box, range(20), () => ({ round }));
      assert.deepEqual([(await box.drained("hook")).delivered, tokens.asked], [20 * round, round]);
      tokens.revokeAll();
    }
  });

  for (const status of [401, 403]) {
    test(`no token is used for ever that the receiver keeps answering with ${status}`, async (t) => {
      const { box, receiver, tokens } = await startGuardedHook(t, {}, { retry: { base: "50ms", cap: "100ms" } });
      receiver.answer = ({ headers }) => (tokens.issued.indexOf(headers.authorization.slice(7)) < 2 ? status : 204);
      await putOrders(box, [1]);
      assert.deepEqual([(await box.drained("hook")).delivered, tokens.asked], [1, 3]);
    });
  }

  test("events that are forbidden whatever the token do not cost a token each", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t, {}, { concurrency: 1, retry: { base: "1h" } });
    receiver.answer = ({ json }) => (json.data.forbidden ? 403 : 204);
    await putOrders(box, range(40), (id) => ({ forbidden: id % 2 === 0 }));
    await box.untilLane("hook", ({ delivered }) => delivered === 20);
    assert.ok(tokens.asked >= 2 && tokens.asked < 10, `${tokens.asked} tokens`);
  });

  test("a token server's trouble is named, sends nothing and costs no attempt", async (t) => {
    const { box, receiver, tokens } = await startGuardedHook(t, { client_secret: "wrong" });
    const put = (client) =>
      box.put("/v1/destinations/hook", receiver.destination({ oauth2: tokens.client(client), retry }));
    await putOrders(box, range(3));
    await failsWith(box, /oauth2.token_url: HTTP 401: invalid_client/);
    await put({ scope: "admin" });
    await failsWith(box, /HTTP 400: invalid_scope/);
    for (const [fault, error] of [
      [{ status: 500 }, /HTTP 500/],
      [{ status: 302, headers: { location: "/portal" } }, /redirects are not followed/],
      [{ status: 200, body: "<html>" }, /no usable access_token/],
      [{ status: 410 }, /HTTP 410/],
      [{ status: 200, body: '{"access_token":"a\\r\\nx: y"}' }, /no usable access_token/],
      [{ status: 400, body: JSON.stringify({ error: encodeURIComponent(clientSecret) }) }, /HTTP 400: \*+$/],
    ]) {
      tokens.fault = fault;
      await put();
      assert.equal((await failsWith(box, error)).state, "failing");
    }
    assert.equal(receiver.requests.length, 0);
    tokens.fault = null;
    assert.equal((await box.drained("hook")).delivered, 3);
  });

  test("the egress policy holds for the token server", async (t) => {
    const tokens = await startTokenServer(t);
    const config = '[egress]\ndeny = ["127.0.0.0/8"]';
    const { box } = await startHook(t, undefined, { oauth2: tokens.client() }, { config });
    await putOrders(box, [1]);
    await failsWith(box, /oauth2.token_url: .*egress.deny/);
    assert.equal(tokens.asked, 0);
  });

  test("a server that wants the secret in the form gets it there from then on", async (t) => {
    const issuer = await startReceiver(t, ({ body }) => {
      if (new URLSearchParams(body).get("client_secret") !== clientSecret) return 401;
      return { status: 200, body: JSON.stringify({ access_token: `t${issuer.requests.length}`, expires_in: "3599" }) };
    });
    const oauth2 = { token_url: issuer.url, client_id: "till-3", client_secret: clientSecret };
    const answer = ({ headers }) => (headers.authorization === "Bearer t3" ? 204 : 401);
    const { box } = await startHook(t, answer, { oauth2, retry });
    await putOrders(box, [1]);
    assert.equal((await box.drained("hook")).delivered, 1);
    assert.deepEqual(
      issuer.requests.map(({ status }) => status),
      [401, 200, 200],
    );
  });

  test("mail logs in by XOAUTH2, and renews a token that is refused in either way", async (t) => {
    const tokens = await startTokenServer(t);
    let refusal;
    const smtp = await startScriptedSmtp(t, async (line) => {
      if (line.startsWith("EHLO")) return "250-hello\r\n250 AUTH LOGIN PLAIN CRAM-MD5 XOAUTH2 OAUTHBEARER";
      if (line.startsWith("AUTH")) return line === "AUTH XOAUTH2" ? "334 " : "504 no passwords";
      if (line === "HELLO" || smtp.commands.at(-2) !== "AUTH XOAUTH2") return undefined;
      const [user, bearer] = atob(line).split("\x01");
      return user === "user=shop@example.test" && (await tokens.find(bearer.slice(12))) ? "235 in" : refusal(line);
    });
    const box = await startBox(t);
    const put = (fields) =>
      box.put("/v1/destinations/mail", smtp.destination({ username: "shop@example.test", retry, ...fields }));
    await put({ password: "an-old-password" });
    assert.equal((await put({ oauth2: tokens.client() })).password, null);

    for (const [round, each] of [null, () => "535 5.7.3 no", () => `334 ${btoa('{"status":"401"}')}`].entries()) {
      refusal = each;
      tokens.revokeAll();
      await putOrders(box, [1, 2], () => ({ round }));
      assert.equal((await box.drained("mail")).delivered, 2 * (round + 1));
      assert.equal(tokens.asked, round + 1);
    }
    refusal = (line) => `535 not ${line}`;
    await put({ username: "stranger@example.test", oauth2: tokens.client() });
    assert.equal((await box.post("/v1/destinations/mail/test")).error, "SMTP 535 not ********");
  });

  test("settings that cannot work are refused", async (t) => {
    const [box, receiver, smtp] = await Promise.all([startBox(t), startReceiver(t), startScriptedSmtp(t)]);
    const oauth2 = { token_url: receiver.url, client_id: "a", client_secret: "b" };
    for (const [destination, complaint] of [
      [receiver.destination({ oauth2: { ...oauth2, client_secret: null } }), /^oauth2.client_secret is required/],
      [receiver.destination({ oauth2: { ...oauth2, token_url: "token" } }), /^oauth2.token_url/],
      [receiver.destination({ oauth2: { ...oauth2, scopes: "a" } }), /oauth2.scopes/],
      ...[
        [{ scope: "a" }, /^oauth2.params.scope belongs in oauth2.scope/],
        [{ grant_type: "password" }, /^oauth2.params.grant_type is always client_credentials/],
        [{ audience: ["a"] }, /^oauth2.params.audience must be a string/],
        [{ "": "a" }, /^oauth2.params must have no empty name/],
      ].map(([params, complaint]) => [receiver.destination({ oauth2: { ...oauth2, params } }), complaint]),
      [receiver.destination({ oauth2, headers: { Authorization: "Bearer x" } }), /^oauth2 sets the authorization/],
      [smtp.destination({ oauth2 }), /^username is required/],
    ]) {
      const { status, json } = await box.request("PUT", "/v1/destinations/out", destination);
      assert.equal(status, 422);
      assert.match(json.detail, complaint);
    }
  });
});
