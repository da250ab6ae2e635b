import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { pipeline } from "node:stream";
import { describe, test } from "node:test";
import tls from "node:tls";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { boxSendingTo as anyBoxSendingTo, fileWith, linkTo } from "../support/brokers.js";
import { quotaBefore, startMosquitto } from "../support/mosquitto.js";
import { natsServers, startNats } from "../support/nats.js";
import { freePort, range, root, until } from "../support/process.js";
import { listenOnLoopback, startWire } from "../support/wire.js";

const login = ["till", "an,mqtt@password"];
const idsIn = async (broker) => (await broker.read()).flatMap(({ event }) => event.record_id ?? []);
const large = { filler: "x".repeat(3000) };

const newer = path.join(root, ".deps/libmosquitto1-trixie/usr/lib");
/** The box's environment for each libmosquitto. Their versions report faults in different ways. */
const libraries = {
  "its own library": {},
  "Debian 13's library": { LD_LIBRARY_PATH: path.join(newer, fs.readdirSync(newer)[0]) },
};

for (const [library, env] of Object.entries(libraries)) {
  describe(`mqtt, with ${library}`, { concurrency: 3 }, () => testWith(env));
}

function testWith(env) {
  const boxSendingTo = (t, destination, options) => anyBoxSendingTo(t, destination, { env, ...options });

  test("a message is the event, in order for each subject, and no value adds a level or a wildcard", async (t) => {
    const broker = await startMosquitto(t);
    const box = await boxSendingTo(t, broker.destination({ topic: "{{data.site}}/{{collection}}/{{record_id}}" }));
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    await box.put(
      `/v1/records/orders/${encodeURIComponent("a/+#% é")}`,
      { site: "$SYS/\u0000\uffff" },
      { traceparent },
    );
    const ids = range(100);
    for (const version of range(5)) await box.write(Object.fromEntries(ids.map((id) => [id, { site: "s", version }])));
    assert.equal((await box.drained("out")).dead, 0);

    const [odd, ...messages] = await broker.read();
    assert.equal(odd.topic, "%24SYS%2F%00%EF%BF%BF/orders/a%2F%2B%23%25 é");
    assert.equal(odd.properties, `traceparent:${traceparent}`);
    assert.ok((await box.request("GET", "/v1/events?limit=1")).text.includes(odd.payload));
    for (const id of ids) {
      const versions = messages
        .filter(({ topic }) => topic === `s/orders/${id}`)
        .map(({ event }) => event.data.version);
      assert.deepEqual(versions, range(5));
    }
  });

  test("retain keeps each topic's last event, but never a test's", async (t) => {
    const broker = await startMosquitto(t);
    const box = await boxSendingTo(t, broker.destination());
    await box.write({ passing: {} });
    await box.drained("out");
    assert.equal((await box.tryOut(broker.destination({ retain: true }))).verdict, "delivered");
    for (const version of [1, 2]) await box.write({ kept: { version } });
    await box.drained("out");
    const kept = (await broker.retained()).map(({ topic, event }) => [topic, event.data]);
    assert.deepEqual(kept, [["shop/orders/kept", { version: 2 }]]);
  });

  test("settings that cannot work are refused by name", async (t) => {
    const box = await startBox(t);
    for (const [fields, complaint] of [
      [{ topic: "shop/#" }, /^topic holds \+ or #/],
      [{ topic: "shop/{{#data.a}}+{{/data.a}}" }, /^topic holds/],
      [{ topic: "" }, /^topic is empty/],
      [{ topic: "shop/{{total}}" }, /^topic names "total"/],
      [{ topic: undefined }, /^topic is required/],
      [{ url: "http://127.0.0.1" }, /^url must be a URL such as mqtt:/],
      [{ url: "mqtt://127.0.0.1/shop" }, /^url .* no path/],
      [{ url: "mqtt://127.0.0.1:0" }, /^url must be/],
      [{ url: "mqtt://127.0.0.1:1,127.0.0.1:2" }, /^url must be/],
      [{ url: "mqtts://127.0.0.1:1,mqtt://127.0.0.1:2" }, /^url must use one scheme/],
      [{ url: "mqtt://127.0.0.1:1,mqtt://a:b@127.0.0.1:2" }, /^url may hold a login only in its first/],
      [{ url: "mqtt://a:b@127.0.0.1:1", username: "c" }, /^username is in the url/],
      [{ password: "alone" }, /^username is required/],
      [{ ca_file: "ca.pem" }, /^ca_file needs a url that starts with mqtts/],
      [{ alpn: "mqtt" }, /^alpn needs a url that starts with mqtts/],
      [{ alpn: "x".repeat(256) }, /^alpn must be 1 to 255 bytes/],
      [{ protocol: "4" }, /^protocol must be one of/],
    ]) {
      const destination = { kind: "mqtt", url: "mqtt://127.0.0.1:1", topic: "shop", ...fields };
      const { status, json } = await box.request("PUT", "/v1/destinations/out", destination);
      assert.equal(status, 422, JSON.stringify(fields));
      assert.match(json.detail, complaint);
    }
  });

  for (const limit of ["max_packet_size", "message_size_limit"]) {
    test(`an event over ${limit}, or with no topic, dies alone`, async (t) => {
      const broker = await startMosquitto(t, { config: `${limit} 2000` });
      const box = await boxSendingTo(t, broker.destination({ topic: "{{data.to}}" }));
      await box.write({ a: { to: "t" }, big: { to: "t", ...large }, nowhere: {}, b: { to: "t" } });
      await box.drained("out");
      // Mosquitto's answer to the second is one that MQTT does not allow, at which later libraries hang up.
      const ids = await idsIn(broker);
      assert.deepEqual(limit === "max_packet_size" ? ids : [...new Set(ids)], ["a", "b"]);
      const [big, nowhere] = (await box.deadLetters()).sort();
      assert.match(big, /^big: .*(limit of 2000 bytes|Packet too large|message_size_limit)/);
      assert.equal(nowhere, "nowhere: This event's topic is empty");
    });
  }

  test("an event for which the broker hangs up is found, and keeps no other back", async (t) => {
    const broker = await startMosquitto(t, { config: "max_packet_size 2000" });
    const box = await boxSendingTo(t, broker.destination({ protocol: "3.1.1" }));
    await box.write({ a: {}, big: large, b: {}, c: {} });
    await box.drained("out");
    assert.deepEqual([...new Set(await idsIn(broker))].sort(), ["a", "b", "c"]);
    assert.match((await box.deadLetters()).join(), /^big: Lost the connection[^,]*$/);
  });

  test("what the broker forbids or cannot do is never counted as delivered", async (t) => {
    const broker = await startMosquitto(t, {
      login,
      acl: "topic write shop/orders/#",
      config: "retain_available false",
    });
    const box = await boxSendingTo(t, broker.destination({ retry: { base: "1h" } }));
    await box.write({ forbidden: {} }, "notes");
    await box.write({ allowed: {} });
    const lane = await box.untilLane("out", ({ delivered, in_flight }) => delivered === 1 && in_flight === 0);
    assert.deepEqual([lane.pending, lane.dead, await idsIn(broker)], [1, 0, ["allowed"]]);
    const refused = await box.post("/v1/destinations/out/test");
    assert.deepEqual([refused.verdict, refused.error], ["unavailable", "The broker said: Not authorized"]);
    assert.match((await box.tryOut(broker.destination({ retain: true }))).error, /does not offer retain/);
  });

  test("a wrong login is the destination's trouble, and one in the URL works and is masked", async (t) => {
    const broker = await startMosquitto(t, { login });
    const box = await boxSendingTo(t, broker.destination({ password: "wrong" }));
    await box.write({ a: {} });
    await box.failsWith(/refused the login: Not authorized/);
    const url = `mqtt://till:an,mqtt%40password@127.0.0.1:${broker.port},mqtt://127.0.0.1:${await freePort()}`;
    const shown = await box.point(broker.destination({ url, username: null, password: null, client_id: "till-3" }));
    assert.match(shown.url, /^mqtt:\/\/\*{8}@127/);
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await idsIn(broker), ["a"]);
    assert.match(broker.program.stderr, / as till-3 /);
  });

  for (const server of natsServers) {
    test(`${server}, which knows only MQTT 3.1.1, is spoken to in that`, async (t) => {
      const port = await freePort();
      const nats = await startNats(t, { server, config: `mqtt { listen: "127.0.0.1:${port}" }` });
      const destination = { kind: "mqtt", url: `mqtt://127.0.0.1:${port}`, topic: "outboxd/{{record_id}}" };
      const box = await boxSendingTo(t, destination);
      await box.write({ a: {} });
      assert.equal((await box.untilLane("out", (lane) => lane.pending === 0 || lane.last_error)).delivered, 1);
      assert.deepEqual(
        (await nats.read()).map(({ subject }) => subject),
        ["outboxd.a"],
      );
      assert.match((await box.tryOut({ ...destination, protocol: "5" })).error, /refuses this version/);
    });
  }

  for (const [refusal, hangsUp] of Object.entries({ "quota exceeded": false, "message rate too high": true })) {
    test(`"${refusal}" stops the batch and the one behind it, and a backlog drains with little sent in vain`, async (t) => {
      const broker = await startMosquitto(t, { config: "max_inflight_messages 1000" });
      const quota = await quotaBefore(t, broker.port, { allowed: 100, hangsUp });
      const url = `mqtt://127.0.0.1:${quota.port}`;
      const box = await boxSendingTo(t, broker.destination({ url, retry: { base: "1h", max_attempts: 1 } }));
      await box.post("/v1/destinations/out/pause");
      const ids = range(350).map(String);
      await box.write(Object.fromEntries(ids.map((id) => [id, large])));
      await box.post("/v1/destinations/out/resume");
      assert.equal((await box.drained("out")).dead, 0);
      const arrived = await idsIn(broker);
      assert.deepEqual([...new Set(arrived)].sort(), ids.sort());
      assert.ok(arrived.length <= ids.length + (hangsUp ? 30 : 0), `${arrived.length} arrived`);
      assert.ok(quota.refused >= 3 && quota.refused <= 30, `${quota.refused} were refused`);
    });
  }

  test("without an acknowledgement nothing is delivered, and the event goes again", async (t) => {
    const broker = await startMosquitto(t);
    const link = await linkTo(t, broker.port);
    const box = await boxSendingTo(t, broker.destination({ url: `mqtt://127.0.0.1:${link.port}`, timeout: "1s" }));
    await box.write({ a: {} });
    await box.drained("out");
    link.isDeaf = true;
    await box.write({ b: {} });
    assert.equal((await box.failsWith(/acknowledged nothing for 1s|no answer within 1s/)).delivered, 1);
    link.isDeaf = false;
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await idsIn(broker), ["a", "b", "b"]);
  });

  test("a broker that is killed with a message in flight costs no attempt", async (t) => {
    const broker = await startMosquitto(t, { reads: false });
    const box = await boxSendingTo(t, broker.destination({ timeout: "10m" }));
    await box.write({ a: {} });
    await box.drained("out");
    broker.program.child.kill("SIGSTOP");
    await box.write({ b: {} });
    await box.untilLane("out", ({ in_flight }) => in_flight === 1);
    await broker.program.stop("SIGKILL");
    await box.failsWith(/Cannot connect to 127.0.0.1:\d+: Connection refused/);
    await broker.start();
    assert.equal((await box.drained("out")).dead, 0);
  });

  test("TLS checks the authority and the name, and shows a client certificate as it is renewed", async (t) => {
    const [authority, stranger] = [await makeAuthority(t), await makeAuthority(t)];
    const server = await authority.issue("DNS:localhost");
    const broker = await startMosquitto(t, { tls: { ...server, clientCaFile: authority.caFile } });
    const pem = ({ cert, key }) => Buffer.concat([cert, key]);
    const file = fileWith(t, pem(await stranger.issue("DNS:till")));
    const good = broker.destination({ ca_file: authority.caFile, client_certificate: file, client_key: file });
    const box = await boxSendingTo(t, good);
    for (const [change, complaint] of [
      [{ ca_file: stranger.caFile }, /certificate is not trusted/],
      [{ ca_file: null }, /certificate is not trusted/],
      [{ ca_file: `${file}.absent` }, /Cannot use ca_file .*No such file/],
      [{ url: `mqtts://127.0.0.1:${broker.port}` }, /not trusted for 127.0.0.1: IP address mismatch/],
      [{ url: `mqtts://127.0.0.1:${await freePort()}` }, /Connection refused/],
      [{ client_certificate: null, client_key: null }, /certificate required|hung up|reset|Broken pipe/],
      [{ client_key: fileWith(t, server.key) }, /Cannot use client_key .*mismatch/],
    ]) {
      const { verdict, error } = await box.tryOut({ ...good, ...change });
      assert.equal(verdict, "unreachable", error);
      assert.match(error, complaint);
    }

    await box.point(good);
    await box.write({ a: {} });
    await box.failsWith(/unknown CA|hung up|reset|Broken pipe/);
    const logins = () => broker.program.stderr.match(/ as outboxd/g)?.length;
    for (const count of [1, 2]) {
      fs.writeFileSync(file, pem(await authority.issue("DNS:till")));
      await box.write({ b: { count, filler: "x".repeat(500_000) } });
      assert.equal((await box.drained("out")).dead, 0);
      await until(`login ${count}`, () => logins() === count);
    }
    assert.deepEqual((await idsIn(broker)).sort(), ["a", "b", "b"]);
  });

  test("under TLS a damaged record costs no attempt, and a hang-up still finds its event", async (t) => {
    const authority = await makeAuthority(t);
    const broker = await startMosquitto(t, {
      tls: await authority.issue("DNS:localhost"),
      config: "max_packet_size 2000",
    });
    const wire = await startWire(t, broker.port);
    const url = `mqtts://localhost:${wire.port}`;
    const box = await boxSendingTo(t, broker.destination({ url, ca_file: authority.caFile, protocol: "3.1.1" }));
    await box.write({ a: {} });
    await box.drained("out");
    wire.damages = true;
    const { verdict, error } = await box.post("/v1/destinations/out/test");
    assert.equal(verdict, "unreachable");
    assert.match(error, /^TLS failed: .*bad record mac/);
    wire.damages = false;
    await box.write({ big: large, b: {} });
    await box.drained("out");
    assert.match((await box.deadLetters()).join(), /^big: Lost the connection[^,]*$/);
  });

  test("TLS names the host to the server", async (t) => {
    const authority = await makeAuthority(t);
    const names = [];
    const server = tls.createServer(await authority.issue("DNS:localhost"), (socket) => {
      names.push(socket.servername);
      socket.destroy();
    });
    const url = `mqtts://localhost:${await listenOnLoopback(t, (socket) => server.emit("connection", socket))}`;
    const box = await boxSendingTo(t, { kind: "mqtt", url, topic: "t", ca_file: authority.caFile });
    assert.equal((await box.post("/v1/destinations/out/test")).verdict, "unreachable");
    assert.deepEqual(names, ["localhost"]);
  });

  test("alpn gets through a port that is shared by protocol", async (t) => {
    const [authority, broker] = [await makeAuthority(t), await startMosquitto(t)];
    const ALPNProtocols = ["http/1.1", "x-amzn-mqtt-ca"];
    const server = tls.createServer({ ...(await authority.issue("DNS:localhost")), ALPNProtocols }, (socket) => {
      if (socket.alpnProtocol !== "x-amzn-mqtt-ca") return socket.destroy();
      pipeline(socket, net.connect(broker.port, "127.0.0.1"), socket, () => {});
    });
    const url = `mqtts://localhost:${await listenOnLoopback(t, (socket) => server.emit("connection", socket))}`;
    const destination = broker.destination({ url, ca_file: authority.caFile });
    const box = await boxSendingTo(t, destination);
    assert.equal((await box.get("/v1/destinations/out")).alpn, null);
    await box.write({ a: {} });
    await box.failsWith(/^Cannot connect/);
    await box.point({ ...destination, alpn: "x-amzn-mqtt-ca" });
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await idsIn(broker), ["a"]);
  });

  test("the egress policy applies to what a name resolves to", async (t) => {
    const link = await linkTo(t, (await startMosquitto(t, { reads: false })).port);
    const destination = { kind: "mqtt", url: `mqtt://localhost:${link.port}`, topic: "t" };
    const box = await boxSendingTo(t, destination, { config: '[egress]\ndeny = ["127.0.0.0/8", "::1"]' });
    await box.write({ a: {} });
    await box.failsWith(/egress.deny/);
    assert.equal(link.connections, 0);
  });

  test("a broker that never answers holds up neither a delete nor the box's end", async (t) => {
    let closed = 0;
    const port = await listenOnLoopback(t, (socket) => socket.on("close", () => closed++).resume());
    const box = await boxSendingTo(t, { kind: "mqtt", url: `mqtt://127.0.0.1:${port}`, topic: "t", timeout: "10m" });
    await box.write({ a: {} });
    await box.untilLane("out", ({ in_flight }) => in_flight === 1);
    await box.delete("/v1/destinations/out");
    await until("the connection to close", () => closed === 1);
    await box.stop();
  });
}
