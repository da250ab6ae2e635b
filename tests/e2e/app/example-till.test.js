// The example in examples/till, as docs/example-till.md tells it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { settableClock } from "../support/clock.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { startMailpit } from "../support/mail.js";
import { root, run, until } from "../support/process.js";
import { secret, startReceiver, verify } from "../support/receiver.js";

const example = path.join(root, "examples/till");
const destinations = ["back-office", "receipts"];

// Probes go after 1, 2, 4, 8, 16 and 32 s and then once a minute. A short cap fits an hour's worth into a second.
const probesInAnHour = 65;
const hurry = destinations.map((name) => `[destinations.${name}.retry]\ncap = "10ms"\n`).join("");

/** So that the shop's day does not end during the test. */
const hoursPastNoon = new Date().getUTCHours() - 12;
const zoneAtNoon = `Etc/GMT${hoursPastNoon < 0 ? "" : "+"}${hoursPastNoon}`;

async function probesOf(box, name) {
  const { text } = await box.request("GET", "/metrics");
  return Number(text.match(new RegExp(`destination="${name}",verdict="unreachable"} (\\d+)`))[1]);
}

async function openShop(t, moreEnv = {}) {
  const [office, mailpit] = await Promise.all([startReceiver(t), startMailpit(t)]);
  const box = await startBox(t, {
    config: fs.readFileSync(path.join(example, "outboxd.toml"), "utf8") + hurry,
    env: {
      BACK_OFFICE_URL: office.url,
      BACK_OFFICE_SECRET: secret,
      SMTP_URL: `smtp://127.0.0.1:${mailpit.port}`,
      TZ: zoneAtNoon,
      ...moreEnv,
    },
  });
  const tillNumber =
    (TILL) =>
    async (...args) => {
      const env = { PATH: process.env.PATH, OUTBOXD_URL: box.url, TZ: zoneAtNoon, TILL };
      const { code, stdout, stderr } = await run(t, path.join(example, "till"), args, { env });
      assert.equal(code, 0, stdout + stderr);
      return stdout;
    };
  return { office, mailpit, box, till: tillNumber("1"), secondTill: tillNumber("2") };
}

test("a till sells and searches through an hour's outage and a kill, and then everyone is told", async (t) => {
  const { office, mailpit, box, till } = await openShop(t);
  const allTold = () => Promise.all([...destinations, "search"].map((name) => box.drained(name)));

  for (const item of ["Teapot", 'Crème brûlée dish, 5"', "Tea towel"]) await till("stock", item, "1");
  await till("sell", "Teapot", "129.50", "first@example.com");
  await assert.rejects(till("sell", "Teapot", "129.50"), /out_of_range/);
  await allTold();
  await Promise.all([office.stop(), mailpit.stop()]);

  await till("sell", 'Crème brûlée dish, 5"', "8.90", "second@example.com");
  await till("sell", "Tea towel", "4.00");
  await till("refund", "2");
  await box.restart("SIGKILL");
  for (const name of destinations) await until("an hour", async () => (await probesOf(box, name)) >= probesInAnHour);
  await box.drained("search");
  assert.equal(await till("find", "creme"), '0000000002 Crème brûlée dish, 5" refunded\n');
  assert.match(
    await till("report"),
    /"paid"},"count":2,"sum":{"price":133\.50}.*"refunded"},"count":1,"sum":{"price":8\.90}/,
  );
  assert.equal(
    await till("owed"),
    "back-office failing 3\nlow-stock ok 0\nreceipts failing 1\nreminders ok 0\nsearch ok 0\ntakings ok 0\n",
  );

  await Promise.all([office.start(), mailpit.start()]);
  await allTold();
  assert.equal(
    await till("owed"),
    "back-office ok 0\nlow-stock ok 0\nreceipts ok 0\nreminders ok 0\nsearch ok 0\ntakings ok 0\n",
  );
  assert.deepEqual(await box.list("/v1/dead-letters"), []);
  const told = office.requests.map((request) => verify(request));
  const statusesOf = (id) => told.filter(({ record_id }) => record_id === id).map(({ data }) => data.status);
  assert.deepEqual(["0000000001", "0000000002", "0000000003"].map(statusesOf), [
    ["paid"],
    ["paid", "refunded"],
    ["paid"],
  ]);
  const [, receipt] = await mailpit.untilMessages(2);
  assert.deepEqual(
    [receipt.To[0].Address, receipt.Subject],
    ["second@example.com", "Your receipt for order 0000000002"],
  );
  assert.match(receipt.Text, /^Crème brûlée dish, 5": 8\.90/);
});

test("a till warns of low stock once, reminds only of what stays unpaid, and forgets a customer", async (t) => {
  const clock = settableClock(t);
  const { office, mailpit, box, till } = await openShop(t, clock.env);
  await till("stock", "Mug", "11");
  await till("bill", "Mug", "6.00", "late@example.com");
  await till("bill", "Mug", "6.00", "prompt@example.com");
  await till("bill", "Mug", "6.00", "forgotten@example.com");
  await till("pay", "2");
  for (const name of ["low-stock", "receipts"]) await box.drained(name);
  assert.equal((await box.lane("reminders")).delayed, 2);

  await till("forget", "3");
  await wiped(box);
  await box.drained("back-office");
  assert.equal(office.events().findLast(({ record_id }) => record_id === "0000000003").erased, true);
  assert.deepEqual(filesHolding(box.dataDir, "forgotten@"), []);
  assert.ok(filesHolding(box.dataDir, "late@").includes("outboxd.db"));

  await box.stop("SIGKILL");
  clock.setDays(2);
  await box.start();
  await box.untilLane("reminders", ({ delayed, pending }) => !delayed && pending === 0);
  const mails = (await mailpit.untilMessages(4)).map(
    ({ To, Subject }) => `${To[0].Address} ${Subject.replace(/ up to .*/, "")}`,
  );
  assert.deepEqual(mails.sort(), [
    "late@example.com Order 0000000001 is still unpaid",
    "owner@example.com Mug is down from 10 to 9",
    "owner@example.com Takings",
    "prompt@example.com Your receipt for order 0000000002",
  ]);
});

test("the takings by till are mailed at 22:00 local time", async (t) => {
  const clock = settableClock(t);
  clock.setTo("2031-07-01T12:00:00+02:00");
  const { mailpit, box, till, secondTill } = await openShop(t, { ...clock.env, TZ: "Europe/Berlin" });
  await till("stock", "Mug", "50");
  await till("sell", "Mug", "6.00");
  await till("sell", "Mug", "6.50");
  await secondTill("sell", "Mug", "5.00");
  await secondTill("bill", "Mug", "6.00", "late@example.com");

  clock.setTo("2031-07-01T21:59:59+02:00");
  const [{ Subject, Text }] = await mailpit.untilMessages(1);
  assert.equal(Subject, "Takings up to 2031-07-01T22:00:00+02:00");
  assert.deepEqual(Text.trim().split(/\r?\n/), ["Till 1: 12.50, orders: 2", "Till 2: 5.00, orders: 1"]);
  const [{ timestamp }] = await box.list("/v1/events?type=till.takings");
  assert.match(timestamp, /^2031-07-01T20:00:/);
});
