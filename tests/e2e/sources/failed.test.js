// Messages that cannot be stored.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { MiB } from "../support/disk.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { demandAmounts, postSigned, resultOf, sourceStatus, startInbox, stripeSource } from "../support/inbox.js";
import { assertProblem } from "../support/problem.js";
import { inParallel, range, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica, replicated, untilAlert } from "../support/replica.js";

const failedOf = (box) => box.list("/v1/sources/pay/failed");
const subjectsOf = async (box) => (await failedOf(box)).map((message) => message.subject);

async function startStrictInbox(t, fields, options) {
  const box = await startInbox(t, fields, options);
  await demandAmounts(box);
  return box;
}

test("one is kept with its reason, raises source_failing, and is stored by a retry", async (t) => {
  const box = await startStrictInbox(t);
  const chat = await startReceiver(t);
  await box.put("/v1/destinations/chat", chat.destination({ events: ["outboxd.alert.*"] }));
  const reply = await postSigned(box, { id: "a", card: "4242" });
  assert.deepEqual([reply.status, reply.json], [202, { result: "kept", id: "a", code: "schema_violation" }]);
  assert.equal(await resultOf(box, { id: "a", card: "4242" }), "repeat");
  await until("the alert", () => chat.events().length > 0);
  const { name, source, detail } = chat.events()[0].data;
  assert.deepEqual([name, source], ["source_failing", "pay"]);
  assert.equal(detail, "pay is failing: 1 message could not be stored, and is kept");

  await box.restart("SIGKILL");
  const metrics = (await box.request("GET", "/metrics")).text;
  assert.match(metrics, /^outboxd_source_failed_messages{source="pay"} 1$/m);
  assert.match(metrics, /^outboxd_source_state{source="pay",state="failing"} 1$/m);
  assert.equal((await box.get("/v1/status")).overall.state, "critical");
  assert.deepEqual(await box.post("/v1/sources/pay/retry"), { retried: 1, stored: 0, superseded: 0, failed: 1 });
  const [kept] = await failedOf(box);
  assert.deepEqual([kept.body, kept.attempts], ['{"id":"a","card":"4242"}', 2]);
  assert.match(kept.reason, /amount/);

  await box.delete("/v1/collections/payments");
  assert.equal((await box.post("/v1/sources/pay/retry")).stored, 1);
  assert.deepEqual(await box.get("/v1/records/payments/a"), { id: "a", card: "4242" });
  await untilAlert(box, "source_failing", false);
});

test("a retry keeps the order of one record's messages, and overwrites no later version", async (t) => {
  const box = await startStrictInbox(t, { id: "{{of}}" });
  for (const [n, of] of ["a", "a", "b"].entries()) await postSigned(box, { id: `evt_${n}`, of, n });
  await postSigned(box, { id: "evt_3", of: "b", n: 3, amount: 1 });
  await box.delete("/v1/collections/payments");
  assert.deepEqual(await box.post("/v1/sources/pay/retry"), { retried: 3, stored: 2, superseded: 1, failed: 0 });
  assert.deepEqual(
    (await box.list("/v1/records/payments")).map((record) => record.data.n),
    [1, 3],
  );
});

test("a retry brings back no record that was deleted since, and stores what came after the deletion", async (t) => {
  const box = await startStrictInbox(t, { id: "{{of}}" });
  for (const of of ["a", "b"]) {
    await postSigned(box, { id: `made ${of}`, of, amount: 1 });
    await postSigned(box, { id: `failed ${of}`, of });
    await box.delete(`/v1/records/payments/${of}`);
  }
  await postSigned(box, { id: "later b", of: "b" });
  await box.restart("SIGKILL");
  await box.delete("/v1/collections/payments");
  assert.deepEqual(await box.post("/v1/sources/pay/retry"), { retried: 3, stored: 1, superseded: 2, failed: 0 });
  assert.deepEqual(
    (await box.list("/v1/records/payments")).map((record) => record.data.id),
    ["later b"],
  );
});

test("a retry yields to a later version that has expired, and not to an earlier one", async (t) => {
  const box = await startStrictInbox(t, { id: "{{of}}" });
  await postSigned(box, { id: "earlier a", of: "a", amount: 1 });
  for (const of of ["a", "b"]) await postSigned(box, { id: `failed ${of}`, of });
  await postSigned(box, { id: "later b", of: "b", amount: 1 });
  await box.put("/v1/collections/payments?at_most=2", { expire_after: "1s" });
  await until("the expiry", async () => (await box.list("/v1/records/payments")).length === 0);
  await box.delete("/v1/collections/payments");
  assert.deepEqual(await box.post("/v1/sources/pay/retry"), { retried: 2, stored: 1, superseded: 1, failed: 0 });
  assert.equal((await box.get("/v1/records/payments/a")).id, "failed a");
});

test("a discard takes what was counted, and lets the provider send it again", async (t) => {
  const box = await startStrictInbox(t);
  for (const id of ["a", "b"]) await postSigned(box, { id });
  const counted = await box.post("/v1/sources/pay/discard", { dry_run: true, through: "now" });
  await postSigned(box, { id: "c" });
  assert.deepEqual(await box.post("/v1/sources/pay/discard", { through: counted.through }), counted);
  assert.deepEqual(await subjectsOf(box), ["payments/c"]);
  assert.equal(await resultOf(box, { id: "a", amount: 1 }), "stored");
  assertProblem(await box.request("POST", "/v1/sources/pay/discard", { ids: ["x"] }), 422, "invalid_field");
  assertProblem(await box.request("DELETE", "/v1/sources/pay?at_most=0"), 409, "source_conflict", /1 failed message/);
  assert.deepEqual(await subjectsOf(box), ["payments/c"]);
});

test("past 1,000 messages or 16 MiB the sender is told to try again, and sound messages go on", async (t) => {
  const box = await startStrictInbox(t);
  for (const [count, note] of [
    [1000, ""],
    [16, "x".repeat(MiB - 1000)],
  ]) {
    await inParallel(range(count), 8, async (n) => assert.equal(await resultOf(box, { id: `${n}`, note }), "kept"));
    assertProblem(await postSigned(box, { id: `over${count}`, note }), 503, "overloaded", /no room/);
    assert.equal(await resultOf(box, { id: `over${count}`, amount: 1 }), "stored");
    assert.deepEqual(await box.post("/v1/sources/pay/discard"), { discarded: count });
  }
  assert.equal((await sourceStatus(box)).turned_away, 2);
});

test("an erasure takes the record's failed messages out of the files, and out of a restored backup", async (t) => {
  const box = await startStrictInbox(t);
  for (const id of ["a", "b"]) await postSigned(box, { id, name: `Ada of ${id}` });
  const backup = path.join(scratchFolder(t), "backup.db");
  assert.equal((await outboxd(t, ["backup", backup, "--data-dir", box.dataDir])).code, 0);
  await box.delete("/v1/records/payments/a?erase=true");
  await postSigned(box, { id: "lost" });
  assert.deepEqual(await subjectsOf(box), ["payments/b", "payments/lost"]);
  const lost = (await failedOf(box)).at(-1);
  await wiped(box);
  assert.deepEqual(filesHolding(box.dataDir, "Ada of a"), []);

  await box.stop();
  const restored = await outboxd(t, ["restore", backup, "--data-dir", box.dataDir, "--force"]);
  assert.equal(restored.code, 0, restored.stderr);
  await box.start();
  assert.deepEqual(await subjectsOf(box), ["payments/b"]);
  assert.equal(await resultOf(box, { id: "a", amount: 1 }), "repeat");
  await postSigned(box, { id: "c" });
  assert.ok((await failedOf(box)).at(-1).id > lost.id, "an id is not given twice");
});

test("a retry does not bring back an erased record that the message had not named", async (t) => {
  const box = await startInbox(t, { id: "{{slip}}" });
  for (const of of ["a", "b"]) assert.equal(await resultOf(box, { id: `evt_${of}`, of }), "kept");
  await box.delete("/v1/records/payments/a?erase=true");
  await box.put("/v1/sources/pay", { ...(await box.get("/v1/sources/pay")), id: "{{of}}" });
  assert.deepEqual(await box.post("/v1/sources/pay/retry"), { retried: 2, stored: 1, superseded: 1, failed: 0 });
  assertProblem(await box.request("GET", "/v1/records/payments/a"), 404, "not_found");
});

test("the replica restores sources, repeats and failed messages, and --paused pauses the sources", async (t) => {
  const replica = await folderReplica(t);
  const box = await startBox(t, { config: replica.config });
  await replicated(box);
  await box.stop();
  const writer = await startStrictInbox(t, {}, { config: replica.config, dataDir: box.dataDir });
  await postSigned(writer, { id: "a", amount: 1 });
  await writer.delete("/v1/records/payments/a");
  await postSigned(writer, { id: "b" });
  await replicated(writer);

  const dataDir = path.join(scratchFolder(t), "data");
  assert.match((await replica.restore(dataDir, "--paused")).stdout, /The source pay is paused/);
  const copy = await startBox(t, { dataDir, config: replica.key.config });
  assert.deepEqual(await failedOf(copy), await failedOf(writer));
  assert.equal((await postSigned(copy, { id: "a" })).status, 503);
  await copy.post("/v1/sources/pay/resume");
  assert.equal(await resultOf(copy, { id: "a", amount: 1 }), "repeat");
});

test("damaged settings are mended, and a damaged message is listed as lost and never stored", async (t) => {
  const box = await startStrictInbox(t);
  for (const id of ["a", "b"]) await postSigned(box, { id, pays: `to ${id} 100` });
  await box.stop();
  const file = path.join(box.dataDir, "outboxd.db");
  const bytes = fs.readFileSync(file, "latin1");
  const harmed = bytes.replaceAll("to a 100", "to a 900").replace('"collection":"payments"', '"collection":"paymentz"');
  fs.writeFileSync(file, harmed, "latin1");
  await box.start();
  await box.delete("/v1/collections/payments");
  await until("the repair", async () => (await box.request("POST", "/v1/sources/pay/retry")).status === 200);
  assert.deepEqual(
    (await box.list("/v1/records/payments")).map((record) => record.data.pays),
    ["to b 100"],
  );
  assert.match(JSON.stringify(await box.list("/v1/damage")), /table sources was damaged, and is mended/);
  await untilAlert(box, "data_lost");
  assert.equal(await resultOf(box, { id: "a" }), "stored");
});

test("a repair of the running box pauses a source whose settings it cannot mend", async (t) => {
  const box = await startInbox(t);
  await box.restart("SIGTERM");
  const file = path.join(box.dataDir, "outboxd.db");
  const bytes = fs.readFileSync(file, "latin1");
  const descriptor = fs.openSync(file, "r+");
  // The row, and its spare.
  for (const { index } of bytes.matchAll(/"collection":"payments"/g)) {
    fs.writeSync(descriptor, '"collection":"paymentz"', index);
  }
  fs.closeSync(descriptor);
  const { reason } = await until("the pause", async () => {
    // A commit makes readers drop the pages that they hold.
    await box.post("/v1/records/notes", {});
    const status = await sourceStatus(box);
    return status.state === "paused" && status;
  });
  assert.match(reason, /may have been damaged/);
  assert.equal((await postSigned(box, { id: "a" })).status, 503);
  await box.put("/v1/sources/pay", stripeSource);
  await box.post("/v1/sources/pay/resume");
  assert.equal(await resultOf(box, { id: "a" }), "stored");
  assert.deepEqual(await box.get("/v1/records/payments/a"), { id: "a" });
});
