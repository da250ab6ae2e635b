// The replica on a real S3 server, with a relay in front of it where faults are wanted.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { outboxd, startBox } from "../support/box.js";
import { makeKey } from "../support/keys.js";
import { assertNothingLost, Load } from "../support/load.js";
import { plainRights, s3Error, s3Replica, secretKey, startMinio, startRelay } from "../support/minio.js";
import { range, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { replicated, untilAlert } from "../support/replica.js";

const untilError = (box, pattern) =>
  until(`an error like ${pattern}`, async () => pattern.test((await box.get("/v1/status")).replica.last_error));

test("a replica on S3", async (t) => {
  // Not the region that a box assumes, so each has to learn it.
  const minio = await startMinio(t, "eu-north-1");
  const key = await makeKey(t);
  const configFor = (server, prefix, fields) =>
    key.config + s3Replica(server.endpoint, prefix, { every: "50ms", ...fields });

  async function restore(t, config, { dataDir = path.join(scratchFolder(t), "data"), env } = {}) {
    const file = path.join(scratchFolder(t), "outboxd.toml");
    fs.writeFileSync(file, config);
    const url = config.match(/^url = "(.*)"/m)[1];
    return outboxd(t, ["restore", url, "--data-dir", dataDir, "--config", file], { env: { ...process.env, ...env } });
  }

  async function assertRestores(t, config, count, options) {
    const { stdout, stderr } = await restore(t, config, options);
    assert.match(stdout, new RegExp(`^Restored ${count} record`), stderr);
  }

  await t.test("alone brings back a box that was killed under load, with what it owed", async (t) => {
    const receiver = await startReceiver(t, () => 503);
    const config = configFor(minio, "tills/till-3", { every: "200ms" });
    const box = await startBox(t, { config });
    await box.put("/v1/destinations/hook", receiver.destination({ events: ["orders.*"], batch_size: 100 }));
    const load = new Load(box);
    load.start();
    await load.untilMore(200);
    const [older, time] = [[...load.acknowledged.values()], Date.now()];
    await until("a later moment", async () => Date.parse((await box.get("/v1/status")).replica.last_at) > time + 10);
    await box.stop("SIGKILL");
    await load.stop();
    fs.rmSync(box.dataDir, { recursive: true });

    for (const name of await minio.keys("tills/till-3/")) {
      assert.ok(!/orders|whsec/.test((await minio.call("GET", `/${name}`)).text));
    }
    const stranger = await restore(t, config.replace(key.config, (await makeKey(t)).config), box);
    assert.match(stranger.stderr, /is encrypted with key [0-9a-f]{16}, which is not in the key file/);
    assert.ok(!fs.existsSync(path.join(box.dataDir, "outboxd.db")));

    const restored = await restore(t, config, box);
    assert.equal(restored.code, 0, restored.stderr);
    receiver.answer = () => 204;
    await box.start();
    await box.post("/v1/destinations/hook/retry");
    await box.drained("hook");
    await assertNothingLost(box, older, receiver.events());

    await box.put("/v1/records/orders/after", {});
    await replicated(box);
    await assertRestores(t, config, (await box.list("/v1/records/orders")).length);
    assert.deepEqual((await box.get("/v1/status")).alerts, []);
  });

  await t.test("takes both styles of address and any prefix, and pages past others' objects", async (t) => {
    const relay = await startRelay(t, minio);
    const prefix = "café & bar/a+b=c%20~(1)";
    const virtual = configFor({ endpoint: `http://localhost:${relay.port}` }, prefix, { addressing: "virtual" });
    const encoded = "caf%C3%A9%20%26%20bar/a%2Bb%3Dc%2520~%281%29";
    const others = ["a", "outboxd-%01%3C%26%20%2B", "z"].map((name) => `/${encoded}/${name}`);
    for (const name of others) assert.equal((await minio.call("PUT", name, "theirs")).status, 200);
    const box = await startBox(t, { config: virtual });
    for (const id of range(12)) {
      await box.put(`/v1/records/orders/${id}`, {});
      await replicated(box);
    }
    await box.stop();
    await assertRestores(t, virtual, 12);
    assert.ok(relay.requests.every(({ headers }) => headers.host === `shops.localhost:${relay.port}`));
    assert.ok(relay.requests.some(({ query }) => query.has("continuation-token")));
    assert.ok(relay.requests.some(({ method, headers }) => method === "PUT" && headers["content-md5"]));
    await assertRestores(t, configFor(minio, prefix), 12);
    for (const name of others) assert.equal((await minio.call("GET", name)).text, "theirs");
  });

  await t.test("is written, pruned and restored by a box whose clock is years off", async (t) => {
    const relay = await startRelay(t, minio);
    const env = {
      LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
      FAKETIME: "-900d",
      FAKETIME_DONT_FAKE_MONOTONIC: "1",
      FAKETIME_FORCE_MONOTONIC_FIX: "0",
    };
    const config = configFor(relay, "skewed", { keep: "1s" });
    const box = await startBox(t, { config, env });
    await until("an object to be pruned", async () => {
      await box.put("/v1/records/orders/1", { at: Date.now() });
      await replicated(box);
      return relay.requests.some(({ method, status }) => method === "DELETE" && status === 204);
    });
    await box.stop();
    await assertRestores(t, config, 1, { env });
  });

  await t.test("gets through a link that breaks, and a download goes on where it was cut", async (t) => {
    const faults = [s3Error(503, "SlowDown"), "lose", null, "drop", null, s3Error(400, "RequestTimeout"), null];
    const relay = await startRelay(t, minio, ({ method }) => (method === "PUT" ? faults.shift() : null));
    const config = configFor(relay, "breaking");
    const box = await startBox(t, { config });
    await box.delete("/v1/destinations/search");
    for (const id of range(3)) {
      await box.put(`/v1/records/orders/${id}`, { noise: randomBytes(60_000).toString("base64") });
      await replicated(box);
    }
    assert.deepEqual([faults.filter(Boolean), (await box.get("/v1/status")).alerts], [[], []]);
    await box.stop();

    relay.fault = ({ url }) => (url.includes("?") ? null : { cutAfter: 20_000 });
    await assertRestores(t, config, 3);
    assert.ok(relay.requests.some(({ headers, status }) => headers.range === "bytes=20000-" && status === 206));
  });

  await t.test("that refuses, is full or hangs holds up no write and no stop, and is caught up with", async (t) => {
    const relay = await startRelay(t, minio);
    const config = configFor(relay, "refusing");
    const box = await startBox(t, { config });
    await replicated(box);
    let count = 0;
    for (const [fault, error] of [
      [s3Error(403, "AccessDenied"), /HTTP 403 AccessDenied/],
      [{ status: 200, body: "<html>Please log in</html>" }, /the reply is not an S3 server's/],
      [s3Error(403, "QuotaExceeded"), /QuotaExceeded/],
    ]) {
      relay.fault = () => fault;
      await box.put(`/v1/records/orders/${count++}`, {});
      await untilError(box, error);
    }
    await untilAlert(box, "replica_behind");
    await new Promise((hangs) => {
      relay.fault = () => {
        hangs();
        return "hang";
      };
    });
    await box.put(`/v1/records/orders/${count++}`, {});
    await box.stop();
    relay.fault = () => null;
    await box.start();
    await replicated(box);
    await untilAlert(box, "replica_behind", false);
    await assertRestores(t, config, count);
  });

  await t.test("is fetched several objects at a time, by a restore and by a drill", async (t) => {
    const relay = await startRelay(t, minio);
    const config = configFor(relay, "parallel");
    const box = await startBox(t, { config });
    for (const id of range(18)) {
      await box.put(`/v1/records/orders/${id}`, {});
      await replicated(box);
    }
    // No download is answered until so many wait, and then the last comes first.
    const gather = (count) => {
      const waiting = [];
      relay.fault = ({ method, url }) =>
        new Promise((pass) => {
          if (method !== "GET" || url.includes("?") || waiting.length === count) return pass(null);
          if (waiting.unshift(pass) === count) for (const each of waiting) each(null);
        });
    };
    gather(16);
    await assertRestores(t, config, 18);
    gather(4);
    assert.match((await outboxd(t, ["replica", "drill", "--url", box.url])).stdout, /restores 18 records/);
  });

  await t.test("takes a session token, and never shows it", async (t) => {
    const relay = await startRelay(t, minio);
    const session = await minio.session(plainRights);
    const box = await startBox(t, { config: configFor(relay, "session", session) });
    await box.put("/v1/records/orders/1", {});
    await replicated(box);
    await box.stop();
    await assertRestores(t, configFor(relay, "session", session), 1);
    for (const session_token of [null, (await minio.session(plainRights)).session_token]) {
      const { stderr } = await restore(t, configFor(relay, "session", { ...session, session_token }));
      assert.match(stderr, /session_token/);
      assert.ok(!stderr.includes(session_token));
    }
    assert.ok(!(box.program.stdout + box.program.stderr).includes(session.session_token));
  });

  await t.test("takes renewed credentials from a file, with no restart", async (t) => {
    const relay = await startRelay(t, minio);
    const file = path.join(scratchFolder(t), "credentials.json");
    const renew = async () => {
      const { access_key, secret_key, session_token } = await minio.session(plainRights);
      const content = { Version: 1, AccessKeyId: access_key, SecretAccessKey: secret_key, SessionToken: session_token };
      fs.writeFileSync(file, JSON.stringify(content));
      return session_token;
    };
    const config = configFor(relay, "renewed", { access_key: null, secret_key: null, credentials_file: file });
    const box = await startBox(t, { config });
    await untilError(box, /credentials_file .*No such file/);
    fs.writeFileSync(file, '{"SecretAccessKey": "hush');
    await untilError(box, /credentials_file \S+ it must be a JSON object of at most [^"]*$/);
    const first = await renew();
    await replicated(box);

    // MinIO gives no token that ends within 15 minutes.
    relay.fault = ({ headers }) => (headers["x-amz-security-token"] === first ? s3Error(400, "ExpiredToken") : null);
    await box.put("/v1/records/orders/1", {});
    await untilError(box, /ExpiredToken/);
    assert.match((await restore(t, config)).stderr, /Renew the credentials/);
    await renew();
    await replicated(box);
    await assertRestores(t, config, 1);
  });

  await t.test("names the setting that is wrong, and never the secret", async (t) => {
    const { caFile, issue } = await makeAuthority(t);
    const secure = await startRelay(t, minio, undefined, await issue("IP:127.0.0.1"));
    const sound = configFor(secure, "sound", { ca_file: caFile });
    const box = await startBox(t, { config: sound });
    await replicated(box);
    await box.stop();
    await assertRestores(t, sound, 0);
    for (const [config, message] of [
      [configFor(minio, "a", { secret_key: `${secretKey}x` }), /SignatureDoesNotMatch.*Check secret_key/s],
      [configFor(minio, "a", { access_key: "nobody" }), /InvalidAccessKeyId.*Check access_key/s],
      [configFor(minio, "a", { url: "s3://other/a" }), /NoSuchBucket.*Make the bucket/s],
      [configFor(minio, "soun"), /There is no replica there/],
      [configFor(secure, "sound"), /certificate.*ca_file/s],
      [`${sound}[egress]\ndeny = ["127.0.0.1"]`, /egress\.deny/],
      [sound.replace(key.config, ""), /no key is set/],
    ]) {
      const { code, stderr } = await restore(t, config);
      assert.equal(code, 1);
      assert.match(stderr, message);
      assert.ok(!stderr.includes(secretKey));
    }
  });
});
