// Who gets in through a proxy, when the box asks for no token.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { recipe, startNginx } from "../support/nginx.js";
import { assertProblem } from "../support/problem.js";
import { scratchFolder } from "../support/process.js";
import { exchange } from "../support/sockets.js";

const bare = "location /outboxd/ { proxy_pass http://127.0.0.1:8470/; }";
const order = "/v1/records/orders/1";

/** Unlike `fetch`, it lets the caller choose Host and Origin. */
async function statusOf(method, url, headers) {
  const request = http.request(url, { method, headers, agent: false });
  const [reply] = await once(request.end(method === "PUT" ? "{}" : undefined), "response");
  await once(reply.resume(), "end");
  return reply.statusCode;
}

test("without tokens, nginx lets nobody in, bare or with the manual's recipe", async (t) => {
  const box = await startBox(t);
  for (const directives of [bare, recipe]) {
    const base = await startNginx(t, box, directives);
    const status = (method, target) => statusOf(method, base + target, { host: "localhost" });
    assert.deepEqual([await status("GET", "/v1/backup"), await status("PUT", order)], [403, 403]);
    for (const open of ["/healthz", "/readyz", "/"]) assert.equal(await status("GET", open), 200, open);
  }
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("without tokens, each sign of a proxy is refused by name", async (t) => {
  const box = await startBox(t);
  for (const name of ["Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto", "X-Real-IP", "Via"]) {
    for (const value of ["127.0.0.1", ""]) {
      const reply = await box.request("PUT", order, {}, { [name.toLowerCase()]: value });
      assertProblem(reply, 403, "foreign_host", new RegExp(`header ${name}\\b`));
      assert.match(reply.json.hint, /--auth token.*--auth proxy/);
    }
  }
  assert.match(await exchange(t, box, "GET /v1/status HTTP/1.0"), /^HTTP\/1.1 403 .*in HTTP\/1.0/s);
  assert.deepEqual(await box.list("/v1/events"), []);
});

test("with auth = proxy, whoever nginx admits gets in, but no page of another site", async (t) => {
  const box = await startBox(t, { args: ["--auth", "proxy"], env: { OUTBOXD_CORS_ORIGINS: "https://till.example" } });
  const users = path.join(scratchFolder(t), "users");
  fs.writeFileSync(users, "ann:{PLAIN}sesame\n");
  const login = { host: "shop.example", authorization: `Basic ${btoa("ann:sesame")}` };
  for (const directives of [bare, recipe]) {
    const base = await startNginx(t, box, `auth_basic shop; auth_basic_user_file ${users}; ${directives}`);
    assert.equal(await statusOf("GET", `${base}/v1/backup`, {}), 401);
    assert.equal(await statusOf("GET", `${base}/v1/backup`, login), 200);
    for (const [headers, isAdmitted] of [
      [{}, true],
      [{ origin: "https://till.example" }, true],
      [{ origin: "https://shop.example", "sec-fetch-site": "same-origin" }, true],
      // A bare nginx hides the name that the browser used.
      [{ origin: "http://shop.example" }, directives === recipe],
      [{ origin: "http://shop.example", "sec-fetch-site": "cross-site" }, false],
      [{ origin: "https://blog.shop.example", "sec-fetch-site": "same-site" }, false],
      [{ origin: "https://shop.example:8443" }, false],
      [{ origin: "https://other.example" }, false],
      [{ origin: "null" }, false],
    ]) {
      await box.request("DELETE", order);
      const status = await statusOf("PUT", base + order, { ...login, ...headers });
      assert.equal(status, isAdmitted ? 201 : 403, JSON.stringify(headers));
    }
  }
});

test("auth = proxy is for loopback only, where nobody can go round the proxy", async (t) => {
  const { code, stderr } = await outboxd(t, ["check"], { env: { OUTBOXD_AUTH: "proxy", OUTBOXD_LISTEN: "0.0.0.0:0" } });
  assert.equal(code, 1);
  assert.match(stderr, /auth can be proxy only on a loopback address/);
});
