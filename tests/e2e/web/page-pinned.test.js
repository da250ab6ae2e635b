// An action touches what was shown, or nothing, and says truly what it did.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, phone, startBrowser } from "../support/browser.js";
import { idsTaken, putOrders, startHook } from "../support/hook.js";
import { range, until } from "../support/process.js";

const hook = "/v1/destinations/hook";
const ordersOnly = { events: ["orders.*"] };

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("a key that is used again while the question is open keeps its new event", async (t) => {
    const box = await startBox(t);
    keepWriting(t, box);
    const schedule = (key, n) => box.post("/v1/events", { type: "orders.due", key, delay: "1h", data: { n } });
    await schedule("other", 0);
    await schedule("order/7", 1);
    const tab = await openPage(t, browser, box, "scheduled");
    await tab.fill({ Key: "order/7" });
    await tab.press("Filter");
    await tab.seeRows(["order/7"]);
    await tab.press("Withdraw");
    await tab.see("Withdraw order/7?");
    await box.delete("/v1/scheduled/order%2F7");
    await schedule("order/7", 2);
    await tab.press("Withdraw");
    await tab.see("order/7 was changed or deleted meanwhile, so nothing was done.");
    await tab.assertAccessibleEverywhere("withdraw");
    assert.deepEqual((await box.get("/v1/scheduled/order%2F7")).data, { n: 2 });
  });

  await t.test("no redrive or discard goes ahead for a changed destination, and none is no success", async (t) => {
    const { box, receiver } = await startHook(t, () => 422, ordersOnly);
    keepWriting(t, box);
    await putOrders(box, range(2));
    await box.untilLane("hook", (lane) => lane.dead === 2);
    await box.post(`${hook}/pause`);
    await putOrders(box, [9]);
    const tab = await openPage(t, browser, box);
    for (const [index, [view, button, question]] of [
      ["dead-letters/hook", "Redrive all", "Redrive 2 dead letters of hook?"],
      ["dead-letters/hook", "Discard all", "Discard 2 dead letters of hook?"],
      ["destinations/hook", "Discard backlog", "Discard 1 delivery to hook?"],
    ].entries()) {
      await tab.visit(view);
      await tab.press(button);
      await tab.see(question);
      await box.put(hook, receiver.destination({ ...ordersOnly, timeout: `${index + 1}s` }));
      await tab.press(button.split(" ")[0]);
      await tab.see("hook was changed or deleted meanwhile, so nothing was done.");
      await tab.answer(question, "Cancel");
    }
    const { dead, pending } = await box.lane("hook");
    assert.deepEqual([dead, pending], [2, 1]);

    await tab.visit("dead-letters/hook");
    await tab.press("Redrive all");
    await tab.see("Redrive 2 dead letters of hook?");
    await box.post("/v1/dead-letters/discard", { destination: "hook" });
    await tab.press("Redrive");
    await tab.page.locator(".toast.warn", { hasText: "Nothing was done" }).waitFor();
    await tab.assertAccessibleEverywhere("redrove-none");
  });

  await t.test("a backfill sends all that it counted, and a replay has an end", async (t) => {
    const { box, receiver } = await startHook(t, () => 204, { events: ["orders.snapshot"] });
    await putOrders(box, range(40));
    const tab = await openPage(t, browser, box, "destinations/hook");
    await tab.press("Backfill");
    await tab.see("Send 40 records to hook?");
    await putOrders(box, range(10), () => ({ changed: true }));
    await tab.answer("Send 40 records to hook?", "Backfill");
    await tab.see("Sending 40 records to hook.");
    await box.drained("hook");
    assert.equal(new Set(idsTaken(receiver)).size, 40);

    await tab.visit("destinations/search");
    await tab.press("Replay");
    await tab.fill({ Since: "2001-01-01T00:00", Until: "2002-01-01T00:00" });
    await tab.assertAccessibleEverywhere("replay");
    await tab.press("Count them");
    await tab.see("There are no such events.");
    await tab.press("Replay");
    await tab.fill({ Since: "2001-01-01T00:00", Until: "2201-01-01T00:00" });
    await tab.press("Count them");
    await tab.see(/^Replay \d+ events to search\?/);
  });

  await t.test("a typo that would empty an index asks first", async (t) => {
    const box = await startBox(t);
    keepWriting(t, box);
    await box.put("/v1/destinations/search", { kind: "index", collections: ["orders"] });
    await putOrders(box, range(3), () => ({ item: "kettle" }));
    await box.drained("search");
    const hits = async () => (await box.get("/v1/search?q=kettle")).items.length;
    const tab = await openPage(t, browser, box, "destinations/search/edit");
    await tab.fill({ Collections: "ordres" });
    await tab.press("Save changes");
    await tab.see("No collection is called ordres.");
    await tab.assertAccessibleEverywhere("index-typo");
    assert.equal(await hits(), 3);
    await tab.answer("Remove 3 records from search?", "Save and remove");
    await until("the index to be empty", async () => (await hits()) === 0);
  });

  await t.test("delayed deliveries are listed, named in a discard, and not sent early unasked", async (t) => {
    const { box, receiver } = await startHook(t, () => 204, { ...ordersOnly, delay: "2h" });
    keepWriting(t, box);
    await putOrders(box, range(3));
    await box.untilLane("hook", (lane) => lane.delayed === 3);
    const tab = await openPage(t, browser, box, "destinations/hook");
    await tab.row("orders/2").getByText("Delayed").waitFor();
    await tab.assertAccessibleEverywhere("delayed");
    await tab.press("Discard backlog");
    await tab.see("That includes 3 deliveries not yet due");
    await tab.answer("Discard 3 deliveries to hook?", "Cancel");

    await tab.follow("Edit");
    await tab.page.getByText("More settings").click();
    await tab.fill({ Delay: "" });
    await tab.press("Save changes");
    await tab.see("Send 3 deliveries to hook now?");
    await tab.assertAccessibleEverywhere("delay-cleared");
    assert.equal((await box.get(hook)).delay, "2h");
    await tab.answer("Send 3 deliveries to hook now?", "Save and send");
    await receiver.untilRequests(3);
  });

  await t.test("a record whose reply was lost is stored once, and unsaved text is not dropped unasked", async (t) => {
    const box = await startBox(t);
    keepWriting(t, box);
    const tab = await openPage(t, browser, box, "add-record?collection=notes");
    await tab.fill({ Data: '{"text":"once"}' });
    await tab.follow("Overview");
    await tab.see("What you have typed will be lost.");
    await tab.assertAccessibleEverywhere("leaving");
    await tab.answer("Leave without saving?", "Stay");

    const loseReply = (route) => route.fetch().then(() => route.abort());
    await tab.page.route("**/v1/records/notes", loseReply, { times: 1 });
    await tab.press("Add record");
    await tab.see("The server can't be reached.");
    await tab.press("Add record");
    await tab.see("Its events");
    assert.deepEqual(
      (await box.list("/v1/records/notes")).map(({ data }) => data),
      [{ text: "once" }],
    );

    await tab.follow("Edit");
    await tab.fill({ Data: "{}" });
    await tab.page.evaluate(() => history.back());
    await tab.answer("Leave without saving?", "Leave");
    await tab.see("Its events");
  });

  await t.test("a double click on Pause only pauses", async (t) => {
    const { box } = await startHook(t, () => 204);
    const tab = await openPage(t, browser, box, "destinations/hook");
    for (const size of [tab.page.viewportSize(), phone]) {
      await tab.page.setViewportSize(size);
      await tab.see("Nothing is waiting");
      await tab.front.getByRole("button", { name: "Pause" }).hover();
      for (const clickCount of [1, 2]) {
        await tab.page.mouse.down({ clickCount });
        await tab.page.mouse.up({ clickCount });
        await tab.see("Resume");
      }
      assert.match(tab.page.url(), /destinations\/hook$/);
      assert.equal((await box.lane("hook")).state, "paused");
      await box.post(`${hook}/resume`);
      await tab.page.reload();
    }
  });
});
