// The form of a destination.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { startReceiver } from "../support/receiver.js";

test("in a browser", async (t) => {
  const browser = await startBrowser(t);
  const box = await startBox(t);
  const receiver = await startReceiver(t);
  keepWriting(t, box);
  const tab = await openPage(t, browser, box);

  await t.test("the form shows what its templates give for a real event, and warns of a bare name", async () => {
    await box.put("/v1/records/orders/1001", '{"email":"ann@example.test","total":12.50}');
    await tab.visit("add-destination");
    await tab.page.getByRole("radio", { name: "Mail" }).check();
    await tab.see("Events is required");
    await tab.fill({ Server: "smtp://127.0.0.1:1", From: "shop@example.test", To: "{{data.mail}}", Events: "orders" });
    await tab.see("For the records of orders, write orders.*");
    await tab.see("It takes none of the newest events");
    await tab.fill({ Events: "orders.*" });
    await tab.see("to is empty for this event");
    await tab.fill({ To: "{{data.email}}", Text: "<b>{{record_id}}</b> costs {{data.total}}" });
    await tab.see("<b>1001</b> costs 12.50");
    await tab.page.getByText("More settings").click();
    await tab.assertAccessibleEverywhere();
    await tab.abandonForm();
    assert.equal((await box.list("/v1/destinations")).length, 1);
  });

  await t.test("a field that only the server knows of gets its place in the form", async (t) => {
    const other = await openPage(t, browser, box);
    await other.page.route("**/v1/kinds", async (route) => {
      const json = await box.get("/v1/kinds");
      json.items[0].common_fields = [
        { name: "mood", type: "string", label: "Mood", help: "", prominent: true, default: null },
      ];
      await route.fulfill({ json });
    });
    await other.visit("add-destination");
    await other.page.reload();
    await other.field("Mood").waitFor();
    assert.equal(
      await other.page
        .getByText(/^(Events|Concurrency)$/)
        .and(other.page.locator("label"))
        .count(),
      0,
    );
  });

  await t.test("typing into a mask replaces that secret, and leaves the others", async () => {
    const headers = { "X-Old": "kept key", "X-New": "old key" };
    await box.put("/v1/destinations/erp", receiver.destination({ events: ["stock.*"], headers }));
    await tab.visit("destinations/erp/edit");
    await tab.page.getByText("More settings").click();
    await tab.field("Headers").focus();
    await tab.page.keyboard.press("Control+End");
    await tab.page.keyboard.type("new key");
    await tab.press("Save changes");
    await tab.see("Saved erp.");
    await box.put("/v1/records/stock/tea", {});
    await receiver.untilRequests(1);
    assert.deepEqual(
      [receiver.requests[0].headers["x-old"], receiver.requests[0].headers["x-new"]],
      ["kept key", "new key"],
    );

    await box.put("/v1/destinations/shop", {
      kind: "meilisearch",
      url: receiver.url,
      api_key: "old",
      collections: ["none"],
    });
    await tab.visit("destinations/shop");
    for (const [keys, left] of [
      [["End", "k"], "k"],
      [["Home", "ArrowRight", "k"], "k"],
      [["End", "Backspace"], ""],
    ]) {
      await tab.follow("Edit");
      for (const key of keys) await tab.field("API key").press(key);
      assert.equal(await tab.field("API key").inputValue(), left);
      await tab.abandonForm();
    }
  });

  await t.test("a stale form neither undoes a change nor brings back what was deleted", async () => {
    const spec = receiver.destination({ events: ["none.*"] });
    await box.put("/v1/destinations/crm", spec);
    await tab.visit("destinations/crm/edit");
    await tab.fill({ Events: "mine.*" });
    await box.put("/v1/destinations/crm", { ...spec, timeout: "9s" });
    await tab.press("Save changes");
    await tab.see("crm was changed or deleted since you opened this form");
    assert.equal((await box.get("/v1/destinations/crm")).timeout, "9s");

    await Promise.all([tab.page.waitForEvent("load"), tab.press("Start again")]);
    await tab.fill({ Events: "mine.*" });
    await box.delete("/v1/destinations/crm");
    await tab.press("Save changes");
    await tab.see("so nothing was saved");
    assert.equal(await box.lane("crm"), undefined);
  });
});
