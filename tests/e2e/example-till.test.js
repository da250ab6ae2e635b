// The example in examples/till, as docs/example-till.md tells it.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "./support/box.js";
import { startMailpit } from "./support/mail.js";
import { root, run, until } from "./support/process.js";
import { secret, startReceiver, verify } from "./support/receiver.js";

const example = path.join(root, "examples/till");
const destinations = ["back-office", "receipts"];

// Probes go after 1, 2, 4, 8, 16 and 32 s and then once a minute. A short cap fits an hour's worth into a second.
const probesInAnHour = 65;
const hurry = destinations.map((name) => `[destinations.${name}.retry]\ncap = "10ms"\n`).join("");

async function probesOf(box, name) {
  const { text } = await box.request("GET", "/metrics");
  return Number(text.match(new RegExp(`destination="${name}",verdict="unreachable"} (\\d+)`))[1]);
}

test("a till sells and searches through an hour's outage and a kill, and then everyone is told", async (t) => {
  const [office, mailpit] = await Promise.all([startReceiver(t), startMailpit(t)]);
  const box = await startBox(t, {
    config: fs.readFileSync(path.join(example, "outboxd.toml"), "utf8") + hurry,
    env: { BACK_OFFICE_URL: office.url, BACK_OFFICE_SECRET: secret, SMTP_URL: `smtp://127.0.0.1:${mailpit.port}` },
  });
  const till = async (...args) => {
    const env = { PATH: process.env.PATH, OUTBOXD_URL: box.url };
    const { code, stdout, stderr } = await run(t, path.join(example, "till"), args, { env });
    assert.equal(code, 0, stdout + stderr);
    return stdout;
  };
  const allTold = () => Promise.all([...destinations, "search"].map((name) => box.drained(name)));

  await till("sell", "1001", "Teapot", "129.50", "first@example.com");
  await allTold();
  await Promise.all([office.stop(), mailpit.stop()]);

  await till("sell", "1002", 'Crème brûlée dish, 5"', "8.90", "second@example.com");
  await till("sell", "1003", "Tea towel", "4.00");
  await till("refund", "1002");
  await box.restart("SIGKILL");
  for (const name of destinations) await until("an hour", async () => (await probesOf(box, name)) >= probesInAnHour);
  await box.drained("search");
  assert.equal(await till("find", "creme"), '1002 Crème brûlée dish, 5" refunded\n');
  assert.equal(await till("owed"), "back-office failing 3\nreceipts failing 1\nsearch ok 0\n");

  await Promise.all([office.start(), mailpit.start()]);
  await allTold();
  assert.equal(await till("owed"), "back-office ok 0\nreceipts ok 0\nsearch ok 0\n");
  assert.deepEqual(await box.list("/v1/dead-letters"), []);
  const told = office.requests.map((request) => verify(request));
  const statusesOf = (id) => told.filter(({ record_id }) => record_id === id).map(({ data }) => data.status);
  assert.deepEqual(["1001", "1002", "1003"].map(statusesOf), [["paid"], ["paid", "refunded"], ["paid"]]);
  const [, receipt] = await mailpit.untilMessages(2);
  assert.deepEqual([receipt.To[0].Address, receipt.Subject], ["second@example.com", "Your receipt for order 1002"]);
  assert.match(receipt.Text, /^Crème brûlée dish, 5": 8\.90/);
});
