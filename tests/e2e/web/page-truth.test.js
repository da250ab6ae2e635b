// What the overview and an event's trace say is so, and they mark what they leave out.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { openPage, startBrowser } from "../support/browser.js";
import { gate, putOrders, quickly, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const hook = "/v1/destinations/hook";

const overallOf = async (box) => (await box.get("/v1/status")).overall;

async function waitOf(box, { event_id }) {
  const { deliveries } = await box.get(`/v1/events/${event_id}?explain=true`);
  return deliveries.find(({ destination }) => destination === "hook").waiting?.for;
}

test("a delivery names each cause of waiting", { concurrency: 3 }, async (t) => {
  const cases = {
    throttle: [() => ({ status: 429, headers: { "retry-after": "3600" } })],
    rate_limit: [() => 204, { rate_limit: "1/h" }],
    batch: [() => 204, { batch_size: 10, batch_wait: "1m" }],
    turn: [() => null, { concurrency: 1, timeout: "5m" }],
    recovery: [() => 204, { url: "http://127.0.0.1:9/" }],
  };
  const check = ([cause, [answer, fields]]) =>
    t.test(cause, async (t) => {
      const { box } = await startHook(t, answer, fields);
      const [, second] = await putOrders(box, [1, 2]);
      await box.untilLane("hook", (lane) => lane.pending > 0);
      await until(cause, async () => (await waitOf(box, second)) === cause);
      const listed = async () => (await box.get("/v1/deliveries?destination=hook&explain=true")).items.at(-1).waiting;
      await until(`${cause} in the list`, async () => (await listed())?.for === cause);
    });
  await Promise.all(Object.entries(cases).map(check));
});

test("what the page says", async (t) => {
  const browser = await startBrowser(t);

  await t.test("a receiver that hangs is never getting through, in its first try or in a retry", async (t) => {
    const [first, retry] = [gate(), gate()];
    const { box, receiver } = await startHook(t, () => first.then(() => 500), { timeout: "5m", retry: quickly(12) });
    await putOrders(box, [1]);
    const tab = await openPage(t, browser, box);
    await tab.see("hook is behind, with 1 delivery waiting");
    await tab.row("hook").getByText("Behind").waitFor();

    receiver.answer = () => retry.then(() => 204);
    first.open();
    await receiver.untilRequests(2);
    const { state, findings } = await overallOf(box);
    assert.deepEqual([state, findings.map(({ name }) => name)], ["warning", ["retrying"]]);
    await tab.see("hook is retrying, with 1 delivery waiting");
    await tab.row("hook").getByText("Retrying").waitFor();
    retry.open();
    await tab.see(/^Everything is getting through/);
  });

  await t.test("a trace says why a delivery waits, and marks a cut reply and a deleted destination", async (t) => {
    const reply = ({ json }) =>
      json.record_id === "1" ? { status: 500, body: "é".repeat(257) } : { status: 200, body: "é".repeat(256) };
    const { box } = await startHook(t, reply, { retry: { base: "1h" } });
    const [head, taken] = await putOrders(box, [1, 2]);
    const follower = await box.put("/v1/records/orders/1", { paid: true });
    await box.untilLane("hook", (lane) => lane.retrying && lane.delivered === 1);
    const tab = await openPage(t, browser, box, `events/${follower.event_id}`);

    await tab.follow("an earlier event");
    await tab.see(head.event_id);
    await tab.see(/Waiting to be tried again · due in \d+ min/);
    await tab.see("The reply was longer");
    await box.post(`${hook}/pause`);
    await tab.see("Waiting because the destination is paused");
    await tab.assertAccessible();

    await box.delete(hook);
    await tab.see("Nothing on record says that it accepted this");
    await tab.visit(`events/${taken.event_id}`);
    await tab.see("Status 200");
    await tab.see("The destination was deleted on");
    assert.equal(await tab.page.getByText(/The reply was longer|Nothing on record/).count(), 0);
    const later = await box.put("/v1/records/orders/3", {});
    const { deliveries } = await box.get(`/v1/events/${later.event_id}?explain=true`);
    assert.deepEqual(
      deliveries.map(({ destination }) => destination),
      ["search"],
    );
  });

  await t.test("a delay is named, is no trouble, and counts in what a delete gives up", async (t) => {
    const { box } = await startHook(t, undefined, { delay: "2h" });
    const [{ event_id }] = await putOrders(box, [1]);
    const tab = await openPage(t, browser, box, `events/${event_id}`);
    await tab.see("Waiting for the destination's delay to pass · due in 2 h");
    assert.equal((await overallOf(box)).state, "ok");
    assert.equal((await box.request("DELETE", `${hook}?at_most=0`)).status, 409);
    await tab.follow("hook");
    await tab.press("Discard backlog");
    await tab.answer("Discard 1 delivery to hook?", "Cancel");
    await tab.press("Delete");
    await tab.see("Its 0 pending deliveries, 1 delayed one");
  });

  await t.test("a trace counts the attempts that it leaves out", async (t) => {
    const { box } = await startHook(t, () => 500, {
      retry: { base: "1ms", cap: "1ms", max_attempts: 127, patience: "0s" },
    });
    const [{ event_id }] = await putOrders(box, [1]);
    await box.untilLane("hook", (lane) => lane.dead === 1);
    const tab = await openPage(t, browser, box, `events/${event_id}`);
    await tab.page.locator(".timeline li:nth-child(101)").getByText("7 attempts are left out here.").waitFor();
    assert.equal(await tab.page.getByText("HTTP 500").count(), 120);
  });

  await t.test("a record's trace has its backfill, and Writes counts only the application's", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t, ({ json }) =>
      json.record_id === "0" ? { status: 422, body: "no such customer" } : 204,
    );
    const [refused, accepted] = await putOrders(box, range(3));
    await box.put("/v1/destinations/erp", receiver.destination({ backfill: true }));
    await box.post("/v1/destinations/search/backfill");
    await box.drained("search");
    await box.untilLane("erp", (lane) => lane.dead === 1 && lane.delivered === 2);
    const typesOf = async (query) => (await box.list(`/v1/events?${query}`)).map(({ type }) => type);
    assert.deepEqual(await typesOf("subject=orders/0"), ["orders.created"]);
    assert.deepEqual(await typesOf("subject=orders/0&backfills=true"), ["orders.created", "orders.snapshot"]);

    const tab = await openPage(t, browser, box, `events/${refused.event_id}`);
    await tab.see("no such customer");
    assert.equal(await tab.page.getByText("A backfill took").count(), 1);
    await tab.assertAccessible();
    await tab.visit(`events/${accepted.event_id}`);
    await tab.see("Status 204");
    await tab.follow("a snapshot");
    await tab.see("orders.snapshot");

    await until("the alert's event", async () => (await typesOf("type=outboxd.*")).length > 0);
    await putOrders(box, [9]);
    await tab.follow("Overview");
    await tab.page.locator(".chart", { hasText: "Writes" }).getByText("Last hour: 4", { exact: true }).waitFor();
  });

  await t.test("a downloaded backup counts as one, also after a restart", async (t) => {
    const box = await startBox(t);
    const tab = await openPage(t, browser, box);
    await tab.see("None yet");
    await Promise.all([tab.page.waitForEvent("download"), tab.press("Download a backup")]);
    await tab.see("Last downloaded");
    assert.equal(await tab.page.getByText("None yet").count(), 0);
    const { backup } = await box.get("/v1/status");
    await box.restart();
    assert.deepEqual((await box.get("/v1/status")).backup, backup);
  });
});
