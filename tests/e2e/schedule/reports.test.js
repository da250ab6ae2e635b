// Scheduled events that repeat, and reports.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { assertProblem } from "../support/problem.js";
import { range, scratchFolder, until } from "../support/process.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const takings = { collection: "orders", group_by: ["till"], sum: ["total"] };

async function untilEvents(box, type, count) {
  const list = () => box.list(`/v1/events?type=${type}`);
  await until(`${count} of ${type}`, async () => (await list()).length >= count);
  const events = await list();
  assert.equal(events.length, count);
  return events;
}

/** A box that is started at that time by its calendar. */
async function startAt(t, time, options = {}) {
  const clock = settableClock(t);
  clock.setTo(time);
  const box = await startBox(t, { ...options, env: { ...clock.env, ...options.env } });
  const restartAt = async (later, whileOff = () => {}) => {
    await box.stop("SIGKILL");
    await whileOff();
    clock.setTo(later);
    await box.start();
  };
  return { box, restartAt };
}

test("a report goes at local time through summer time, nights off and a restore, with each record once", async (t) => {
  const { box, restartAt } = await startAt(t, "2031-03-29T12:00:00Z");
  const event = { key: "day", repeat: "0 22 * * *", tz: "Europe/Berlin" };
  const report = { ...takings, avg: ["total"], where: { void: { not: true } } };
  const receipt = await box.post("/v1/events", { ...event, type: "till.takings", data: { shop: 3 }, report });
  assert.deepEqual(receipt, { key: "day", deliver_at: "2031-03-29T21:00:00.000Z" });
  await box.post("/v1/events", { ...event, key: "bell", type: "till.closed" });
  const orders = [{ total: 2 }, { total: 4 }, { total: "500.00" }, { total: 9, void: true }];
  for (const order of orders) await box.post("/v1/records/orders", { till: 1, ...order });

  await restartAt("2031-03-29T21:30:00Z");
  const [{ data: first }] = await untilEvents(box, "till.takings", 1);
  await untilEvents(box, "till.closed", 1);
  const [{ group, count, sum, avg }] = first.items;
  assert.deepEqual([first.shop, group, count, sum, avg], [3, { till: 1 }, 3, { total: 6 }, { total: 3 }]);
  assert.deepEqual([first.to, first.left_out], ["2031-03-29T22:00:00+01:00", 1]);
  const shown = await box.get("/v1/scheduled/day");
  assert.deepEqual(shown, { ...shown, ...event, report, deliver_at: "2031-03-30T20:00:00.000Z", managed_by: "api" });

  await box.post("/v1/records/orders", { till: 2, total: 5 });
  const file = path.join(scratchFolder(t), "backup.db");
  assert.equal((await outboxd(t, ["backup", file, "--data-dir", box.dataDir])).code, 0);
  const both = async () => {
    const events = [await untilEvents(box, "till.takings", 2), await untilEvents(box, "till.closed", 2)];
    return events.map(([, { id, data }]) => ({ id, data }));
  };
  await restartAt("2031-04-02T06:00:00Z");
  const sent = await both();
  const { from, to, items } = sent[0].data;
  assert.deepEqual([from, to, items.map(({ sum }) => sum.total)], [first.to, "2031-04-01T22:00:00+02:00", [5]]);

  await restartAt("2031-04-02T09:00:00Z", async () => {
    assert.equal((await outboxd(t, ["restore", file, "--data-dir", box.dataDir, "--force"])).code, 0);
  });
  assert.deepEqual(await both(), sent);
});

test("reports that are made among writes and imports add up to the collection", async (t) => {
  const box = await startBox(t);
  const report = (n) =>
    box
      .post("/v1/events", { type: "shift.ended", key: "shift", delay: "0s", report: { collection: "orders" } })
      .then(() => untilEvents(box, "shift.ended", n + 1));
  let isWriting = true;
  const writers = range(4).map(async (writer) => {
    for (let n = 0; isWriting; n++) await box.put(`/v1/records/orders/${writer}-${n >> 1}`, { n });
  });
  const rows = range(2000).map((n) => `{"id":"row-${n}"}\n`);
  const imported = box.call("POST", "/v1/import/orders", rows.join(""), { "content-type": "application/x-ndjson" });
  for (const n of range(8)) await report(n);
  isWriting = false;
  await Promise.all([...writers, imported]);
  const counts = (await report(8)).map(({ data }) => data.items[0].count);
  const [{ count }] = (await box.get("/v1/aggregate/orders")).items;
  assert.ok(count > 2000);
  assert.equal(
    counts.reduce((sum, each) => sum + each),
    count,
  );
});

test("the file's events follow reloads and the box's zone, and the API cannot change them", async (t) => {
  const table = (key, repeat) => `[scheduled.${key}]\ntype = "shop.${key}"\nrepeat = "${repeat}"\n`;
  const config = table("opens", "0 8 * * *") + table("closes", "0 22 * * *");
  const { box } = await startAt(t, "2031-01-10T12:00:00Z", { config, env: { TZ: "Europe/Berlin" } });
  const listed = async () => (await box.list("/v1/scheduled")).map((item) => `${item.key} ${item.deliver_at}`);
  const reload = async (text) => {
    const before = box.program.stderr.length;
    fs.writeFileSync(path.join(box.folder, "outboxd.toml"), text);
    box.program.child.kill("SIGHUP");
    await until("the reload", () => /Reloaded|not reloaded/.test(box.program.stderr.slice(before)));
    return box.program.stderr.slice(before);
  };
  assert.deepEqual(await listed(), ["closes 2031-01-10T21:00:00.000Z", "opens 2031-01-11T07:00:00.000Z"]);
  assertProblem(await box.request("DELETE", "/v1/scheduled/opens"), 409, "managed_by_file");
  const ops = [
    { op: "put", collection: "orders", id: "1", data: {} },
    { op: "emit", type: "a.b", data: {}, delay: "1h", key: "opens" },
  ];
  assertProblem(await box.request("POST", "/v1/transactions", { ops }), 409, "managed_by_file");
  assert.deepEqual(await box.list("/v1/records/orders"), []);

  assert.match(await reload(table("closes", "0 25 * * *")), /scheduled\.closes: repeat has "25" for the hour/);
  assert.equal((await listed()).length, 2);
  assert.doesNotMatch(await reload(table("closes", "30 20 * * *")), /restart/);
  assert.deepEqual(await listed(), ["closes 2031-01-10T19:30:00.000Z"]);
  await box.restart("SIGTERM", { config: `time_zone = "America/New_York"\n${table("closes", "30 20 * * *")}` });
  await until("the new zone", async () => (await listed())[0] === "closes 2031-01-11T01:30:00.000Z");
});

test("mistakes are refused by name, and so is a zone that has no files", async (t) => {
  const box = await startBox(t);
  const repeat = "@daily";
  for (const [fields, field] of [
    [{ repeat: "0 22 * *" }, "repeat"],
    [{ repeat, delay: "1h" }, "repeat"],
    [{ repeat, tz: "Berlin" }, "tz"],
    [{ data: 1, delay: "1h", tz: "UTC" }, "tz"],
    [{ report: takings }, "report"],
    [{ repeat, report: takings, data: [] }, "data"],
    [{ repeat, report: takings, data: { to: "me" } }, "data"],
    [{ repeat, report: {} }, "report.collection"],
    [{ repeat, report: { ...takings, sums: [] } }, "report.sums"],
    [{ repeat, report: { ...takings, sum: ["a.*"] } }, "report.sum"],
    [{ repeat, report: { ...takings, where: { total: { above: 1 } } } }, "report.where.total"],
  ]) {
    const { status, json } = await box.request("POST", "/v1/events", { type: "a.b", ...fields });
    assert.equal(status, 422, JSON.stringify(fields));
    assert.ok(json.field.startsWith(field), JSON.stringify(json));
  }
  const ops = range(257).map(() => ({ op: "emit", type: "a.b", repeat, report: takings }));
  assertProblem(await box.request("POST", "/v1/transactions", { ops }), 422, "too_many_reports");
  assert.deepEqual(await box.list("/v1/scheduled"), []);

  const env = { TZDIR: scratchFolder(t), OUTBOXD_TIME_ZONE: "Europe/Berlin" };
  const { stderr } = await outboxd(t, ["serve", "--data-dir", scratchFolder(t)], { env });
  assert.match(stderr, /time_zone is "Europe\/Berlin", but there are no zone files .* tzdata/);
});

test("a narrow token schedules a report only of what it may read", async (t) => {
  const box = await startGuardedBox(t);
  const allow = ["--allow", "till.*:emit", "--allow", "orders:read"];
  const { stdout } = await outboxd(t, ["token", "create", "till", ...allow, "--data-dir", box.dataDir]);
  const post = (collection) =>
    box.request("POST", "/v1/events", { type: "till.a", delay: "1h", report: { collection } }, bearer(stdout.trim()));
  assert.equal((await post("orders")).status, 202);
  assertProblem(await post("wages"), 403, "insufficient_scope");
});

test("the command schedules a repeating report, and lists it", async (t) => {
  const box = await startBox(t);
  const command = (...args) => outboxd(t, ["scheduled", ...args, "--url", box.url]);
  const flags = ["--key", "day", "--repeat", "0 22 * * *", "--tz", "Asia/Tokyo", "--report", JSON.stringify(takings)];
  assert.match((await command("add", "till.takings", ...flags)).stdout, /^Scheduled day for .*T13:00:00/);
  assert.deepEqual((await box.get("/v1/scheduled/day")).report, takings);
  assert.match((await command("list")).stdout, /day .* 0 22 \* \* \* +till\.takings/);
});
