// Pruning on a bucket with versions, where a plain removal only hides an object.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { plainRights, s3Error, s3Replica, startMinio, startRelay } from "../support/minio.js";
import { range, scratchFolder, until } from "../support/process.js";
import { replicated, untilAlert } from "../support/replica.js";

const allRights = [...plainRights, "s3:ListBucketVersions", "s3:DeleteObjectVersion"];
const denied = s3Error(403, "AccessDenied");
const onVersionListings = (fault) => (request) => (request.query.has("versions") ? fault : null);

const configFor = (server, prefix, fields) =>
  s3Replica(server.endpoint, prefix, { every: "50ms", keep: "1s", allow_unencrypted: true, ...fields });

/** Stores `count` records, each in an object of its own. */
async function fill(box, count) {
  for (const id of range(count)) {
    await box.put(`/v1/records/orders/${id}`, { at: Date.now() });
    await replicated(box);
  }
}

async function restore(t, config, dataDir = path.join(scratchFolder(t), "data")) {
  const file = path.join(scratchFolder(t), "outboxd.toml");
  fs.writeFileSync(file, config);
  const url = config.match(/^url = "(.*)"/m)[1];
  const { code, stdout, stderr } = await outboxd(t, ["restore", url, "--data-dir", dataDir, "--config", file]);
  assert.equal(code, 0, stderr);
  return stdout;
}

/** Has two rounds of pruning remove objects, so that the first has ended, and checks that it raised no alert. */
async function assertPrunesQuietly(box, minio, prefix) {
  const seen = new Set();
  for (const _ of range(2)) {
    await fill(box, 1);
    const newest = (await minio.keys(prefix)).at(-1);
    await until("the newest object to be pruned", async () => {
      await fill(box, 1);
      for (const { name } of (await box.get("/v1/status")).alerts) seen.add(name);
      return !(await minio.keys(prefix)).includes(newest);
    });
  }
  assert.ok(!seen.has("replica_not_pruned"));
  assert.doesNotMatch(box.program.stderr, /cannot be pruned/);
}

test("a replica on a bucket", async (t) => {
  const minio = await startMinio(t);
  const versionsOf = async (prefix, keys) => (await minio.versions(prefix)).filter(({ key }) => keys.includes(key));
  const untilGone = (prefix, keys) =>
    until("every version to go", async () => (await versionsOf(prefix, keys)).length === 0);
  const hide = async (key) => assert.equal((await minio.call("DELETE", `/${key}`)).status, 204);

  await t.test("without versions needs no right to them", async (t) => {
    // MinIO lets whoever may list objects list versions. Amazon does not.
    const relay = await startRelay(t, minio, onVersionListings(denied));
    const box = await startBox(t, { config: configFor(relay, "plain", await minio.session(plainRights)) });
    await assertPrunesQuietly(box, minio, "plain/");
    assert.ok(relay.requests.some(({ query }) => query.has("versions")));
  });

  await t.test("whose server has no versions is pruned as ever", async (t) => {
    const relay = await startRelay(t, minio, onVersionListings(s3Error(501, "NotImplemented")));
    await assertPrunesQuietly(await startBox(t, { config: configFor(relay, "simple") }), minio, "simple/");
    assert.ok(relay.requests.some(({ query }) => query.has("versions")));
  });

  await minio.setVersioning("Enabled");

  await t.test("with versions keeps none of an object that held an erased record", async (t) => {
    // An upload whose answer is lost is sent again, and makes a second version.
    const faults = ["lose", "lose"];
    const relay = await startRelay(t, minio, ({ method }) => (method === "PUT" ? faults.shift() : null));
    const session = await minio.session(allRights);
    const box = await startBox(t, { config: configFor(relay, "erased", { ...session, keep: "1h" }) });
    await box.put("/v1/records/people/1", { name: "Wilhelmina" });
    await fill(box, 10);
    const held = await minio.keys("erased/");
    assert.ok((await minio.versions("erased/")).length > held.length);
    const others = ["erased/notes", `${held[0]}.copy`];
    for (const key of others) {
      await minio.call("PUT", `/${key}`, "theirs");
      await hide(key);
    }
    await box.delete("/v1/records/people/1?erase=true");
    await box.restart("SIGTERM", { config: configFor(relay, "erased", session) });
    await untilGone("erased/", held);
    await box.stop();
    assert.ok(relay.requests.some(({ query }) => query.has("version-id-marker")));
    assert.equal((await versionsOf("erased/", others)).length, 4);
    assert.match(await restore(t, configFor(relay, "erased")), /^Restored 10 records/);
  });

  await t.test(
    "with versions loses those that plain removals left, also in a branch that is hidden whole",
    async (t) => {
      const relay = await startRelay(t, minio);
      const config = configFor(relay, "left", { keep: "1h" });
      const box = await startBox(t, { config });
      await fill(box, 6);
      await box.stop();
      fs.rmSync(box.dataDir, { recursive: true });
      await restore(t, config, box.dataDir);
      const earlier = await minio.keys("left/");
      await box.start();
      await replicated(box);
      await box.stop();
      for (const key of earlier) await hide(key);

      await box.start({ config: configFor(relay, "left") });
      await untilGone("left/", earlier);
      await box.stop();
      assert.match(await restore(t, config), /^Restored 6 records/);
    },
  );

  await t.test("with versions keeps those of an object that is needed, and was removed by mistake", async (t) => {
    const relay = await startRelay(t, minio);
    const box = await startBox(t, { config: configFor(relay, "mistake", { keep: "1h" }) });
    await fill(box, 3);
    await box.stop();
    // It bears the number of the first object that is needed, which stays while no snapshot can be uploaded.
    const [first] = await minio.keys("mistake/");
    const twin = first.replace(/-\d{13}-/, "-1000000000000-").replace(/-r\w*$/, "-r");
    await minio.call("PUT", `/${twin}`, "needed");
    await hide(twin);
    relay.requests.length = 0;
    relay.fault = ({ method }) => (method === "PUT" ? denied : null);
    await box.start({ config: configFor(relay, "mistake") });
    const isSweep = ({ query }) => query.has("versions") && query.get("prefix").endsWith("/");
    await until("two looks at the versions", () => relay.requests.filter(isSweep).length >= 2);
    assert.equal((await versionsOf("mistake/", [twin])).length, 2);
  });

  for (const [prefix, right, fault] of [
    ["unlisted", "list", onVersionListings(denied)],
    ["undeleted", "delete", ({ query }) => (query.has("versionId") ? denied : null)],
  ]) {
    await t.test(`with versions that it may not ${right} alerts, also after a restart, until it may`, async (t) => {
      const relay = await startRelay(t, minio, fault);
      const box = await startBox(t, { config: configFor(relay, prefix, { keep: "1h" }) });
      await fill(box, 2);
      const held = await minio.keys(`${prefix}/`);
      await box.restart("SIGTERM", { config: configFor(relay, prefix) });
      const { detail } = await untilAlert(box, "replica_not_pruned");
      assert.match(detail, /version.*AccessDenied.*s3:ListBucketVersions and s3:DeleteObjectVersion/);
      await until("the objects to be hidden", async () => !(await minio.keys(`${prefix}/`)).includes(held[0]));

      await box.restart();
      await until("another try", () => /cannot be pruned now: .*version/.test(box.program.stderr));
      assert.ok((await box.get("/v1/status")).alerts.some(({ name }) => name === "replica_not_pruned"));
      assert.equal((await versionsOf(`${prefix}/`, [held[0]])).length, 2);

      relay.fault = () => null;
      await untilGone(`${prefix}/`, held);
      await untilAlert(box, "replica_not_pruned", false);
    });
  }

  await t.test("whose versions are suspended loses the earlier ones", async (t) => {
    const box = await startBox(t, { config: configFor(minio, "suspended", { keep: "1h" }) });
    await fill(box, 1);
    await minio.setVersioning("Suspended");
    await fill(box, 1);
    const held = await minio.keys("suspended/");
    await box.restart("SIGTERM", { config: configFor(minio, "suspended") });
    await untilGone("suspended/", held);
  });
});
