// Meilisearch that is down, slow, wiped or changed behind the box's back.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { deleteOp, fill, inStep, putOp, reconcile, transact } from "../support/indexes.js";
import { isAddition, startMeilisearch, startProxy } from "../support/meilisearch.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

/** A box whose only destination reaches Meilisearch through a proxy. */
async function startBehindProxy(t, fields) {
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t)]);
  const proxy = await startProxy(t, meili);
  await box.delete("/v1/destinations/search");
  await box.put("/v1/destinations/meili", proxy.destination(fields));
  return { box, meili, proxy };
}

const untilDocuments = (meili, count) =>
  until(`${count} documents`, async () => (await meili.documents("things")).length === count);

/** Gives puts and deletes over 2,000 ids, the same on every run. */
function randomOps() {
  const stored = new Set();
  let state = 1;
  const below = (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  return () => {
    const id = `k.${below(2000)}`;
    if (below(3) === 0 && stored.delete(id)) return deleteOp("things", id);
    stored.add(id);
    return putOp("things", id, { [`field${below(3)}`]: below(1000) });
  };
}

test("saturation: Meilisearch down", async (t) => {
  const [box, meili] = await Promise.all([startBox(t), startMeilisearch(t)]);
  await box.put("/v1/destinations/meili", meili.destination());
  const nextOp = randomOps();
  const write = (count) => transact(box, range(count).map(nextOp), 50);

  await write(4000);
  await box.untilLane("meili", (lane) => lane.delivered > 0);
  await write(3000);
  await Promise.all([write(3000), meili.kill()]);
  await write(3000);
  assert.notEqual((await box.untilLane("meili", (lane) => lane.state === "failing")).failing_since, null);
  await Promise.all([write(4000), meili.start()]);
  await write(3000);

  const lane = await box.drained("meili");
  assert.deepEqual([lane.state, lane.dead], ["ok", 0]);
  await meili.assertEquals(box, "things");
});

test("10,000 updates behind a paused index make at most 20 document writes, and 10,000 webhook events", async (t) => {
  const [box, meili, receiver] = await Promise.all([startBox(t), startMeilisearch(t), startReceiver(t)]);
  await box.put("/v1/destinations/meili", meili.destination());
  await box.put("/v1/destinations/hook", receiver.destination({ batch_size: 500 }));
  await box.post("/v1/destinations/meili/pause");
  await transact(
    box,
    range(10_000).map((n) => putOp("things", n % 10, { n })),
  );
  await box.drained("hook");
  assert.equal(new Set(receiver.events().map((event) => event.data.n)).size, 10_000);

  await box.post("/v1/destinations/meili/resume");
  await box.drained("meili");
  const written = (await meili.additions("things")).reduce((sum, task) => sum + task.details.receivedDocuments, 0);
  assert.ok(written <= 20, `${written} documents were written`);
  await meili.assertEquals(box, "things");
});

test("when version 1 fails and version 2 is stored, the index ends on version 2", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t);
  proxy.meddle = async (request, pass) => {
    if (!isAddition(request) || proxy.additions().length > 1) return pass();
    await box.put("/v1/records/things/1", { version: 2 });
    return { status: 500, json: {} };
  };
  await box.put("/v1/records/things/1", { version: 1 });
  await until("a second try", () => proxy.additions().length > 1);
  await box.drained("meili");
  assert.equal((await meili.documents("things"))[0].version, 2);
  assert.equal(proxy.additions().filter((request) => request.json[0].version === 1).length, 1);
});

test("a change that arrives during the write is not swallowed", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t);
  proxy.meddle = async (request, pass) => {
    if (isAddition(request) && request.json[0].version === 1) {
      await box.put("/v1/records/things/1", { version: 2 });
      await box.untilLane("meili", () => true);
    }
    return pass();
  };
  await box.put("/v1/records/things/1?wait=30s", { version: 1 });
  await box.drained("meili");
  assert.equal((await meili.documents("things"))[0].version, 2);
});

test("a task that outlasts the timeout is polled on, also after a restart, and not sent again meanwhile", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t);
  await box.put("/v1/records/things/0?wait=30s", {});
  await box.put("/v1/destinations/meili", proxy.destination({ timeout: "1s" }));
  let slow = null;
  let polls = [];
  proxy.meddle = async (request, pass) => {
    const reply = await pass();
    if (isAddition(request)) slow ??= { ...reply.json, uid: reply.json.taskUid, status: "processing" };
    if (slow && request.url.startsWith("/tasks?")) return { status: 200, json: { results: [slow] } };
    if (request.url !== `/tasks/${slow?.uid}`) return reply;
    polls.push(request.at);
    return { status: 200, json: slow };
  };
  await box.put("/v1/records/things/1", { version: 1 });
  await until("polls long after the timeout", () => polls.at(-1) - polls[0] > 2500);
  assert.equal(proxy.additions().length, 2);

  await box.put("/v1/records/things/1", { version: 2 });
  await box.stop("SIGKILL");
  polls = [];
  await box.start();
  await until("polls after the restart", () => polls.length > 5);
  assert.equal(proxy.additions().length, 2);
  slow.status = "succeeded";
  proxy.meddle = (_request, pass) => pass();
  assert.equal((await box.drained("meili")).dead, 0);
  await meili.assertEquals(box, "things");
});

test("another task under our uid, as on a wiped server, is not taken for success", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t, { retry: { cap: "50ms", max_attempts: 1 } });
  proxy.meddle = async (request, pass) => {
    if (!isAddition(request) || proxy.additions().length > 1) return pass();
    return { status: 202, json: { taskUid: 0, enqueuedAt: "2020-01-01T00:00:00Z" } };
  };
  await box.put("/v1/records/things/1", {});
  assert.equal((await box.drained("meili")).dead, 0);
  await meili.assertEquals(box, "things");
});

test("an index that lost its documents is noticed and refilled", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t, { settings: { stopWords: ["the"] } });
  await fill(box, "things", 20);
  await box.drained("meili");
  let count = 20;
  const writeOne = () => box.put(`/v1/records/things/${count++}`, {});
  const justBeforeOurWrite = (target) => async () => {
    proxy.meddle = async (request, pass) => {
      if (!isAddition(request)) return pass();
      proxy.meddle = (_request, plain) => plain();
      await meili.task("DELETE", target);
      return pass();
    };
    await writeOne();
  };
  const losses = {
    "the server was wiped": async () => {
      await meili.kill();
      await writeOne();
      meili.wipe();
      await meili.start();
    },
    "the server was rolled back": async () => {
      await meili.kill();
      meili.keepCopy();
      await meili.start();
      await writeOne();
      await box.drained("meili");
      await meili.kill();
      meili.rollBack();
      await meili.start();
      await writeOne();
    },
    "it was dropped while the box was off": async () => {
      await box.stop();
      await meili.task("DELETE", "/indexes/things");
      await box.start();
    },
    "it was dropped, and our own write made it again": justBeforeOurWrite("/indexes/things"),
    "it was emptied just before our write": justBeforeOurWrite("/indexes/things/documents"),
  };
  for (const [name, lose] of Object.entries(losses)) {
    await t.test(name, async () => {
      await lose();
      await untilDocuments(meili, count);
      await box.drained("meili");
      await meili.assertEquals(box, "things");
      assert.deepEqual(await meili.get("/indexes/things/settings/stop-words"), ["the"]);
    });
  }
});

test("reconcile counts missing, stale and extra documents, and mends them when asked", async (t) => {
  const { box, meili } = await startBehindProxy(t);
  await fill(box, "things", 10);
  await box.put("/v1/records/things/gone?wait=30s", {});
  const old = new Map((await meili.documents("things")).map((document) => [document._outboxd.id, document]));
  await transact(box, [putOp("things", 4, { name: "newer" }), deleteOp("things", "gone")]);
  await box.put("/v1/records/things/last?wait=30s", {});
  await box.drained("meili");

  const ghost = { _outboxd_key: "ghost", _outboxd: { ...old.get("1")._outboxd, id: "ghost" } };
  await meili.task("POST", "/indexes/things/documents", [old.get("4"), old.get("gone"), ghost]);
  await meili.task(
    "POST",
    "/indexes/things/documents/delete-batch",
    ["5", "6", "7"].map((id) => old.get(id)._outboxd_key),
  );
  const damage = { missing: 3, stale: 1, extra: 2 };
  assert.deepEqual(await reconcile(box, "meili"), damage);
  assert.deepEqual(await reconcile(box, "meili", { repair: true }), damage);
  await box.drained("meili");
  await meili.assertEquals(box, "things");
  assert.deepEqual(await reconcile(box, "meili"), inStep);
});

test("reconcile skips no document when deletes shift the pages under it", async (t) => {
  const { box, meili, proxy } = await startBehindProxy(t);
  await fill(box, "things", 2500, () => ({}));
  await box.drained("meili");
  const first = (await meili.documents("things")).slice(0, 600);
  proxy.meddle = async (request, pass) => {
    if (/documents\?.*offset=[1-9]/.test(request.url) && first.length > 0) {
      const ops = first.splice(0).map((document) => deleteOp("things", document._outboxd.id));
      await box.post("/v1/transactions?wait=30s", { ops });
    }
    return pass();
  };
  assert.deepEqual(await reconcile(box, "meili"), inStep);
  assert.equal(first.length, 0);
  await meili.assertEquals(box, "things");
});

test("a changed prefix fills the new index, and reconcile says when the server can't be read", async (t) => {
  const { box, meili } = await startBehindProxy(t);
  await fill(box, "things", 5);
  await box.drained("meili");
  await box.put("/v1/destinations/meili", meili.destination({ index_prefix: "new_" }));
  await box.drained("meili");
  await meili.assertEquals(box, "things", "new_things");

  await meili.kill();
  const reply = await box.request("POST", "/v1/destinations/meili/reconcile");
  assert.deepEqual([reply.status, reply.json.code], [503, "index_unavailable"]);
});
