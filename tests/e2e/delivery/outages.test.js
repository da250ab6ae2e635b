// Outages that outlast the retry budget, at real receivers. tests/unit/delivery/outages_test.cpp has the rules in detail.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { deliveryOf, idsTaken, putOrders, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

/** The default number of attempts, and so the default patience, without the hours between them. */
const hurried = { base: "1ms", cap: "50ms" };

const outages = {
  ...Object.fromEntries([502, 503, 401, 500, 404].map((status) => [status, () => status])),
  portal: () => ({ status: 302, headers: { location: "/sign-in" } }),
  hangs: () => null,
  closes: (_, response) => {
    response.destroy();
    return null;
  },
};

for (const [owed, subjects] of [
  [1, 1],
  [3, 3],
  [300, 1],
  [30, 30],
]) {
  test(`no kind of outage kills any of ${owed} events of ${subjects} subjects, and all arrive in order`, async (t) => {
    const box = await startBox(t);
    const receivers = {};
    for (const [kind, answer] of Object.entries(outages)) {
      receivers[kind] = await startReceiver(t, answer);
      const timeout = kind === "hangs" ? "50ms" : "15s";
      await box.put(`/v1/destinations/r-${kind}`, receivers[kind].destination({ retry: hurried, timeout }));
    }
    const ids = range(owed).map((n) => n % subjects);
    await putOrders(box, ids, (_, n) => ({ n }));

    for (const [kind, receiver] of Object.entries(receivers)) {
      const name = `r-${kind}`;
      // Behind a 502 or a hang, many events make the box probe, and probes spend no attempts.
      await receiver.untilRequests(
        subjects > 3 && !["500", "404", "portal", "closes"].includes(kind) ? 40 : 14 * subjects,
      );
      const lane = await box.untilLane(name, ({ state }) => state === "failing");
      assert.deepEqual([lane.dead, lane.pending], [0, owed], kind);
    }
    const { alerts } = await box.get("/v1/status");
    assert.equal(alerts.filter(({ name }) => name === "destination_failing").length, Object.keys(outages).length);

    for (const [kind, receiver] of Object.entries(receivers)) {
      const taken = [];
      receiver.answer = ({ body }) => taken.push(JSON.parse(body).data.n) && 204;
      // A short timeout would make a busy machine look like a receiver that still hangs.
      await box.put(`/v1/destinations/r-${kind}`, receiver.destination({ retry: hurried }));
      const lane = await box.drained(`r-${kind}`);
      assert.deepEqual([lane.state, lane.dead, lane.delivered, lane.held], ["ok", 0, owed, 0], kind);
      if (subjects === 1) assert.deepEqual([...new Set(taken)], range(owed), kind);
    }
  });
}

test("one bad event among good ones is held, and becomes a dead letter once a good one shows it up", async (t) => {
  const answer = ({ body }) => (JSON.parse(body).record_id === "bad" ? 500 : 204);
  const { box } = await startHook(t, answer, { retry: hurried });
  const [bad] = await putOrders(box, ["bad"]);
  await box.untilLane("hook", ({ held }) => held === 1);
  await putOrders(box, ["good"]);
  const lane = await box.drained("hook");
  assert.deepEqual([lane.state, lane.dead, lane.delivered], ["ok", 1, 1]);
  assert.equal((await deliveryOf(box, bad)).attempts.filter(({ counted }) => counted).length, 12);
});

test("mending a wrong path or a wrong key sends everything at once, and a new signing secret does not", async (t) => {
  const answer = ({ url, headers }) =>
    !url.endsWith("?right") ? 404 : headers.authorization === "Bearer b" ? 204 : 401;
  const retry = { base: "1h", patience: "3d" };
  const { box, receiver } = await startHook(t, answer, { retry });
  const receipts = await putOrders(box, range(3));
  const untilTries = (count) =>
    until(`${count} tries each`, async () =>
      (await Promise.all(receipts.map((each) => deliveryOf(box, each)))).every(
        ({ attempts }) => attempts.length === count,
      ),
    );
  await untilTries(1);
  await box.post("/v1/destinations/hook/rotate-secret");
  assert.ok(Date.parse((await box.lane("hook")).next_try_at) > Date.now() + 1_800_000);

  const withKey = (key) =>
    receiver.destination({ url: `${receiver.url}?right`, headers: { Authorization: `Bearer ${key}` }, retry });
  assert.equal((await box.put("/v1/destinations/hook", withKey("a"))).retry.patience, "3d");
  await untilTries(2);
  await box.put("/v1/destinations/hook", withKey("b"));
  assert.equal((await box.drained("hook")).delivered, 3);
  assert.deepEqual(idsTaken(receiver).sort(), ["0", "1", "2"]);
});

test("with nothing owed, retry says that there was nothing to send, and the destination is failing no more", async (t) => {
  const { box, receiver } = await startHook(t);
  await receiver.stop();
  await putOrders(box, [1]);
  await box.untilLane("hook", ({ state }) => state === "failing");
  assert.equal((await box.post("/v1/destinations/hook/retry")).note, undefined);
  await box.post("/v1/deliveries/discard", { destination: "hook" });
  const reply = await box.post("/v1/destinations/hook/retry");
  assert.deepEqual([reply.name, reply.status.state, reply.note], ["hook", "ok", "There was nothing to send"]);
  await box.put("/v1/destinations/hook", reply);
});
