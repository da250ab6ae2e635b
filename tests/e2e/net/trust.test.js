// Where the box finds the certificate authorities that its machine trusts.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import tls from "node:tls";
import { makeAuthority } from "../support/authority.js";
import { outboxd, startBox } from "../support/box.js";
import { defer, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const hosts = "127.0.0.1 receiver.example.test\n";

/** A new authority as a file and as text, and a server's `pair` that it has signed. */
async function makeTrust(t) {
  const { caFile, issue } = await makeAuthority(t);
  return { caFile, ca: fs.readFileSync(caFile, "utf8"), pair: await issue("IP:127.0.0.1,DNS:receiver.example.test") };
}

/** A box that sees only `files` in /etc, and finds host names only there. */
function startBoxWithEtc(t, files) {
  const etc = scratchFolder(t);
  for (const [name, text] of Object.entries({ "nsswitch.conf": "hosts: files\n", ...files })) {
    fs.mkdirSync(path.dirname(path.join(etc, name)), { recursive: true });
    fs.writeFileSync(path.join(etc, name), text);
  }
  const wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", 'mount --bind "$0" /etc && exec "$@"', etc];
  return startBox(t, { wrapper, env: { SSL_CERT_FILE: undefined, SSL_CERT_DIR: undefined } });
}

/** Sends one event, and gives the destination's row once that has gone well or badly. */
async function tryDelivery(box, destination) {
  await box.put("/v1/destinations/out", destination);
  await box.put("/v1/records/orders/1", {});
  return box.untilLane("out", (lane) => lane.delivered === 1 || lane.state === "failing");
}

const layouts = {
  Debian: "ssl/certs/ca-certificates.crt",
  Fedora: "pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "older Fedora": "pki/tls/certs/ca-bundle.crt",
  openSUSE: "ssl/ca-bundle.pem",
  Alpine: "ssl/cert.pem",
};

for (const [system, bundle] of Object.entries(layouts)) {
  test(`a webhook reaches an HTTPS host by name, with the bundle where ${system} keeps it`, async (t) => {
    const { ca, pair } = await makeTrust(t);
    const receiver = await startReceiver(t, undefined, pair);
    const box = await startBoxWithEtc(t, { [bundle]: ca, hosts });
    const url = receiver.url.replace("127.0.0.1", "receiver.example.test");
    const lane = await tryDelivery(box, receiver.destination({ url }));
    assert.equal(lane.delivered, 1, lane.last_error);
  });
}

test("with no bundle nobody is trusted, and the error names the file to provide", async (t) => {
  const receiver = await startReceiver(t, undefined, (await makeTrust(t)).pair);
  const lane = await tryDelivery(await startBoxWithEtc(t, {}), receiver.destination());
  assert.match(lane.last_error, /\/etc\/ssl\/certs\/ca-certificates\.crt/);
  assert.equal(receiver.requests.length, 0);
});

test("SSL_CERT_FILE decides whom webhooks and client commands trust", async (t) => {
  const [own, other] = [await makeTrust(t), await makeTrust(t)];
  const receiver = await startReceiver(t, undefined, own.pair);
  for (const [{ caFile }, requests] of [
    [other, 0],
    [own, 2],
  ]) {
    const env = { ...process.env, SSL_CERT_FILE: caFile };
    await tryDelivery(await startBox(t, { env }), receiver.destination());
    await outboxd(t, ["status", "--url", new URL(receiver.url).origin], { env });
    assert.equal(receiver.requests.length, requests);
  }
});

test("Kafka trusts the system's bundle, unless its properties name other authorities", async (t) => {
  const [own, other] = [await makeTrust(t), await makeTrust(t)];
  const handshakes = [];
  // No broker: only a client that accepts the certificate gets as far as a request.
  const server = tls.createServer(own.pair, (socket) => {
    socket.on("error", () => {}).once("data", () => handshakes.push("accepted") && socket.destroy());
  });
  server.on("tlsClientError", () => handshakes.push("refused"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  defer(t, () => server.close());

  for (const [properties, outcome] of [
    [{ "ssl.ca.pem": other.ca }, "refused"],
    [{}, "accepted"],
  ]) {
    const box = await startBoxWithEtc(t, { [layouts.Fedora]: own.ca, hosts });
    await box.put("/v1/destinations/out", {
      kind: "kafka",
      brokers: `receiver.example.test:${server.address().port}`,
      topic: "events",
      properties: { "security.protocol": "ssl", ...properties },
    });
    await box.put("/v1/records/orders/1", {});
    await until(`the certificate to be ${outcome}`, () => handshakes.includes(outcome));
    await box.stop("SIGKILL");
    assert.equal(handshakes.includes("accepted"), outcome === "accepted");
  }
});
