import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import net from "node:net";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { outboxd, startBox } from "../support/box.js";
import { defer, run, scratchFolder, until } from "../support/process.js";

async function makeCertificate(t) {
  const { caFile, issue } = await makeAuthority(t);
  const { cert, key } = await issue("IP:127.0.0.1");
  const [certFile, keyFile] = ["cert.pem", "key.pem"].map((name) => path.join(path.dirname(caFile), name));
  fs.writeFileSync(certFile, cert);
  fs.writeFileSync(keyFile, key);
  return { caFile, certFile, keyFile };
}

async function startSecureBox(t) {
  const { caFile, certFile, keyFile } = await makeCertificate(t);
  const box = await startBox(t, { args: ["--tls-certificate", certFile, "--tls-key", keyFile] });
  const agent = new https.Agent({ ca: fs.readFileSync(caFile), keepAlive: true });
  defer(t, () => agent.destroy());
  box.secure = async (method, target, body, options) => {
    const request = https.request(`https://127.0.0.1:${box.port}${target}`, { method, agent, ...options });
    return (await once(request.end(body), "response"))[0];
  };
  return box;
}

test("HTTPS carries large bodies, refusals and streams, and stops cleanly", async (t) => {
  const box = await startSecureBox(t);
  assert.match(box.log, /listening on https:\/\//);
  let events = "";
  const stream = await box.secure("GET", "/v1/events/stream");
  stream.on("data", (chunk) => {
    events += chunk;
  });

  const record = JSON.stringify({ text: "箱".repeat(300_000) });
  for (const maxVersion of ["TLSv1.2", "TLSv1.3"]) {
    const target = `/v1/records/notes/${maxVersion}`;
    const reply = await box.secure("PUT", target, record, { maxVersion });
    assert.deepEqual([reply.statusCode, reply.socket.getProtocol()], [201, maxVersion]);
    await text(reply);
    assert.equal(await text(await box.secure("GET", target, undefined, { maxVersion })), record);
  }
  const refusal = await box.secure("PUT", "/v1/records/notes/big", record + record);
  assert.equal(JSON.parse(await text(refusal)).code, "record_too_large");

  await until("the stream", () => events.includes("notes/TLSv1.3"));
  await Promise.all([once(stream, "end"), box.stop()]);
});

test("plain HTTP is told to use HTTPS, and a stalled handshake holds up nothing", async (t) => {
  const box = await startSecureBox(t);
  const stalled = net.connect(box.port, "127.0.0.1").on("error", () => {});
  defer(t, () => stalled.destroy());
  await new Promise((sent) => stalled.write(Buffer.from([0x16, 3, 1, 2, 0]), sent));
  for (const method of ["GET", "PUT", "PATCH", "DELETE"]) {
    const reply = await box.request(method, "/v1/records/notes/1");
    assert.deepEqual([reply.status, reply.json.hint], [400, "Use https://."]);
  }
  assert.equal((await box.secure("GET", "/healthz")).statusCode, 200);
  await box.stop();
});

test("an unusable certificate or key stops the start, by name", async (t) => {
  const [ours, other] = [await makeCertificate(t), await makeCertificate(t)];
  const folder = scratchFolder(t);
  const locked = path.join(folder, "locked.pem");
  await run(t, "openssl", ["pkey", "-in", ours.keyFile, "-aes128", "-passout", "pass:word", "-out", locked]);
  for (const [certificate, key, message] of [
    [ours.certFile, undefined, /tls\.key must be set together/],
    [undefined, ours.keyFile, /tls\.certificate must be set together/],
    [path.join(folder, "absent.pem"), ours.keyFile, /tls\.certificate: .*absent\.pem: No such file/],
    [ours.keyFile, ours.keyFile, /tls\.certificate: cannot use/],
    [ours.certFile, other.keyFile, /tls\.key: .*mismatch/],
    [ours.certFile, locked, /tls\.key: cannot use.*\n.*no passphrase/],
  ]) {
    const env = { ...process.env, OUTBOXD_TLS_CERTIFICATE: certificate, OUTBOXD_TLS_KEY: key };
    const flags = ["--data-dir", path.join(folder, "data"), "--listen", "127.0.0.1:0"];
    for (const command of [["serve", ...flags], ["check"]]) {
      const { code, stderr } = await outboxd(t, command, { env, cwd: folder });
      assert.equal(code, 1);
      assert.match(stderr, message);
    }
  }
});
