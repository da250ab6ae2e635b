// Head office's page, with real shops reporting to it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { startOffice, startShop, tokenOf } from "../support/chain.js";
import { freePort, range, until } from "../support/process.js";
import { bearer } from "../support/tokens.js";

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

  await t.test("a shop's copy can only be erased, and a change in bulk leaves all alone if it meets one", async () => {
    await office.put("/v1/records/orders/0-own", {});
    const [{ id }] = await office.list("/v1/records/orders?where.@source=aalen");
    await tab.visit(`records/orders/${id}`);
    await tab.see("it is a copy of a record of aalen");
    await tab.front.getByText("Erase", { exact: true }).waitFor();
    assert.equal(await tab.front.getByText(/^(Edit|Delete)$/).count(), 0);

    await tab.visit("records/orders");
    await tab.press("Delete all");
    await tab.see(/Nothing was changed: .* belongs to the peer aalen/);
    assert.equal((await office.request("DELETE", "/v1/records/orders?all=true")).json.code, "read_only");
    await tab.visit("records/orders?where.@source=");
    await tab.seeRows(["0-own"]);
    await tab.press("Delete all");
    await tab.answer("Delete 1 record of orders?", "Delete");
    await tab.see("Deleted 1 record.");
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
    await tab.page.getByRole("link", { name: /^Fleet\s*2$/ }).waitFor();
    await tab.assertAccessibleEverywhere("fleet");

    await tab.press("celle");
    await tab.see("till-of-celle");
    await tab.assertAccessibleEverywhere("peer");
    await tab.press("Forget it…");
    await celle.start();
    await until("celle's return", async () => !(await office.get("/v1/peers/celle")).silent);
    await tab.press("Forget");
    await tab.see("celle was changed or deleted meanwhile, so nothing was done.");
    await tab.press("Cancel");
    await celle.stop();
    await tab.row("celle").getByText("Silent").waitFor();
    await tab.press("celle");
    await tab.press("Forget it…");
    await tab.answer("Forget celle?", "Forget");
    await tab.seeRows(["bonn"]);
    assert.deepEqual(
      (await office.list("/v1/peers")).map(({ name }) => name),
      ["aalen", "bonn", "dachau"],
    );
  });
});

test("a thousand shops are paged with the worst first, and their words stay text", async (t) => {
  const names = range(1010).map((n) => `shop${n}`);
  const office = await startOffice(t, { shops: names });
  const markup = '<img src="x"><b>bold</b>';
  const stateOf = (n) => (n >= 998 && n <= 999 ? "critical" : n < 120 ? "warning" : "ok");
  async function report(n) {
    const caller = { lineage: `l${n}`, place: `p${n}`, run: `r${n}`, number: 1, began: 0, jumped: 0 };
    const alerts = [{ name: "disk_low", detail: markup }, { name: "newer_alert" }];
    const report = { box: markup, version: markup, summary: markup, state: stateOf(n), backlog: n, alerts };
    const body = { protocol: 1, caller, standing: { mark: "", batches: 0 }, report };
    await office.post("/v1/peers", body, bearer(tokenOf(names[n])));
  }
  for (let from = 0; from < names.length; from += 10) await Promise.all(range(10).map((n) => report(from + n)));

  const tab = await openPage(t, await startBrowser(t), office, "fleet");
  await tab.fill({ "API token": tokenOf("owner") });
  await tab.press("Sign in");
  await tab.seeRows(["shop998", "shop999", ...names.slice(0, 48)]);
  await tab.see("Getting through: 888");
  await tab.page.getByRole("link", { name: /^Fleet\s*122$/ }).waitFor();
  await tab.press("Next");
  await tab.seeRows(names.slice(48, 98));
  await tab.press("Next");
  await tab.seeRows(names.slice(98, 120));

  await tab.fill({ Name: "shop99" });
  await tab.press("Filter");
  await tab.seeRows(["shop998", "shop999", "shop99"]);
  await tab.press("shop999");
  await tab.see("newer_alert");
  assert.equal(await tab.front.getByText(markup, { exact: true }).count(), 4);
  assert.equal(await tab.page.locator("main img, main b, dialog img, dialog b").count(), 0);
});
