// What follows each answer of a receiver. Times are only checked for never being early.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { deliveryOf, idsTaken, putOrders, quickly, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";

const hour = 3_600_000;
const gapsOf = ({ requests }) => requests.slice(1).map(({ at }, index) => at - requests[index].at);

/** Waits for the delivery's trace to hold this many tries. */
const untilTries = (box, receipt, count, name) =>
  until(`${count} tries`, async () => {
    const delivery = await deliveryOf(box, receipt, name);
    return delivery.attempts.length >= count && delivery;
  });

describe("a delivery", { concurrency: true }, () => {
  test("gets the verdict of its status, and no redirect is followed", async (t) => {
    const verdicts = [
      [[200, 299], "delivered", "delivered", true],
      [[400, 413, 415, 422], "rejected", "dead", true],
      [[401, 403, 407, 502, 503, 504], "unavailable", "pending", true],
      [[301, 302, 303, 307, 308, 404, 408, 500], "failed", "pending", true],
      [[429], "throttled", "pending", false],
      [[410], "gone", "pending", false],
    ];
    const answer = ({ url }) => ({ status: Number(url.split("?")[1] ?? 200), headers: { location: "/moved" } });
    const { box, receiver } = await startHook(t, answer);
    for (const status of verdicts.flatMap(([statuses]) => statuses)) {
      const fields = { url: `${receiver.url}?${status}`, retry: { base: "1h" } };
      await box.put(`/v1/destinations/s${status}`, receiver.destination(fields));
    }
    const [receipt] = await putOrders(box, [1]);
    for (const [statuses, ...expected] of verdicts) {
      for (const status of statuses) {
        const { state, attempts } = await untilTries(box, receipt, 1, `s${status}`);
        assert.deepEqual([attempts[0].status, attempts[0].verdict, state, attempts[0].counted], [status, ...expected]);
        if (status >= 300 && status < 400) assert.match(attempts[0].error, /new location is \/moved/);
      }
    }
    assert.ok(receiver.requests.every(({ url }) => url !== "/moved"));
  });

  test("is retried across a restart with the same id, a fresh timestamp and a valid signature", async (t) => {
    const failure = { status: 500, body: Buffer.from(`\xff broken ${"x".repeat(200_000)}`, "latin1") };
    const { box, receiver } = await startHook(t, () => (receiver.requests.length < 2 ? failure : 200), {
      retry: { base: "2s" },
    });
    const [receipt] = await putOrders(box, [1]);
    await untilTries(box, receipt, 1);
    await box.restart("SIGKILL");
    await box.drained("hook");

    const [first, second] = receiver.requests;
    assert.equal(verify(second).id, first.headers["webhook-id"]);
    assert.equal(second.headers["webhook-id"], first.headers["webhook-id"]);
    assert.ok(second.headers["webhook-timestamp"] - first.headers["webhook-timestamp"] >= 1);

    const { state, next_attempt_at, attempts } = await deliveryOf(box, receipt);
    assert.deepEqual([state, next_attempt_at], ["delivered", null]);
    assert.deepEqual(
      attempts.map(({ status, error }) => [status, error]),
      [
        [500, "HTTP 500"],
        [200, null],
      ],
    );
    assert.match(attempts[0].excerpt, /^\ufffd broken x{400,512}.?$/);
    assert.ok(attempts[0].at < attempts[1].at && attempts[0].duration_ms >= 0);
  });

  for (const lost of [false, true]) {
    test(`gets exactly 3 attempts, with a restart after the second${lost ? " that loses the queue" : ""}`, async (t) => {
      const { box, receiver } = await startHook(t, () => 500, { retry: { base: "1h", max_attempts: 3 } });
      const [receipt] = await putOrders(box, [1]);
      await untilTries(box, receipt, 1);
      await box.post("/v1/destinations/hook/retry");
      await untilTries(box, receipt, 2);
      await box.stop();
      if (lost) fs.rmSync(path.join(box.dataDir, "queue"), { recursive: true });
      await box.start();

      const [owed] = await box.list("/v1/deliveries?destination=hook");
      assert.equal(owed.attempt_count, 2);
      assert.ok(Date.parse(owed.next_attempt_at) > Date.now() + hour / 2);
      await box.post("/v1/destinations/hook/retry");
      await box.drained("hook");
      assert.equal(receiver.requests.length, 3);
      assert.equal((await box.list("/v1/dead-letters"))[0].attempt_count, 3);
    });
  }

  test("gets exactly 100 attempts, with delays that double and then stay at the cap", async (t) => {
    const { box, receiver } = await startHook(t, () => 500, {
      retry: { base: "25ms", cap: "100ms", max_attempts: 100, patience: "0s" },
    });
    await putOrders(box, [1]);
    await box.drained("hook");
    assert.equal(receiver.requests.length, 100);
    // Both clocks count whole milliseconds.
    for (const [index, gap] of gapsOf(receiver).entries()) assert.ok(gap + 2 >= Math.min(25 * 2 ** index, 100));
  });

  test("waits out Retry-After in seconds, and nothing else goes meanwhile, also across a restart", async (t) => {
    const answer = () => (receiver.requests.length === 1 ? { status: 429, headers: { "retry-after": "6" } } : 204);
    const { box, receiver } = await startHook(t, answer, { retry: quickly(1) });
    await putOrders(box, ["first"]);
    await box.untilLane("hook", ({ state, delivered }) => state === "throttled" || delivered > 0);
    await putOrders(box, range(5));
    await box.restart("SIGKILL");
    const lane = await box.drained("hook");
    assert.deepEqual([lane.state, lane.failing_since, lane.delivered], ["ok", null, 6]);
    assert.equal(idsTaken(receiver)[0], "first");
    assert.ok(gapsOf(receiver)[0] >= 6000);
  });

  test("waits out a 503 with a date", async (t) => {
    let date;
    const { box, receiver } = await startHook(
      t,
      () => {
        date ??= new Date(Date.now() + 3000).toUTCString();
        return receiver.requests.length === 1 ? { status: 503, headers: { "retry-after": date } } : 204;
      },
      { retry: quickly(1) },
    );
    await putOrders(box, [1]);
    assert.equal((await box.drained("hook")).delivered, 1);
    assert.ok(receiver.requests[1].at >= Date.parse(date));
  });

  test("waits 10 hours for a year, and retry.base for what makes no sense, until told to retry", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { retry: { base: "2h" } });
    const waits = [
      ["31536000", 10],
      ["-5", 2],
      ["0", 2],
      ["soon", 2],
      ["Sat, 01 Jan 2000 00:00:00 GMT", 2],
    ];
    for (const [id, [header, hours]] of waits.entries()) {
      receiver.answer = () => ({ status: 429, headers: { "retry-after": header } });
      const [receipt] = await putOrders(box, [id]);
      const { next_attempt_at, attempts } = await untilTries(box, receipt, 1);
      assert.equal(Math.round((Date.parse(next_attempt_at) - Date.parse(attempts[0].at)) / hour), hours, header);
      receiver.answer = () => 204;
      await box.post("/v1/destinations/hook/retry");
      await box.drained("hook");
    }
  });

  test("spends nothing while the receiver is stopped, also across a restart", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { retry: quickly(1) });
    await receiver.stop();
    const receipts = await putOrders(box, range(40));
    const { failing_since } = await box.untilLane("hook", ({ state }) => state === "failing");
    await untilTries(box, receipts.at(-1), 5);
    await box.restart();
    const down = await box.lane("hook");
    assert.deepEqual([down.state, down.failing_since, down.pending], ["failing", failing_since, 40]);
    await receiver.start();
    const up = await box.drained("hook");
    assert.deepEqual([up.state, up.last_error, up.dead, new Set(idsTaken(receiver)).size], ["ok", null, 0, 40]);
  });

  test("spends nothing on a 502 once five first attempts in a row have had one", async (t) => {
    const { box, receiver } = await startHook(t, () => 502, { concurrency: 1, retry: quickly(1) });
    await putOrders(box, range(4));
    assert.equal((await box.drained("hook")).state, "ok");
    await putOrders(box, ["fifth", "kept"]);
    await receiver.untilRequests(20);
    const lane = await box.lane("hook");
    assert.deepEqual([lane.state, lane.dead, lane.pending], ["failing", 5, 1]);
  });

  test("arrives though the receiver closes without replying, and drops idle connections", async (t) => {
    const { box, receiver } = await startHook(
      t,
      (_, response) => {
        if (receiver.requests.length % 3 !== 1) return 204;
        response.destroy();
        return null;
      },
      { retry: quickly(100) },
    );
    for (const round of range(3)) {
      await putOrders(box, range(10), () => ({ round }));
      await box.drained("hook");
      receiver.server.closeAllConnections();
    }
    assert.equal(new Set(receiver.events().map(({ id }) => id)).size, 30);
  });

  test("is cut off at the timeout, however the receiver drips", async (t) => {
    const { box, receiver } = await startHook(
      t,
      (_, { socket }) => {
        socket.write("HTTP/1.1 200 OK\r\nX-Slow: ");
        const drip = setInterval(() => socket.write("x"), 20);
        socket.on("close", () => clearInterval(drip));
        return null;
      },
      { timeout: "1s", retry: quickly(100) },
    );
    const [receipt] = await putOrders(box, [1]);
    assert.match((await untilTries(box, receipt, 1)).attempts[0].error, /Timed out after 1s/);
    receiver.answer = () => 204;
    assert.equal((await box.drained("hook")).delivered, 1);
  });

  test("to a receiver that never answers holds up neither the others nor the API", async (t) => {
    const { box, receiver } = await startHook(t, () => null, { timeout: "10m", concurrency: 4 });
    const other = await startReceiver(t);
    await box.put("/v1/destinations/other", other.destination());
    await putOrders(box, range(100));
    await receiver.untilRequests(4);
    assert.equal((await box.put("/v1/records/orders/last?wait=30s", {})).indexed, true);
    assert.equal((await box.drained("other")).delivered, 101);

    const owed = async (state) => (await box.list(`/v1/deliveries?destination=hook&state=${state}`)).length;
    assert.deepEqual([await owed("in_flight"), await owed("pending"), receiver.requests.length], [4, 97, 4]);
    assert.equal((await box.get("/v1/status")).state, "saturated");
  });

  test("that outlasts a shutdown stays pending, with no attempt spent", async (t) => {
    const { box, receiver } = await startHook(t, () => null, { timeout: "5m", retry: { max_attempts: 1 } });
    const [receipt] = await putOrders(box, [1]);
    await receiver.untilRequests(1);
    await box.stop();
    receiver.answer = () => 204;
    await box.start();
    await box.drained("hook");
    const { state, attempts } = await deliveryOf(box, receipt);
    assert.deepEqual([state, attempts.length], ["delivered", 1]);
  });

  test("that is answered 410 pauses the destination, and the backlog stays", async (t) => {
    const { box, receiver } = await startHook(t, () => 410, { concurrency: 1, retry: quickly(1) });
    await putOrders(box, range(3));
    await box.untilLane("hook", ({ state }) => state === "paused");
    await box.restart("SIGKILL");
    const lane = await box.lane("hook");
    assert.deepEqual([lane.state, lane.pending, receiver.requests.length], ["paused", 3, 1]);
    assert.match(lane.reason, /gone.*410/);
    receiver.answer = () => 204;
    await box.post("/v1/destinations/hook/resume");
    assert.equal((await box.drained("hook")).delivered, 3);
  });

  test("over the rate limit waits for the next window, also across a restart", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { rate_limit: "3/h" });
    await putOrders(box, range(5));
    await box.untilLane("hook", ({ delivered }) => delivered === 3);
    await box.restart();
    const lane = await box.lane("hook");
    assert.deepEqual([lane.state, lane.pending, lane.in_flight, receiver.requests.length], ["ok", 2, 0, 3]);
    assert.ok(Date.parse(lane.next_try_at) > Date.now() + hour / 2);
    await box.put("/v1/destinations/hook", receiver.destination({ rate_limit: "1/100ms" }));
    assert.equal((await box.drained("hook")).delivered, 5);
  });
});

test("a new secret does not cut a Retry-After short, and a new address does", async (t) => {
  const { box, receiver } = await startHook(t, () => ({ status: 429, headers: { "retry-after": "3600" } }));
  await putOrders(box, [1]);
  assert.ok((await box.untilLane("hook", (lane) => lane.state === "throttled")).failing_since);
  await box.post("/v1/destinations/hook/rotate-secret");
  assert.ok(Date.parse((await box.lane("hook")).next_try_at) > Date.now() + hour / 2);

  const moved = await startReceiver(t);
  await box.put("/v1/destinations/hook", moved.destination());
  await box.drained("hook");
  assert.deepEqual(idsTaken(moved), ["1"]);
  assert.equal(receiver.requests.length, 1);
});
