// On a busy box, each of the page's actions does what it asked and no more.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { openPage, startBrowser } from "../support/browser.js";
import { gate, putOrders, startHook } from "../support/hook.js";
import { startScriptedSmtp } from "../support/mail.js";
import { range } from "../support/process.js";
import { verify } from "../support/receiver.js";

const hook = "/v1/destinations/hook";

let made = 0;
const write = (box, count, dataOf) =>
  putOrders(
    box,
    range(count).map(() => 1000 + made++),
    dataOf,
  );

/** Holds the page's requests to a route that really act, until `held` is opened. */
function holdRequests(tab, route, held) {
  return tab.page.route(`**/${route}`, async (each) => {
    if (!each.request().postDataJSON().dry_run) await held;
    await each.continue();
  });
}

test("the page's actions", async (t) => {
  const browser = await startBrowser(t);

  await t.test("what arrives while a question is open is left alone", async (t) => {
    const { box, receiver } = await startHook(t, () => 422);
    const until = (count, wanted) => box.untilLane("hook", (lane) => lane[count] === wanted);
    await write(box, 4);
    await until("dead", 4);
    const tab = await openPage(t, browser, box, "dead-letters/hook");
    const meanwhile = async (button, question, count, wanted) => {
      await tab.press(button);
      await tab.see(question);
      await write(box, 3);
      await until(count, wanted);
    };

    await meanwhile("Discard all", "Discard 4 dead letters of hook?", "dead", 7);
    await tab.answer("Discard 4 dead letters of hook?", "Discard");
    await tab.see("Discarded 4 dead letters of hook.");
    await meanwhile("Redrive all", "Redrive 3 dead letters of hook?", "dead", 6);
    receiver.answer = () => 204;
    await tab.answer("Redrive 3 dead letters of hook?", "Redrive");
    assert.equal((await until("delivered", 3)).dead, 3);

    await box.post(`${hook}/pause`);
    await tab.visit("destinations/hook");
    await tab.press("Replay");
    await meanwhile("Count them", "Replay 10 events to hook?", "pending", 3);
    await tab.answer("Replay 10 events to hook?", "Replay");
    await until("pending", 13);
    await meanwhile("Discard backlog", "Discard 13 deliveries to hook?", "pending", 16);
    await tab.answer("Discard 13 deliveries to hook?", "Discard");
    await until("pending", 3);

    await meanwhile("Delete", "Its 3 pending deliveries and 3 dead letters", "pending", 6);
    await tab.answer("Delete hook?", "Delete");
    await tab.see("Its 6 pending deliveries and 3 dead letters");
    await tab.assertAccessible();
    await write(box, 1);
    await tab.field("Also give up whatever arrives until then").check();
    await tab.answer("Delete hook all the same?", "Delete");
    assert.equal(await box.lane("hook"), undefined);
  });

  await t.test("a backfill counts the matches first, and not for settings that have changed since", async (t) => {
    const [box, smtp] = [await startBox(t), await startScriptedSmtp(t)];
    await write(box, 111, (_, at) => ({ vip: at < 2 }));
    const mail = smtp.destination({ events: ["orders.*"], where: { vip: true } });
    await box.put("/v1/destinations/mail", mail);
    const tab = await openPage(t, browser, box, "destinations/mail");

    await tab.press("Backfill");
    await tab.see("even if they have had it before");
    await tab.answer("Send 2 records to mail?", "Backfill");
    await tab.see("Sending 2 records to mail.");
    await box.drained("mail");
    await tab.press("Backfill");
    await tab.see("Send 2 records to mail?");
    await box.put("/v1/destinations/mail", { ...mail, where: null });
    await tab.press("Backfill");
    await tab.see("mail was changed or deleted meanwhile, so nothing was done.");
    await box.drained("mail");
    assert.equal(smtp.messages.length, 2);
  });

  await t.test("questions about an index say what becomes of search", async (t) => {
    const box = await startBox(t);
    await box.post("/v1/destinations/search/pause");
    await write(box, 2);
    const tab = await openPage(t, browser, box, "destinations/search");
    await tab.press("Discard backlog");
    await tab.see("wrong results until you reconcile");
    await tab.answer("Discard 2 deliveries to search?", "Cancel");
    await tab.press("Delete");
    await tab.see("Search stops on this box");
    await tab.answer("Delete search?", "Cancel");
    assert.equal((await box.lane("search")).pending, 2);
  });

  await t.test("a secret outlasts a double click and a slow test, and a second rotation is warned of", async (t) => {
    const slow = gate();
    const { box, receiver } = await startHook(t, () => slow.then(() => 204));
    const tab = await openPage(t, browser, box, "destinations/hook");
    await tab.press("Test");
    await receiver.untilRequests(1);
    await tab.press("Rotate secret");
    await tab.front.getByRole("button", { name: "Rotate", exact: true }).dblclick();
    const notice = tab.page.getByRole("dialog", { name: "The signing secret of hook" });
    // The second click, had it come late, and right on the button.
    await notice.getByRole("button", { name: "Close" }).dispatchEvent("click", { detail: 2 });
    slow.open();
    await tab.page.locator("main [aria-busy=true]").waitFor({ state: "detached" });
    const secret = await notice.locator("pre").textContent();
    await tab.answer("The signing secret of hook", "Close");
    await tab.answer("The test of hook passed", "Close");
    await box.post(`${hook}/test`);
    // Both, so it was rotated just once.
    verify(receiver.requests.at(-1), secret);
    verify(receiver.requests.at(-1));

    await tab.see("The old signing secret also signs until");
    await tab.press("Rotate secret");
    await tab.see("Rotating again ends it at once");
    await tab.assertAccessible();
  });

  await t.test(
    "ticks outlast paging and are in reach on a phone, and a request that has gone is not cancelled",
    async (t) => {
      const { box } = await startHook(t, () => 422);
      await write(box, 53);
      await box.untilLane("hook", (lane) => lane.dead === 53);
      const tab = await openPage(t, browser, box, "dead-letters/hook");
      await tab.page.setViewportSize({ width: 360, height: 700 });

      await tab.row("orders/").nth(10).getByRole("checkbox").check();
      const { y } = await tab.front.getByRole("button", { name: "Discard 1 chosen" }).boundingBox();
      assert.ok(y > 0 && y < 620, `the button is at ${y}`);
      await tab.press("Next");
      await tab.see("1 chosen, 1 not on this page");
      await tab.field("Choose all on this page").check();
      await tab.assertAccessible();

      const held = gate();
      await holdRequests(tab, "dead-letters/discard", held);
      await tab.press("Discard 4 chosen");
      await tab.see("Discard 4 dead letters of hook?");
      await tab.press("Discard");
      await tab.see("The request has gone");
      assert.equal(await tab.front.getByRole("button", { name: "Cancel" }).count(), 0);
      await tab.answer("Discard 4 dead letters of hook?", "Close");
      held.open();
      await tab.see("Discarded 4 dead letters of hook.");
      await tab.row("orders/").nth(48).waitFor();
      assert.equal(await tab.page.getByText(/\d chosen|No dead letters/).count(), 0);
      assert.equal((await box.lane("hook")).dead, 49);
    },
  );
});
