// Each kind shows its certificate to a real server behind a TLS gate, and shows the renewed one next.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { describe, test } from "node:test";
import tls from "node:tls";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { putOrders, quickly } from "../support/hook.js";
import { startKafka } from "../support/kafka.js";
import { startMailpit } from "../support/mail.js";
import { startMeilisearch } from "../support/meilisearch.js";
import { startMosquitto } from "../support/mosquitto.js";
import { scratchFolder } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { listenOnLoopback } from "../support/wire.js";

/** Takes only clients that the authority vouches for. `client` is the name of the last one that sent something. */
async function startGate(t, { caFile, issue }) {
  const options = { ...(await issue("IP:127.0.0.1")), ca: fs.readFileSync(caFile), requestCert: true };
  const gate = {
    /** Gives a port that leads to `port`. `rewrite` may change what comes back, in place. */
    before(port, rewrite = () => {}) {
      const server = tls.createServer(options, (near) => {
        const far = net.connect(port, "127.0.0.1").on("error", () => {});
        const name = near.getPeerCertificate().subjectaltname;
        near.on("data", () => Object.assign(gate, { client: name })).on("error", () => {});
        near.on("close", () => far.destroy());
        near.pipe(far.on("data", rewrite)).pipe(near);
      });
      return listenOnLoopback(t, (socket) => server.emit("connection", socket));
    },
  };
  return gate;
}

/** As Kafka's metadata names a broker. */
const brokerAt = (port) => Buffer.concat([Buffer.from("127.0.0.1"), Buffer.of(0, 0, port >> 8, port & 255)]);

async function behind(gate, server, scheme, ca_file) {
  const port = await gate.before(Number(new URL(server.destination().url).port));
  return server.destination({ url: `${scheme}://127.0.0.1:${port}`, ca_file });
}

const kinds = {
  webhook: async (t, gate, caFile) => behind(gate, await startReceiver(t), "https", caFile),
  mail: async (t, gate, caFile) => behind(gate, await startMailpit(t), "smtps", caFile),
  meilisearch: async (t, gate, caFile) => behind(gate, await startMeilisearch(t), "https", caFile),
  mqtt: async (t, gate, caFile) => behind(gate, await startMosquitto(t), "mqtts", caFile),
  async kafka(t, gate, caFile) {
    const [kafka, gates] = [await startKafka(t, 1), new Map()];
    const advertiseGates = (bytes) => {
      for (const [port, gated] of gates) {
        if (bytes.includes(brokerAt(port))) brokerAt(gated).copy(bytes, bytes.indexOf(brokerAt(port)));
      }
    };
    for (const broker of kafka.brokers.split(",")) {
      const port = Number(broker.split(":")[1]);
      gates.set(port, await gate.before(port, advertiseGates));
    }
    const brokers = [...gates.values()].map((port) => `127.0.0.1:${port}`).join();
    return kafka.destination({ brokers, properties: { "ssl.ca.location": caFile } });
  },
};

describe("client certificates", { concurrency: 4 }, () => {
  for (const [kind, start] of Object.entries(kinds)) {
    test(`${kind}: a missing or foreign one costs no attempt, and a renewed one needs no restart`, async (t) => {
      const [box, authority, stranger] = await Promise.all([startBox(t), makeAuthority(t), makeAuthority(t)]);
      const gate = await startGate(t, authority);
      const folder = scratchFolder(t);
      const files = { client_certificate: path.join(folder, "box.pem"), client_key: path.join(folder, "box.key") };
      const install = ({ cert, key }) => {
        fs.writeFileSync(files.client_certificate, cert);
        fs.writeFileSync(files.client_key, key);
      };
      const destination = await start(t, gate, authority.caFile);
      await box.put("/v1/destinations/out", { ...destination, ...files, retry: quickly(1) });
      await putOrders(box, [0]);
      await box.untilLane("out", (lane) => /Cannot read client_certificate/.test(lane.last_error));

      const foreign = await stranger.issue("DNS:stranger");
      for (const pair of [{ ...(await authority.issue("DNS:half-renewed")), key: foreign.key }, foreign]) {
        install(pair);
        assert.equal((await box.post("/v1/destinations/out/test")).verdict, "unreachable");
      }
      for (const name of ["DNS:first", "DNS:renewed"]) {
        install(await authority.issue(name));
        await putOrders(box, [name.slice(4)]);
        assert.equal((await box.drained("out")).dead, 0);
        assert.equal(gate.client, name);
      }

      for (const half of [{ client_certificate: "a.pem" }, { ...files, client_key: "-----BEGIN PRIVATE KEY-----" }]) {
        const { json } = await box.request("PUT", "/v1/destinations/out", { ...destination, ...half });
        assert.match(json.detail, /^client_key (is required|must be the path)/);
      }
    });
  }
});
