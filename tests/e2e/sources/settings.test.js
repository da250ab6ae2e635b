// Making, changing and removing sources: by the API, the file and the commands.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { filesHolding } from "../support/erasure.js";
import {
  demandAmounts,
  inboxSecret,
  postSigned,
  resultOf,
  sourceStatus,
  startInbox,
  stripeSource,
} from "../support/inbox.js";
import { makeKey } from "../support/keys.js";
import { assertProblem } from "../support/problem.js";
import { root, scratchFolder, until } from "../support/process.js";
import { untilAlert } from "../support/replica.js";

const [, manualsFile] = fs.readFileSync(path.join(root, "docs/sources.md"), "utf8").match(/```toml\n(.*?)```/s);
const inFile = manualsFile.replace("[sources.stripe]", "[sources.pay]");
const env = { STRIPE_SECRET: inboxSecret };

test("a mistake is refused by its field, and there is no inbox without a signature", async (t) => {
  const box = await startBox(t);
  for (const [fields, field] of [
    [{ kind: "pigeon" }, "kind"],
    [{ verify: undefined }, "verify"],
    [{ verify: "none" }, "verify"],
    [{ secret: undefined }, "secret"],
    [{ secret: "" }, "secret"],
    [{ secret: "********" }, "secret"],
    [{ verify: "standard", secret: "whsec_!" }, "secret"],
    [{ verify: "hmac", encoding: "hex" }, "header"],
    [{ verify: "hmac", header: "X-Signature" }, "encoding"],
    [{ header: "X-Signature" }, "header"],
    [{ collection: "outboxd" }, "collection"],
    [{ id: "{{open" }, "id"],
    [{ headers: ["a b"] }, "headers"],
    [{ tolerance: "2d" }, "tolerance"],
    [{ colour: "red" }, "colour"],
  ]) {
    const reply = await box.request("PUT", "/v1/sources/pay", { ...stripeSource, ...fields });
    assert.deepEqual([reply.status, reply.json.field], [422, field], reply.text);
  }
  assert.deepEqual(await box.list("/v1/sources"), []);
  const { fields } = (await box.get("/v1/kinds")).sources.find((kind) => kind.name === "webhook");
  assert.equal(fields.find((field) => field.name === "secret").secret, true);
});

test("what GET gives can be PUT back under its tag, and shows no secret", async (t) => {
  const box = await startInbox(t);
  const { json, text, headers } = await box.request("GET", "/v1/sources/pay");
  assert.ok(!text.includes(inboxSecret));
  const pinned = { "if-match": headers.etag };
  await box.put("/v1/sources/pay", { ...json, collection: "takings" }, pinned);
  assertProblem(await box.request("DELETE", "/v1/sources/pay", undefined, pinned), 412, "version_conflict");
  await postSigned(box, { id: "a" });
  await box.delete("/v1/sources/pay");
  assertProblem(await postSigned(box, { id: "b" }), 404, "not_found");
  assert.deepEqual(await box.get("/v1/records/takings/a"), { id: "a" });
  assert.ok(!box.log.includes(inboxSecret));
});

test("the file makes, changes and pauses a source at each reload, and a bad one changes nothing", async (t) => {
  const box = await startBox(t, { config: inFile, env });
  const file = path.join(box.folder, "outboxd.toml");
  const reload = (config) => {
    fs.writeFileSync(file, config);
    box.program.child.kill("SIGHUP");
  };
  assert.equal(await resultOf(box, { id: "a" }), "stored");
  assertProblem(await box.request("DELETE", "/v1/sources/pay"), 409, "managed_by_file");

  reload(`${inFile}tolerance = "soon"`);
  assert.match((await untilAlert(box, "reload_failed")).detail, /sources\.pay: tolerance/);
  assert.match(
    (await outboxd(t, ["check", "--config", file], { env: { ...process.env, ...env } })).stderr,
    /tolerance/,
  );
  assert.equal(await resultOf(box, { id: "b" }), "stored");

  reload("");
  await until("the pause", async () => (await sourceStatus(box)).state === "paused");
  reload(inFile.replace('"payments"', '"takings"'));
  await until("the return", async () => (await sourceStatus(box)).state === "ok");
  await postSigned(box, { id: "c" });
  assert.deepEqual(await box.get("/v1/records/takings/c"), { id: "c" });
  assert.doesNotMatch(box.log, /needs a restart/);

  const backup = ["backup", path.join(box.folder, "backup.db"), "--data-dir", box.dataDir, "--config", file];
  assert.equal((await outboxd(t, backup)).code, 0, "a backup needs none of the sources' variables");
});

test("a key seals a source's secret, and without the key the source asks for its settings", async (t) => {
  const [box, key] = [await startInbox(t), await makeKey(t)];
  await box.restart("SIGTERM", { config: key.config });
  await key.rotate();
  await box.restart();
  assert.equal(await resultOf(box, { id: "a" }), "stored");
  await box.stop();
  assert.deepEqual(filesHolding(box.dataDir, inboxSecret), []);

  const [backup, dataDir] = ["backup.db", "data"].map((name) => path.join(scratchFolder(t), name));
  await outboxd(t, ["backup", backup, "--data-dir", box.dataDir]);
  const restored = await outboxd(t, ["restore", backup, "--data-dir", dataDir, "--without-key"]);
  assert.match(restored.stdout, /The source pay needs its settings again/, restored.stderr);
  const copy = await startBox(t, { dataDir });
  assert.match((await untilAlert(copy, "source_failing")).detail, /sealed/);
  assert.equal((await postSigned(copy, { id: "b" })).status, 503);
  await copy.put("/v1/sources/pay", stripeSource);
  assert.equal(await resultOf(copy, { id: "a" }), "repeat");
  assert.equal((await sourceStatus(copy)).state, "ok");
});

test("the commands manage a source and its failed messages", async (t) => {
  const box = await startBox(t);
  const says = async (words, pattern, code = 0) => {
    const result = await outboxd(t, [...words, "--url", box.url]);
    assert.equal(result.code, code, result.stderr);
    assert.match(result.stdout + result.stderr, pattern);
  };
  await says(["sources"], /There are no sources/);
  await says(["kinds", "webhook", "--sources"], /^verify +string +required/m);
  await says(["sources", "put", "pay", JSON.stringify(stripeSource)], /^inbox +\/v1\/inbox\/pay$/m);
  await says(["sources", "show", "pay"], /^secret +\*{8}$/m);
  await demandAmounts(box);
  for (const id of ["a", "b"]) await postSigned(box, { id });
  await says(["sources", "list"], /^pay +webhook +failing +0 +2 +api/m);
  await says(["status"], /^pay +webhook +failing .* 2 messages could not be stored/m);
  await says(["sources", "failed", "pay"], /^2 .* payments\/b +1 .*amount/m);
  await says(["sources", "retry", "pay", "--dry-run"], /Would retry 2 messages/);
  await says(["sources", "retry", "pay"], /0 stored, 0 superseded, 2 failed again/, 1);
  await says(["sources", "discard", "pay", "1"], /Discarded 1 message/);
  await says(["sources", "pause", "pay"], /Paused pay/);
  await says(["sources", "resume", "pay"], /Resumed pay/);
  await says(["sources", "delete", "pay", "--at-most", "0"], /has 1 failed message/, 1);
  await says(["sources", "delete", "pay"], /Deleted pay/);
});
