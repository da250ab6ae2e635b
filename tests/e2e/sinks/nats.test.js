import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import tls from "node:tls";
import { makeAuthority } from "../support/authority.js";
import { outboxd, startBox } from "../support/box.js";
import { boxSendingTo, fileWith, linkTo } from "../support/brokers.js";
import { natsServers, startNats } from "../support/nats.js";
import { makeOperator } from "../support/nats-operator.js";
import { freePort, range, scratchFolder, until } from "../support/process.js";
import { listenOnLoopback } from "../support/wire.js";

const idsIn = async (nats) => (await nats.read()).flatMap(({ event }) => event.record_id ?? []);
const filled = (bytes) => ({ filler: "x".repeat(bytes) });
const orders = (count) => Object.fromEntries(range(count).map((id) => [id, {}]));
const idsSent = (link) => Array.from(link.sent.matchAll(/Nats-Msg-Id: (\S+)\r/g), ([, id]) => id);
const wantsTls = 'INFO {"max_payload":1000,"tls_required":true}\r\n';

for (const server of natsServers) describe(server, { concurrency: 3 }, () => testAgainst(server));

function testAgainst(server) {
  test("a message is the event with its id, in order for each subject, and no value adds a token", async (t) => {
    const nats = await startNats(t, { server });
    const box = await boxSendingTo(t, nats.destination({ subject: "outboxd.{{type}}.{{record_id}}.{{data.site}}" }));
    const traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";
    await box.put(`/v1/records/orders/${encodeURIComponent("a.*> é")}`, { site: "$JS\r\n" }, { traceparent });
    const ids = range(100);
    for (const version of range(5)) await box.write(Object.fromEntries(ids.map((id) => [id, { version }])));
    assert.equal((await box.drained("out")).dead, 0);

    const [odd, ...messages] = await nats.read();
    assert.equal(odd.subject, "outboxd.orders.created.a%2E%2A%3E%20é.%24JS%0D%0A");
    assert.deepEqual(odd.headers.trim().split("\r\n").slice(1).sort(), [
      `Nats-Msg-Id: ${odd.event.id}.${createHash("sha256").update(odd.subject).digest("hex").slice(0, 16)}.0`,
      `traceparent: ${traceparent}`,
    ]);
    assert.ok((await box.request("GET", "/v1/events?limit=1")).text.includes(odd.payload));
    for (const id of ids) {
      const versions = messages
        .filter(({ subject }) => subject.endsWith(`.${id}._`))
        .map(({ event }) => event.data.version);
      assert.deepEqual(versions, range(5));
    }
  });

  test("two destinations into one stream each keep their messages, and a replay adds none", async (t) => {
    const nats = await startNats(t, { server });
    const box = await boxSendingTo(t, nats.destination({ subject: "outboxd.out" }));
    await box.put("/v1/destinations/audit", nats.destination({ subject: "outboxd.audit" }));
    await box.write(orders(20));
    await box.drained("out");
    await box.post("/v1/destinations/out/replay", { after: 0 });
    assert.equal((await box.drained("out")).delivered, 40);
    await box.drained("audit");
    const expected = ["audit", "out"].flatMap((name) => range(20).map((id) => `outboxd.${name} ${id}`));
    const stored = (await nats.read()).map(({ subject, event }) => `${subject} ${event.record_id}`);
    assert.deepEqual(stored.sort(), expected.sort());
  });

  test("a stream that is missing or full is the destination's trouble", async (t) => {
    const nats = await startNats(t, { server, stream: null });
    const box = await boxSendingTo(t, nats.destination());
    await box.write({ a: {}, b: {}, c: {} });
    await box.failsWith(/No JetStream stream takes the subject outboxd.orders.created/);
    await nats.addStream({ max_msgs: 2, discard: "new" });
    await box.untilLane("out", (lane) => lane.delivered === 2 && /maximum messages exceeded/.test(lane.last_error));
    await nats.changeStream({ max_msgs: 3, discard: "new" });
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual((await idsIn(nats)).sort(), ["a", "b", "c"]);
  });

  for (const retention of ["limits", "workqueue"]) {
    test(`a cluster's ${retention} stream that was full gets each event once, also from a restored box`, async (t) => {
      const limited = (max_msgs) => ({ max_msgs, retention, discard: "new", duplicate_window: 3600e9 });
      const nats = await startNats(t, { server, nodes: 3, stream: limited(5) });
      const box = await boxSendingTo(t, nats.destination());
      await box.post("/v1/destinations/out/pause");
      await box.write(orders(20));
      const [backup, dataDir] = ["backup.db", "restored"].map((name) => path.join(scratchFolder(t), name));
      fs.writeFileSync(backup, (await box.request("GET", "/v1/backup")).bytes);

      await box.post("/v1/destinations/out/resume");
      await box.failsWith(/maximum messages exceeded/);
      await box.restart("SIGKILL");
      await nats.changeStream(limited(100));
      assert.equal((await box.drained("out")).dead, 0);
      assert.equal((await nats.api("STREAM.INFO.EVENTS")).state.messages, 20);

      assert.equal((await outboxd(t, ["restore", backup, "--data-dir", dataDir])).code, 0);
      await box.stop();
      const restored = await startBox(t, { dataDir });
      await restored.post("/v1/destinations/out/resume");
      assert.equal((await restored.drained("out")).delivered, 20);
      assert.deepEqual((await idsIn(nats)).sort(), Object.keys(orders(20)).sort());
    });
  }

  test("an event that a cluster is slow to store keeps its id, and the stream has it once", async (t) => {
    const nats = await startNats(t, { server, nodes: 3, stream: { duplicate_window: 3600e9 } });
    const leader = await nats.leader();
    const link = await linkTo(t, leader.port);
    const box = await boxSendingTo(t, nats.destination({ url: `nats://127.0.0.1:${link.port}`, timeout: "300ms" }));
    const followers = nats.members.filter((member) => member !== leader);
    for (const { program } of followers) program.child.kill("SIGSTOP");
    await box.write({ a: {} });
    await until("three tries", () => idsSent(link).length >= 3);
    for (const { program } of followers) program.child.kill("SIGCONT");
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await idsIn(nats), ["a"]);
  });

  test("an answer from anything but a stream is no acknowledgement", async (t) => {
    const nats = await startNats(t, { server });
    const box = await boxSendingTo(t, nats.destination({ subject: "$JS.API.STREAM.NAMES" }));
    const { verdict, error } = await box.post("/v1/destinations/out/test");
    assert.deepEqual([verdict, error], ["unreachable", "A subscriber answered, and no JetStream stream"]);
  });

  test("an event that is too large for the server, the stream or a subject dies alone", async (t) => {
    const nats = await startNats(t, { server, config: "max_payload: 20000", stream: { max_msg_size: 10000 } });
    const box = await boxSendingTo(t, nats.destination({ subject: "outboxd.{{data.to}}" }));
    await box.write({ a: {}, huge: filled(20000), large: filled(10000), long: { to: "x".repeat(5000) }, b: {} });
    await box.drained("out");
    assert.deepEqual(await idsIn(nats), ["a", "b"]);
    assert.deepEqual((await box.deadLetters()).sort(), [
      "huge: The message is over the server's max_payload of 20000 bytes",
      "large: JetStream said: message size exceeds maximum allowed (10054)",
      "long: A template's result is over 3KiB",
    ]);
  });

  test("an event whose acknowledgement was lost goes again, and the stream has it once", async (t) => {
    const nats = await startNats(t, { server });
    const link = await linkTo(t, nats.port);
    const box = await boxSendingTo(t, nats.destination({ url: `nats://127.0.0.1:${link.port}`, timeout: "1s" }));
    await box.write({ a: {} });
    await box.drained("out");
    link.isDeaf = true;
    await box.write({ b: {} });
    assert.equal((await box.failsWith(/acknowledged anything for 1s|no answer within 1s/)).delivered, 1);
    assert.deepEqual(await idsIn(nats), ["a", "b"]);
    link.isDeaf = false;
    assert.equal((await box.drained("out")).delivered, 2);
    assert.deepEqual(await idsIn(nats), ["a", "b"]);
  });

  test("a login is checked, and what its user may not publish is never counted as delivered", async (t) => {
    const config = `authorization { users: [
      { user: admin, password: admin }
      { user: till, password: sesame, permissions: { publish: "outboxd.orders.>" } }
      { user: deaf, password: sesame, permissions: { subscribe: "nothing" } }
    ] }`;
    const nats = await startNats(t, { server, config, client: { login: { user: "admin", pass: "admin" } } });
    const as = (username, password) => nats.destination({ username, password, retry: { base: "1h" } });
    const box = await boxSendingTo(t, as("till", "wrong"));
    assert.match((await box.tryOut(as("till", "wrong"))).error, /refused the login: Authorization Violation/);
    assert.match((await box.tryOut(as("deaf", "sesame"))).error, /Permissions Violation for Subscription/);
    const forbidden = await box.tryOut(as("till", "sesame"));
    assert.equal(forbidden.verdict, "unavailable");
    assert.match(forbidden.error, /Permissions Violation for Publish to "outboxd.outboxd.test"/);

    await box.write({ forbidden: {} }, "notes");
    await box.write({ allowed: {} });
    const lane = await box.untilLane("out", ({ delivered, in_flight }) => delivered === 1 && in_flight === 0);
    assert.deepEqual([lane.pending, lane.dead, await idsIn(nats)], [1, 0, ["allowed"]]);
  });

  test("a token works from its field and from the URL", async (t) => {
    const client = { login: { auth_token: "sesame" } };
    const nats = await startNats(t, { server, config: "authorization { token: sesame }", client });
    const box = await boxSendingTo(t, nats.destination());
    const url = `nats://sesame@127.0.0.1:${nats.port}`;
    const verdicts = [];
    for (const fields of [{}, { token: "sesame" }, { token: null, url }]) {
      verdicts.push((await box.tryOut(nats.destination(fields))).verdict);
    }
    assert.deepEqual(verdicts, ["unreachable", "delivered", "delivered"]);
  });

  test("a credentials file logs in to an operator's server", async (t) => {
    const { config, credentials, login } = makeOperator();
    const nats = await startNats(t, { server, config, client: { login } });
    const file = fileWith(t, makeOperator().credentials);
    const box = await boxSendingTo(t, nats.destination({ credentials_file: file }));
    await box.write({ a: {} });
    await box.failsWith(/refused the login/);
    fs.rmSync(file);
    await box.failsWith(new RegExp(file));
    fs.writeFileSync(file, credentials);
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await idsIn(nats), ["a"]);
  });

  test("TLS checks the authority and the name, and shows a client certificate", async (t) => {
    const [authority, stranger] = [await makeAuthority(t), await makeAuthority(t)];
    const [own, till] = [await authority.issue("DNS:localhost"), await authority.issue("DNS:till")];
    const config = `tls { cert_file: "${fileWith(t, own.cert)}", key_file: "${fileWith(t, own.key)}",
                          ca_file: "${authority.caFile}", verify: true, timeout: 30 }`;
    const nats = await startNats(t, {
      server,
      config,
      client: { secure: { ...till, ca: fs.readFileSync(authority.caFile) } },
    });
    const identity = { client_certificate: fileWith(t, till.cert), client_key: fileWith(t, till.key) };
    const good = nats.destination({ url: `tls://localhost:${nats.port}`, ...identity });
    const box = await boxSendingTo(t, good, { env: { SSL_CERT_FILE: authority.caFile } });
    const anonymous = { client_certificate: null, client_key: null };
    for (const [change, complaint] of [
      [{ ca_file: stranger.caFile }, /certificate is not trusted/],
      [{ url: `tls://127.0.0.1:${nats.port}` }, /not trusted for 127.0.0.1: IP address mismatch/],
      [{ url: `nats://127.0.0.1:${nats.port}`, ...anonymous }, /IP address mismatch/],
      [{ url: `nats://127.0.0.1:${(await startNats(t, { server })).port}` }, /offers no TLS/],
      [anonymous, /^Cannot connect to localhost/],
    ]) {
      const { verdict, error } = await box.tryOut({ ...good, ...change });
      assert.equal(verdict, "unreachable", error);
      assert.match(error, complaint);
    }
    for (const [id, change] of Object.entries({ a: {}, b: { ca_file: authority.caFile } })) {
      await box.point({ ...good, ...change });
      await box.write({ [id]: filled(500_000) });
      await box.drained("out");
    }
    assert.deepEqual(await idsIn(nats), ["a", "b"]);
  });

  test("the next server is tried, whether it was named or the cluster told of it", async (t) => {
    const nats = await startNats(t, { server });
    const hanging = await listenOnLoopback(t, () => {});
    const url = [await freePort(), hanging, nats.port].map((port) => `nats://127.0.0.1:${port}`).join(", ");
    const box = await boxSendingTo(t, nats.destination({ url, timeout: "500ms" }));
    await box.write({ a: {} });
    assert.equal((await box.drained("out")).dead, 0);

    await box.point(nats.destination({ url: `nats://127.0.0.1:${await tellOf(t, `127.0.0.1:${nats.port}`)}` }));
    await box.write({ b: {} });
    await box.drained("out");
    assert.deepEqual(await idsIn(nats), ["a", "b"]);
  });
}

describe("nats", { concurrency: 3 }, () => {
  test("settings that cannot work are refused by name", async (t) => {
    const box = await startBox(t);
    for (const [fields, complaint] of [
      [{ subject: "outboxd.>" }, /^subject holds a space, a control character, \* or >/],
      [{ subject: "a b" }, /^subject holds/],
      [{ subject: "outboxd..{{type}}" }, /^subject must be words/],
      [{ subject: "" }, /^subject must be words/],
      [{ subject: "{{total}}" }, /^subject names "total"/],
      [{ url: "mqtt://127.0.0.1" }, /^url must be a URL such as nats:/],
      [{ username: "till" }, /^password is required/],
      [{ username: "till", password: "p", token: "t" }, /^token cannot go with/],
      [{ credentials_file: "-----BEGIN NATS USER JWT-----" }, /^credentials_file must be a file's path/],
    ]) {
      const destination = { kind: "nats", url: "nats://127.0.0.1:1", subject: "outboxd", ...fields };
      const { status, json } = await box.request("PUT", "/v1/destinations/out", destination);
      assert.equal(status, 422, JSON.stringify(fields));
      assert.match(json.detail, complaint);
    }
  });

  test("TLS names the host to the server, and gives up on one that falls silent", async (t) => {
    const names = [];
    const port = await listenOnLoopback(t, (socket) => {
      socket.write(wantsTls);
      new tls.TLSSocket(socket, { isServer: true, SNICallback: (name) => names.push(name) }).on("error", () => {});
    });
    const box = await boxSendingTo(t, { kind: "nats", url: `tls://localhost:${port}`, subject: "s", timeout: "500ms" });
    await box.write({ a: {} });
    await box.failsWith(/no answer within 500ms/);
    assert.equal(names[0], "localhost");
  });

  test("the egress policy applies to named servers, and to those that a cluster tells of", async (t) => {
    const port = await freePort();
    const destination = { kind: "nats", url: `nats://127.0.0.2:${port}`, subject: "s" };
    const box = await boxSendingTo(t, destination, { config: '[egress]\ndeny = ["127.0.0.2"]' });
    assert.match((await box.tryOut(destination)).error, /egress.deny/);
    await box.point({ ...destination, url: `nats://127.0.0.1:${await tellOf(t, `127.0.0.2:${port}`)}` });
    await box.write({ a: {} });
    await box.failsWith(/127.0.0.2:\d+: .*egress.deny/);
  });

  for (const [answer, reword] of Object.entries({ '"seq":0': (text) => text, 10158: asInProcess })) {
    test(`an id that is answered with ${answer} is given up, and the next outlasts a kill and a new leader`, async (t) => {
      const limited = (max_msgs) => ({ max_msgs, discard: "new", duplicate_window: 3600e9 });
      const nats = await startNats(t, { server: "nats-server-trixie", nodes: 3, stream: limited(1) });
      const link = await linkTo(t, nats.port);
      link.reword = t.mock.fn(reword);
      const box = await boxSendingTo(t, nats.destination({ url: `nats://127.0.0.1:${link.port}`, timeout: "10m" }));
      await box.write({ a: {} });
      await box.drained("out");
      await box.write({ b: {} });
      await until("a second id", () => idsSent(link).some((id) => id.endsWith(".1")));
      assert.ok(link.reword.mock.calls.some(({ result }) => result.includes(answer)));
      await box.post("/v1/destinations/out/pause");
      await box.untilLane("out", ({ in_flight }) => in_flight === 0);
      await nats.changeStream(limited(100));

      const refused = new Set(idsSent(link));
      link.onSent = () => {
        link.isDeaf = !refused.has(idsSent(link).at(-1));
      };
      await box.post("/v1/destinations/out/resume");
      await until("b in the stream", async () => (await nats.api("STREAM.INFO.EVENTS")).state.messages === 2);
      await box.stop("SIGKILL");
      const leader = await nats.leader();
      await nats.api("STREAM.LEADER.STEPDOWN.EVENTS");
      await until("another leader", async () => (await nats.leader()) !== leader);
      Object.assign(link, { isDeaf: false, onSent: () => {} });
      await box.start();
      assert.equal((await box.drained("out")).dead, 0);
      assert.deepEqual(await idsIn(nats), ["a", "b"]);
    });
  }
});

/** Puts a 2.10 cluster's answer to an id that it has only noted in the words of later versions. */
function asInProcess(text) {
  const error = { code: 409, err_code: 10158, description: "duplicate message id is in process" };
  const reply = JSON.stringify({ error, stream: "EVENTS", seq: 0 });
  return text.replace(/\d+\r\n\{"stream":"EVENTS", ?"seq":0, ?"duplicate": ?true\}/g, `${reply.length}\r\n${reply}`);
}

/** A member of a cluster that tells of another, and dies at its first message. Gives its port. */
function tellOf(t, peer) {
  let isDead = false;
  return listenOnLoopback(t, (socket) => {
    if (isDead) return socket.destroy();
    socket.write(`INFO ${JSON.stringify({ max_payload: 9999, headers: true, proto: 1, connect_urls: [peer] })}\r\n`);
    socket.on("data", (bytes) => {
      isDead ||= bytes.includes("HPUB");
      if (isDead) socket.destroy();
      else if (bytes.includes("PING")) socket.write("PONG\r\n");
    });
  });
}
