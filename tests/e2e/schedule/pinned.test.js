// What an operator saw is what a request touches: scheduled events and destinations go by their versions.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { putOrders, startHook } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range } from "../support/process.js";

const ifMatch = (version) => ({ "if-match": `"${version}"` });

describe("a pinned request", { concurrency: 3 }, () => {
  test("withdraws or replaces only the scheduled event that was read", async (t) => {
    const { box } = await startHook(t, () => 204);
    const path = "/v1/scheduled/preview";
    const schedule = (n, headers) =>
      box.request("POST", "/v1/events", { type: "offer.ends", data: n, delay: "1h", key: "preview" }, headers);
    const read = async () => (await box.request("GET", path)).json;
    assert.equal((await schedule(1, ifMatch(1))).status, 412);
    assert.equal((await schedule(1, { "if-none-match": "*" })).status, 202);
    const first = await read();
    assert.equal((await schedule(2, { "if-none-match": "*" })).status, 412);
    assert.equal((await schedule(2, ifMatch(first.version))).status, 202);

    assertProblem(
      await box.request("DELETE", path, undefined, ifMatch(first.version)),
      412,
      "version_conflict",
      /preview/,
    );
    assert.equal((await schedule(3, ifMatch(first.version))).status, 412);
    const second = await read();
    assert.equal(second.data, 2);
    assert.equal((await box.request("DELETE", path, undefined, ifMatch(second.version))).status, 200);
  });

  test("redrives and discards nothing once the destination was changed", async (t) => {
    const { box, receiver } = await startHook(t, () => 422);
    await putOrders(box, range(2));
    await box.untilLane("hook", (lane) => lane.dead === 2);
    const tag = async () => ({ "if-match": (await box.request("GET", "/v1/destinations/hook")).headers.etag });
    const seen = await tag();
    await box.request("PUT", "/v1/destinations/hook", { kind: "webhook", url: `${receiver.url}/elsewhere` });
    for (const route of ["dead-letters/redrive", "dead-letters/discard", "deliveries/discard"]) {
      assert.equal((await box.request("POST", `/v1/${route}`, { destination: "hook" }, seen)).status, 412, route);
    }
    assertProblem(
      await box.request("POST", "/v1/dead-letters/redrive", {}, seen),
      422,
      "invalid_header",
      /destination/,
    );
    const discarded = await box.request("POST", "/v1/dead-letters/discard", { destination: "hook" }, await tag());
    assert.equal(discarded.json.discarded, 2);
  });

  test("replays from since to until", async (t) => {
    const { box } = await startHook(t, () => 204);
    await putOrders(box, range(30));
    const times = (await box.request("GET", "/v1/events")).json.items.map((event) => event.timestamp);
    const [since, until] = [times[0], times.at(-1)];
    const replay = (body) => box.request("POST", "/v1/destinations/hook/replay", { dry_run: true, ...body });
    assert.equal((await replay({ until })).json.replayed, times.filter((time) => time < until).length);
    assert.equal((await replay({ until: since })).json.replayed, 0);
    assertProblem(await replay({ since, until: since }), 422, "invalid_field", /until/);
  });
});

test("a preview gives a report's times and totals, and schedules nothing", async (t) => {
  const { box } = await startHook(t, () => 204);
  for (const total of [1.5, 2]) await box.request("POST", "/v1/records/sales", { total });
  const report = { collection: "sales", sum: ["total"] };
  const preview = (body) => box.request("POST", "/v1/scheduled/preview", { type: "day.closed", report, ...body });
  const { next, tz, data } = (await preview({ repeat: "0 22 * * *", tz: "Asia/Tokyo" })).json;
  assert.deepEqual(
    next.map((time) => time.slice(11, 16)),
    ["13:00", "13:00", "13:00"],
  );
  assert.equal(new Set(next).size, 3);
  assert.equal(tz, "Asia/Tokyo");
  assert.equal(data.items[0].sum.total, 3.5);
  assertProblem(await preview({ repeat: "now and then" }), 422, "invalid_field", /repeat/);
  assert.deepEqual((await box.request("GET", "/v1/scheduled")).json.items, []);
});
