// What is on the screen is current, or says that it is not.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { startHook } from "../support/hook.js";

test("in a browser", async (t) => {
  const browser = await startBrowser(t);
  const { box, receiver } = await startHook(t, () => 204, { events: ["customers.*"] });
  keepWriting(t, box);
  const tab = await openPage(t, browser, box);

  await t.test("a table and its totals move with the count, or say how old they are", async () => {
    await box.put("/v1/records/sales/a", '{"total":695.26}');
    await tab.visit("records/sales?totals=yes");
    await tab.row("All that match").getByText("695.26").waitFor();
    await box.put("/v1/records/sales/b", '{"total":124.64}');
    await tab.row("All that match").getByText("819.90").waitFor();
    await tab.seeRows(["a", "b"]);
    await tab.assertAccessibleEverywhere("totals");

    await tab.page.route("**/v1/aggregate/**", (route) => sleep(600).then(() => route.continue()));
    await tab.see("This is slow to read, so it is not kept current.");
    await tab.assertAccessibleEverywhere("totals-slow");
    await box.put("/v1/records/sales/c", '{"total":0.10}');
    await tab.press("Read again");
    await tab.see("820.00");
    await tab.page.unrouteAll({ behavior: "ignoreErrors" });
  });

  await t.test("a destination's detail follows its settings, and its deletion", async () => {
    await box.put("/v1/destinations/crm", receiver.destination({ events: ["old.*"] }));
    await tab.visit("destinations/crm");
    await tab.see("old.*");
    await box.put("/v1/destinations/crm", receiver.destination({ events: ["new.*"] }));
    await tab.see("new.*");
    await box.delete("/v1/destinations/crm");
    await tab.see("There is no such destination");
    await tab.assertAccessibleEverywhere("deleted");
  });

  await t.test("an erasure leaves another viewer's feed, and is named in the trace", async () => {
    await box.post("/v1/destinations/hook/pause");
    await tab.visit("events?type=customers.*");
    await tab.see(/^Live$/);
    await box.put("/v1/records/customers/7", { name: "Ann Quillfeather" });
    await tab.see("Quillfeather");
    await box.delete("/v1/records/customers/7?erase=true");
    await tab.row("customers.created").getByText("Erased").waitFor();
    assert.doesNotMatch(await tab.page.locator("main").textContent(), /Quillfeather/);
    await tab.assertAccessibleEverywhere("feed-erased");
    await tab.follow("customers.created");
    await tab.see("The record was erased");
    assert.doesNotMatch(await tab.page.locator("main").textContent(), /operator/);
    await tab.assertAccessibleEverywhere("trace-erased");
  });

  await t.test("a paused feed finds, under another filter, what has come since", async () => {
    await tab.visit("events?type=customers.*");
    await tab.see("customers.created");
    await tab.press("Pause");
    await tab.see(/^Paused$/);
    await box.put("/v1/records/stock/kettle", {});
    await tab.fill({ "Type, such as orders.*": "stock.*" });
    await tab.press("Filter");
    await tab.see("stock/kettle");
    await tab.see(/^Paused$/);
    await tab.assertAccessibleEverywhere("feed-paused");
  });
});
