import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import test from "node:test";
import { startBox } from "../support/box.js";
import { root, run, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { folderReplica, replicated } from "../support/replica.js";

const promtool = path.join(root, ".deps/prometheus/usr/bin/promtool");
const rules = path.join(root, "packaging/alert-rules.yml");

async function assertAccepted(t, args, input) {
  const { code, stdout, stderr } = await run(t, promtool, args, { input });
  assert.equal(code, 0, stdout + stderr);
}

const samplesOf = (text) =>
  new Map([...text.matchAll(/^(outboxd_\S+) (\S+)$/gm)].map(([, series, value]) => [series, Number(value)]));
const namesIn = (text, pattern) => [...new Set([...text.matchAll(pattern)].map((match) => match[1]))].sort();

test("/metrics counts what happened, in a form that promtool accepts", async (t) => {
  const box = await startBox(t, { config: `${(await folderReplica(t)).config}[backup]\nevery = "1h"` });
  const erp = await startReceiver(t, ({ json }) => json.data.answer);
  await box.put("/v1/destinations/erp", erp.destination({ retry: { base: "1ms", max_attempts: 3 } }));
  await box.put("/v1/sources/pay", {
    kind: "webhook",
    verify: "github",
    secret: "a long enough secret",
    collection: "pay",
  });
  await box.post("/v1/destinations/search/pause");
  for (const [id, answer] of [
    ["a", 200],
    ["a", 204],
    ["b", 422],
    ["c", 500],
  ]) {
    await box.put(`/v1/records/orders/${id}`, { answer });
  }
  await box.untilLane("erp", (lane) => lane.dead === 2 && lane.pending === 0);
  erp.answer = () => 204;
  await box.post("/v1/dead-letters/redrive", { ids: [(await box.list("/v1/dead-letters"))[0].id] });
  await box.drained("erp");
  await until("a backup", async () => (await box.get("/v1/status")).backup.last_at);
  await replicated(box);

  const { text, headers } = await box.request("GET", "/metrics");
  assert.match(headers["content-type"], /^text\/plain; version=0\.0\.4/);
  await assertAccepted(t, ["check", "metrics"], text);
  const samples = samplesOf(text);
  const expected = {
    outboxd_writes_total: 4,
    outboxd_write_duration_seconds_count: 4,
    'outboxd_state{state="normal"}': 1,
    'outboxd_alert{name="dead_letters",destination="erp"}': 1,
    'outboxd_deliveries_total{destination="erp",verdict="delivered"}': 3,
    'outboxd_deliveries_total{destination="erp",verdict="rejected"}': 1,
    'outboxd_deliveries_total{destination="erp",verdict="failed"}': 3,
    'outboxd_retries_total{destination="erp"}': 2,
    'outboxd_dead_lettered_total{destination="erp"}': 2,
    'outboxd_redriven_total{destination="erp"}': 1,
    'outboxd_dead_letters{destination="erp"}': 1,
    'outboxd_pending{destination="erp"}': 0,
    'outboxd_request_duration_seconds_count{destination="erp"}': 7,
    'outboxd_delivery_latency_seconds_bucket{destination="erp",le="+Inf"}': 3,
    'outboxd_destination_state{destination="search",state="paused"}': 1,
    'outboxd_coalesced_total{destination="search"}': 1,
  };
  assert.deepEqual(Object.fromEntries(Object.keys(expected).map((series) => [series, samples.get(series)])), expected);

  // The tests of reloading have a box with a certificate, and those of damage one whose scrub has finished.
  const elsewhere = ["outboxd_tls_certificate_expiry_timestamp_seconds", "outboxd_last_scrub_timestamp_seconds"];
  const families = [...new Set([...namesIn(text, /^# TYPE (\S+)/gm), ...elsewhere])].sort();
  assert.deepEqual(
    namesIn(fs.readFileSync(path.join(root, "docs/monitoring.md"), "utf8"), /^\| `(outboxd_\w+)`/gm),
    families,
  );
  for (const name of namesIn(fs.readFileSync(rules, "utf8"), /(outboxd_\w+)/g))
    assert.ok(families.includes(name), name);

  await t.test("and the example rules fire on just what is wrong", async (t) => {
    const file = path.join(scratchFolder(t), "rules-test.json");
    samples.set('outboxd_oldest_pending_seconds{destination="search"}', 4000);
    samples.set('outboxd_oldest_pending_seconds{destination="erp"}', 4000);
    const firing = ["OutboxdDeadLetters", "OutboxdDeliveriesLate"].map((name) => ({
      labels: `{alertname="${name}",destination="erp"}`,
      value: 1,
    }));
    const scenario = {
      interval: "1m",
      input_series: [...samples].map(([series, value]) => ({ series, values: `${value}+0x90` })),
      promql_expr_test: [{ expr: "sum by (alertname, destination) (ALERTS)", eval_time: "90m", exp_samples: firing }],
    };
    fs.writeFileSync(file, JSON.stringify({ rule_files: [rules], tests: [scenario] }));
    await assertAccepted(t, ["check", "rules", "--lint-fatal", rules]);
    await assertAccepted(t, ["test", "rules", file]);
  });
});
