// Head office's page, with real shops reporting to it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { startOffice, startShop, tokenOf } from "../support/chain.js";
import { freePort } from "../support/process.js";

test("in a browser", async (t) => {
  const names = ["aalen", "bonn", "celle", "dachau"];
  const office = await startOffice(t, { shops: names, config: '[alerts]\npeer_silent = "4s"' });
  const [aalen, bonn, celle] = await Promise.all(names.slice(0, 3).map((name) => startShop(t, office, name)));
  const dachau = await startBox(t);
  keepWriting(t, office);
  const browser = await startBrowser(t);
  const tab = await openPage(t, browser, office);
  await tab.fill({ "API token": tokenOf("owner") });
  await tab.press("Sign in");

  await t.test("a shop's mirror is set up from its page, and its takings are grouped by shop", async (t) => {
    const shopTab = await openPage(t, browser, dachau, "add-destination");
    await shopTab.page.getByRole("radio", { name: /^Another box/ }).check();
    await shopTab.fill({ Name: "up", URL: office.url, Token: tokenOf("dachau"), Collections: "orders" });
    await shopTab.press("Add destination");
    await shopTab.see("Saved up.");
    for (const [shop, total] of [
      [aalen, 1.5],
      [aalen, 2],
      [dachau, 4],
    ]) {
      await shop.post("/v1/records/orders", { total });
    }

    await tab.visit("records/orders?totals=yes");
    await tab.page.getByLabel("Group by").selectOption("Source");
    const totals = tab.page.getByRole("region", { name: "Totals" });
    await tab.seeRows(["aalen", "dachau"], totals);
    await totals.getByText("3.5").waitFor();
    await tab.assertAccessibleEverywhere("takings-by-shop");
    await tab.press("Export");
    const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.answer("Export orders", "Export")]);
    assert.match(fs.readFileSync(await download.path(), "utf8"), /^dachau~\w+,dachau,4,/m);
  });

  await t.test("every shop is on one screen, the worst first, and one that has closed is forgotten", async () => {
    await bonn.put("/v1/destinations/erp", { kind: "webhook", url: `http://127.0.0.1:${await freePort()}/` });
    await bonn.put("/v1/records/orders/1", {});
    await celle.stop();
    await tab.page.getByRole("link", { name: /^Fleet/ }).click();
    await tab.row("celle").getByText("Silent").waitFor();
    await tab.row("bonn").getByText("Critical").waitFor();
    await tab.seeRows(["celle", "bonn"]);
    await tab.see("Getting through: 2");
    await tab.assertAccessibleEverywhere("fleet");

    await tab.press("celle");
    await tab.see("till-of-celle");
    await tab.assertAccessibleEverywhere("peer");
    await tab.press("Forget it…");
    await tab.answer("Forget celle?", "Forget");
    await tab.seeRows(["bonn"]);
    assert.deepEqual(
      (await office.list("/v1/peers")).map(({ name }) => name),
      ["aalen", "bonn", "dachau"],
    );
  });
});
