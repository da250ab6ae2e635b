// Trouble in TLS or on a connection is the destination's, and costs no event an attempt.
import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { deliveryOf, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";
import { secret, startReceiver } from "../support/receiver.js";
import { listenOnLoopback, startWire } from "../support/wire.js";

/** Waits for a few tries of the delivery, and gives their verdicts, each once. */
async function verdictsOf(box, receipt) {
  const { attempts } = await until("three tries", async () => {
    const delivery = await deliveryOf(box, receipt);
    return (delivery?.attempts.length >= 3 || delivery?.state === "dead") && delivery;
  });
  return [...new Set(attempts.map(({ verdict }) => verdict))];
}

describe("blame over HTTP", { concurrency: 4 }, () => {
  for (const maxVersion of ["TLSv1.2", "TLSv1.3"]) {
    test(`${maxVersion}: a server that wants a client certificate is unreachable, whatever the body's size`, async (t) => {
      const { caFile, issue } = await makeAuthority(t);
      const tls = { ...(await issue("IP:127.0.0.1")), ca: fs.readFileSync(caFile), requestCert: true, maxVersion };
      const receiver = await startReceiver(t, undefined, tls);
      const box = await startBox(t);
      await box.put("/v1/destinations/hook", receiver.destination({ ca_file: caFile, retry: quickly(1) }));
      const receipts = await putOrders(box, [1, 1_000_000], (size) => ({ text: "x".repeat(size) }));
      for (const receipt of receipts) assert.deepEqual(await verdictsOf(box, receipt), ["unreachable"]);
    });

    test(`${maxVersion}: a damaged record is the link's fault, and a hang-up may be the event's`, async (t) => {
      const { caFile, issue } = await makeAuthority(t);
      const answer = ({ json }, response) => {
        if (json.record_id === "poison") return response.destroy() && null;
        wire.damages = receiver.requests.length === 1;
        return 204;
      };
      const receiver = await startReceiver(t, answer, { ...(await issue("IP:127.0.0.1")), maxVersion });
      const wire = await startWire(t, receiver.port);
      receiver.server.on("connection", () => {
        wire.damages = false;
      });
      const box = await startBox(t);
      const url = `https://127.0.0.1:${wire.port}`;
      await box.put("/v1/destinations/hook", receiver.destination({ url, ca_file: caFile, retry: quickly(1) }));
      for (const [id, verdicts] of [
        ["sound", ["unreachable", "delivered"]],
        ["poison", ["failed"]],
      ]) {
        const [receipt] = await putOrders(box, [id]);
        await box.drained("hook");
        assert.deepEqual(
          (await deliveryOf(box, receipt)).attempts.map(({ verdict }) => verdict),
          verdicts,
        );
      }
    });
  }

  test("a 400 that tells of a fault in TLS rejects nothing", async (t) => {
    const page = { status: 400, body: "<center>No required SSL certificate was sent</center>" };
    const { box } = await startHook(t, () => page, { retry: quickly(1) });
    const [receipt] = await putOrders(box, [1]);
    assert.deepEqual(await verdictsOf(box, receipt), ["unreachable"]);
  });

  for (const size of [10, 1_000_000]) {
    test(`a refusal that comes before a body of ${size} bytes is read does not harm the next request`, async (t) => {
      const taken = [];
      let refusals = 0;
      // After a refusal it stays connected, and takes whatever comes next for a request.
      const port = await listenOnLoopback(t, (socket) => {
        let [text, refused] = ["", false];
        const reply = (status) => socket.write(`HTTP/1.1 ${status} x\r\ncontent-length: 0\r\n\r\n`);
        socket.setEncoding("latin1").on("data", (piece) => {
          text += piece;
          if (refused) return text.includes("POST /") && reply(400) && socket.end();
          if (!text.includes("\r\n\r\n")) return;
          if (refusals < 3) {
            [text, refused, refusals] = ["", true, refusals + 1];
            return reply(429);
          }
          if (!text.endsWith('"}}')) return;
          taken.push(JSON.parse(text.split("\r\n\r\n")[1]).record_id);
          text = "";
          reply(200);
        });
      });
      const box = await startBox(t);
      const url = `http://127.0.0.1:${port}/`;
      await box.put("/v1/destinations/hook", { kind: "webhook", url, secret, ordering: "strict", retry: quickly(1) });
      await putOrders(box, range(3), () => ({ text: "x".repeat(size) }));
      assert.equal((await box.drained("hook")).dead, 0);
      assert.deepEqual(taken, ["0", "1", "2"]);
    });
  }

  test("Retry-After is honoured on any 5xx", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { retry: quickly(1) });
    for (const status of [500, 502, 504, 529]) {
      receiver.answer = () => ({ status, headers: { "retry-after": "3600" } });
      await putOrders(box, [status]);
      await box.untilLane("hook", ({ state }) => state === "throttled");
      receiver.answer = () => 204;
      await box.post("/v1/destinations/hook/retry");
      assert.equal((await box.drained("hook")).dead, 0);
    }
    assert.equal(receiver.requests.length, 8);
  });

  test("a connection that is never idle is still replaced, so that a name is looked up again", async (t) => {
    // To the box, a minute passes in a second.
    const env = { LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1", FAKETIME: "+0 x60" };
    const { box, receiver } = await startHook(t, undefined, { timeout: "10m" }, { env });
    receiver.server.keepAliveTimeout = 0;
    let connections = 0;
    receiver.server.on("connection", () => connections++);
    await until("a second connection", async () => {
      const count = idsTaken(receiver).length;
      await box.put("/v1/records/orders/1", { count }, { connection: "close" });
      await receiver.untilRequests(count + 1);
      return connections > 1;
    });
  });
});
