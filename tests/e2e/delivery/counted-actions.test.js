// An action that was given a bound or a precondition touches only what was counted, by the API and by the commands.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { outboxd } from "../support/box.js";
import { putOrders, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

const hook = "/v1/destinations/hook";
const later = range(20).map((n) => `later-${n}`);

/** Runs a command line against the box. */
const terminal = (t, box) => (line) => outboxd(t, [...line.split(" "), "--url", box.url]);

describe("a counted action", { concurrency: 3 }, () => {
  for (const [command, status, paused, counted, said] of [
    ["dead-letters discard --destination hook", 422, false, "dead", "Discarded 4 dead letters."],
    ["dead-letters redrive", 422, false, "dead", "Redrove 4 dead letters."],
    ["deliveries discard --destination hook", 204, true, "pending", "Discarded 4 deliveries."],
    ["destinations replay hook", 204, false, "delivered", "Replaying 4 events."],
  ]) {
    test(`${command} leaves out what came after its dry run`, async (t) => {
      const { box, receiver } = await startHook(t, () => status);
      const run = terminal(t, box);
      if (paused) await box.post(`${hook}/pause`);
      await putOrders(box, range(4));
      await box.untilLane("hook", (lane) => lane[counted] === 4);
      const [bound] = /--through \d+/.exec((await run(`${command} --dry-run`)).stderr);
      await putOrders(box, later);
      await box.untilLane("hook", (lane) => lane[counted] === 24);

      receiver.answer = () => 204;
      assert.equal((await run(`${command} ${bound}`)).stdout, `${said}\n`);
      await box.untilLane("hook", (lane) => lane[counted] === (counted === "delivered" ? 28 : 20));
    });
  }

  test("a bound of nothing takes nothing, is told only when asked for, and must be one", async (t) => {
    const { box } = await startHook(t, () => 422);
    const redrive = "/v1/dead-letters/redrive";
    assert.deepEqual(await box.post(redrive, { dry_run: true, through: "now" }), {
      redriven: 0,
      superseded: 0,
      through: 0,
    });
    await putOrders(box, [1]);
    await box.untilLane("hook", (lane) => lane.dead === 1);
    assert.deepEqual(await box.post(redrive, { through: 0 }), { redriven: 0, superseded: 0, through: 0 });
    assert.deepEqual(await box.post(redrive, { ids: ["dl_1"], through: 0 }), {
      redriven: 0,
      superseded: 0,
      through: 0,
    });
    assert.deepEqual(await box.post(redrive, { dry_run: true }), { redriven: 1, superseded: 0 });
    for (const through of ["soon", -1, 1.5, true]) {
      assertProblem(await box.request("POST", redrive, { through }), 422, "invalid_field", /through/);
    }
  });

  test("a backfill counts what matches, and keeps its bound across a restart", async (t) => {
    const fields = { events: ["orders.*"], where: { paid: true } };
    const { box, receiver } = await startHook(t, () => 204, fields);
    await putOrders(box, range(600), (id) => ({ paid: id === 7 || id === 599 }));
    await box.drained("hook");
    const { stdout, stderr } = await terminal(t, box)("destinations backfill hook --dry-run");
    assert.equal(stdout, "Would send 2 of 600 records.\n");
    const through = Number(/--through (\d+)/.exec(stderr)[1]);
    await putOrders(box, later, () => ({ paid: true }));
    await box.drained("hook");

    // So near the free-space floor, a backfill is noted but stands still.
    const { free_bytes } = (await box.get("/v1/status")).disk;
    await box.restart("SIGTERM", { config: `disk.floor = "${Math.round((free_bytes * 0.9) / 1024)}KiB"` });
    await box.post(`${hook}/backfill`, { through });
    assert.equal((await box.lane("hook")).backfill.done, 0);
    await box.restart("SIGKILL", { config: "" });
    await box.drained("hook");
    const snapshots = receiver.events().filter(({ type }) => type === "orders.snapshot");
    assert.deepEqual(snapshots.map((event) => event.record_id).sort(), ["599", "7"]);
  });

  test("a backfill sends what it counted, also what has changed since", async (t) => {
    const { box, receiver } = await startHook(t, () => 204, { events: ["orders.created"] });
    await putOrders(box, range(40));
    await box.drained("hook");
    const { through } = await box.post(`${hook}/backfill`, { dry_run: true, through: "now" });
    await putOrders(box, range(10), () => ({ paid: true }));
    await putOrders(box, later);
    await box.post(`${hook}/backfill`, { through });
    await box.drained("hook");
    const snapshots = receiver.events().filter(({ type }) => type === "orders.snapshot");
    assert.deepEqual(snapshots.map((event) => event.record_id).sort(), range(40).map(String).sort());
    assert.equal(snapshots.filter(({ data }) => data.paid).length, 10);
  });

  test("a delete gives up no more than at_most, dead letters included", async (t) => {
    const { box } = await startHook(t, () => 422);
    await putOrders(box, [1]);
    await box.untilLane("hook", (lane) => lane.dead === 1);
    await box.post(`${hook}/pause`);
    await putOrders(box, later);
    const refused = await box.request("DELETE", `${hook}?at_most=20`);
    assertProblem(refused, 409, "destination_conflict", /20 pending deliveries and 1 dead letter/);

    await putOrders(box, [2]);
    await box.untilLane("hook", (lane) => lane.pending === 21);
    const run = terminal(t, box);
    assert.equal((await run("destinations delete hook --at-most 21")).code, 1);
    assert.equal((await run("destinations delete hook --at-most 22")).stdout, "Deleted hook.\n");
  });

  test("an ETag follows the settings, the secret and the destination's life, and not its traffic", async (t) => {
    const { box, receiver } = await startHook(t);
    const read = async () => (await box.request("GET", hook)).headers.etag;
    const put = (tag) => box.request("PUT", hook, receiver.destination(), { "if-match": tag });
    const first = await read();
    await putOrders(box, [1]);
    await box.restart();
    assert.equal((await put(first)).headers.etag, first);

    await box.post(`${hook}/rotate-secret`, {}, { "if-match": first });
    for (const action of ["rotate-secret", "replay", "backfill"]) {
      assert.equal((await box.request("POST", `${hook}/${action}`, {}, { "if-match": first })).status, 412, action);
    }
    assert.equal((await put(first)).status, 412);
    assert.equal((await put(await read())).status, 200);
    await box.call("DELETE", hook, undefined, { "if-match": first });
    assert.equal((await put(first)).status, 412);
    await box.put(hook, receiver.destination());
    assert.equal((await put(first)).status, 412);

    const run = terminal(t, box);
    const [, tag] = /^etag +(\w+)$/m.exec((await run("destinations show hook")).stdout);
    const change = `destinations put hook ${JSON.stringify(receiver.destination({ concurrency: 2 }))} --if-match ${tag}`;
    assert.equal((await run(change)).code, 0);
    assert.match((await run(change)).stderr, /If-Match does not hold/);
  });

  test("a secret that was typed onto its mask is refused", async (t) => {
    const { box, receiver } = await startHook(t, undefined, { headers: { "X-Key": "old key" } });
    for (const [fields, path] of [
      [{ headers: { "X-Key": "********new key" } }, "headers.X-Key"],
      [{ url: "http://********more@127.0.0.1:9/" }, "url"],
    ]) {
      const reply = await box.request("PUT", hook, receiver.destination(fields));
      assertProblem(reply, 422, "invalid_field", /mask and more/);
      assert.equal(reply.json.field, path);
    }
  });
});
