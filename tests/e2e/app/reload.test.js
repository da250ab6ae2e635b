// Changes that need no restart.
import assert from "node:assert/strict";
import { X509Certificate } from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import https from "node:https";
import path from "node:path";
import { text } from "node:stream/consumers";
import { describe, test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { idsTaken } from "../support/hook.js";
import { startKafka } from "../support/kafka.js";
import { run, scratchFolder, until } from "../support/process.js";
import { secret, startReceiver } from "../support/receiver.js";

/** Writes the file, sends SIGHUP, and gives what the log has said by the end of the reload. */
async function reload(box, config) {
  const before = box.program.stderr.length;
  fs.writeFileSync(path.join(box.folder, "outboxd.toml"), config);
  box.program.child.kill("SIGHUP");
  await until("the reload", () => /Reloaded|not reloaded/.test(box.program.stderr.slice(before)));
  return box.program.stderr.slice(before);
}

const hook = (name, receiver, more = "") =>
  `[destinations.${name}]\nkind = "webhook"\nurl = "${receiver.destination().url}"\nsecret = "${secret}"\n${more}\n`;
const alertsOf = async (box) => (await box.get("/v1/status")).alerts.map(({ name }) => name);
const write = (box, id) => box.put(`/v1/records/orders/${id}`, {});

describe("reloading", { concurrency: 3 }, () => {
  test("a renewed certificate is served by itself, and its end is a metric and an alert", async (t) => {
    const folder = scratchFolder(t);
    const make = async (name, days) => {
      const [cert, key] = ["pem", "key"].map((ending) => path.join(folder, `${name}.${ending}`));
      const kind = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-subj", `/CN=${name}`];
      await run(t, "openssl", ["req", "-x509", "-nodes", ...kind, "-days", days, "-out", cert, "-keyout", key]);
      const expiry = Date.parse(new X509Certificate(fs.readFileSync(cert)).validTo) / 1000;
      return { cert, key, expiry, config: `[tls]\ncertificate = "${cert}"\nkey = "${key}"` };
    };
    const [old, renewed, other] = [await make("old", "13"), await make("renewed", "90"), await make("other", "15")];
    const box = await startBox(t, { config: old.config });
    const look = async () => {
      const request = https.get(`https://127.0.0.1:${box.port}/metrics`, { agent: false, rejectUnauthorized: false });
      const [reply] = await once(request, "response");
      const name = reply.socket.getPeerCertificate().subject.CN;
      const metrics = await text(reply);
      const expiry = Number(metrics.match(/^outboxd_tls_certificate_expiry_timestamp_seconds (.*)/m)[1]);
      return { name, expiry, alerts: metrics.match(/(?<=^outboxd_alert\{name=")certificate_\w+/gm) ?? [] };
    };
    assert.deepEqual(await look(), { name: "old", expiry: old.expiry, alerts: ["certificate_expiring"] });

    fs.copyFileSync(renewed.cert, old.cert);
    await until("the alert", async () => (await look()).alerts.includes("certificate_unusable"));
    assert.equal((await look()).name, "old");
    fs.copyFileSync(renewed.key, old.key);
    await until("the renewal", async () => (await look()).alerts.length === 0);
    assert.deepEqual(await look(), { name: "renewed", expiry: renewed.expiry, alerts: [] });

    await reload(box, other.config);
    assert.deepEqual(await look(), { name: "other", expiry: other.expiry, alerts: [] });
    assert.match(await reload(box, ""), /tls\.certificate has changed, and needs a restart/);
    assert.equal((await look()).name, "other");
  });

  test("destinations are made, changed and paused, and keep their backlogs", async (t) => {
    const [wrong, right, added] = [await startReceiver(t, () => 502), await startReceiver(t), await startReceiver(t)];
    const box = await startBox(t, { config: hook("erp", wrong) });
    await write(box, "a");
    await until("a try", () => wrong.requests.length > 0);
    await reload(box, hook("erp", right) + hook("audit", added));
    await write(box, "b");
    await Promise.all([box.drained("erp"), box.drained("audit")]);
    assert.deepEqual([idsTaken(right).sort(), idsTaken(added)], [["a", "b"], ["b"]]);

    await reload(box, hook("erp", right));
    assert.equal((await box.lane("audit")).state, "paused");
    await box.stop();
  });

  test("a bad file changes nothing, and is an alert until a good one is read", async (t) => {
    const receiver = await startReceiver(t);
    const good = hook("erp", receiver);
    const box = await startBox(t, { config: good });
    await box.post("/v1/destinations/erp/pause");
    await write(box, "a");
    await box.untilLane("erp", (lane) => lane.pending === 1);
    const changes = `[alerts]\nbacklog_events = 0\n${hook("audit", receiver)}`;
    for (const [mistake, cause] of [
      ["[", /line \d+/],
      ["[backup]\nkeep = 0", /backup\.keep/],
      ['[destinations.x]\nkind = "webhook"\nurl = "$' + '{NOT_SET}"', /NOT_SET is not set/],
      ['[tls]\ncertificate = "absent.pem"\nkey = "absent.key"', /absent\.pem/],
      [hook("search", receiver), /a kind cannot change/],
      [hook("erp", receiver, 'ordering = "strict"'), /has a backlog/],
    ]) {
      assert.match(await reload(box, changes + mistake), cause);
      const { alerts, destinations } = await box.get("/v1/status");
      assert.deepEqual([alerts.map(({ name }) => name), destinations.length], [["reload_failed"], 2]);
      assert.match(alerts[0].detail, cause);
    }
    await reload(box, good);
    assert.deepEqual(await alertsOf(box), []);
  });

  test("alerts, backups, retention and the log level follow, and the log names what needs a restart", async (t) => {
    const box = await startBox(t, { config: "" });
    await box.put("/v1/records/orders/a", {}, { "idempotency-key": "k" });
    const folder = path.join(box.folder, "kept");
    const config = `name = "till-9"\n[disk]\nfloor = "1MiB"\n[alerts]\ndisk_low = "1000TiB"
      [backup]\nevery = "1h"\nfolder = "${folder}"\n[retention]\nevents_age = "1ms"\nidempotency_age = "1ms"`;
    const said = await reload(box, config);
    assert.deepEqual(said.match(/\S+(?= has changed, and needs a restart)/g), ["disk.floor", "name"]);
    assert.deepEqual(await alertsOf(box), ["disk_low"]);
    await until("a backup", async () => (await box.get("/v1/status")).backup.last_at);
    assert.equal(fs.readdirSync(folder).length, 1);
    await until("pruning", async () => (await box.list("/v1/events?type=orders.*")).length === 0);
    await box.put("/v1/records/orders/b", {}, { "idempotency-key": "k" });

    assert.match(await reload(box, '[log]\nlevel = "info"\nformat = "json"'), /log\.format has changed/);
    fs.writeFileSync(path.join(box.folder, "outboxd.toml"), '[log]\nlevel = "error"\n[alerts]\ndisk_low = "1000TiB"');
    box.program.child.kill("SIGHUP");
    await until("the reload", async () => (await alertsOf(box)).includes("disk_low"));
    await box.stop();
    assert.doesNotMatch(box.log, /Stopped/);
  });

  test("a new egress policy holds on connections that are open, and its end frees them at once", async (t) => {
    const [receiver, kafka] = [await startReceiver(t), await startKafka(t)];
    const box = await startBox(t, { config: "" });
    await box.put("/v1/destinations/erp", receiver.destination({ retry: { base: "1h", cap: "1h" } }));
    await box.put("/v1/destinations/central", kafka.destination());
    const names = ["erp", "central"];
    await write(box, "a");
    await Promise.all(names.map((name) => box.drained(name)));

    await reload(box, '[egress]\ndeny = ["127.0.0.0/8"]');
    await write(box, "b");
    for (const name of names) await box.untilLane(name, (lane) => /egress\.deny/.test(lane.last_error));
    assert.deepEqual(idsTaken(receiver), ["a"]);

    await reload(box, "");
    await Promise.all(names.map((name) => box.drained(name)));
    assert.deepEqual([idsTaken(receiver), (await kafka.read()).length], [["a", "b"], 2]);
  });

  test("tokens follow the file", async (t) => {
    const generate = (name) => outboxd(t, ["token", "generate", name, "--scope", "read"]);
    const [first, second] = [await generate("first"), await generate("second")];
    const box = await startBox(t, { config: first.stderr, args: ["--auth", "token"] });
    const statusFor = async ({ stdout }) =>
      (await box.request("GET", "/v1/status", undefined, { authorization: `Bearer ${stdout.trim()}` })).status;
    assert.deepEqual([await statusFor(first), await statusFor(second)], [200, 401]);
    assert.doesNotMatch(await reload(box, second.stderr), /restart/);
    assert.deepEqual([await statusFor(first), await statusFor(second)], [401, 200]);
  });

  test("SIGHUP with no file changes nothing, and the version is a metric", async (t) => {
    const box = await startBox(t);
    await reload(box, "not read");
    const [, version] = (await outboxd(t, ["--version"])).stdout.trim().split(" ");
    assert.ok((await box.request("GET", "/metrics")).text.includes(`outboxd_build_info{version="${version}"} 1\n`));
    assert.deepEqual(await alertsOf(box), []);
  });
});
