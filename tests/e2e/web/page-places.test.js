// The page's addresses and sessions, and text that is hard to draw.
import assert from "node:assert/strict";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { keepWriting, openPage, phone, startBrowser } from "../support/browser.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const putMany = (box, count) =>
  box.post("/v1/transactions?wait=30s", {
    ops: range(count).map((n) => ({ op: "put", collection: "orders", id: `${100 + n}`, data: { item: "kettle", n } })),
  });

async function signIn(tab, token) {
  await tab.fill({ "API token": token });
  await tab.page.keyboard.press("Enter");
  await tab.see("Sign out");
}

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("Back, a reload and a sent link give the same rows, and the keyboard keeps its place", async (t) => {
    const box = await startBox(t);
    await putMany(box, 120);
    keepWriting(t, box);
    const tab = await openPage(t, browser, box);
    const rows = async (page) => {
      await tab.see(`Page ${page}`);
      await tab.page.locator(".paged[aria-busy=false] table").waitFor();
      return tab.page.locator("tbody a").evaluateAll((links) => links.map((link) => link.hash));
    };

    for (const view of ["events", "records/orders?sort=-n", "records?q=kettle"]) {
      await tab.visit(view);
      if (view === "events") {
        await tab.see("These are the newest");
        await tab.press("Pause");
      }
      const first = await rows(1);
      await tab.page.getByRole("button", { name: "Next" }).focus();
      await tab.page.keyboard.press("Enter");
      const second = await rows(2);
      assert.equal(new Set([...first, ...second]).size, 100, view);
      await tab.page.keyboard.press("Enter");
      const third = await rows(3);
      assert.match(await tab.page.evaluate(() => document.activeElement.textContent), /^Next/);

      await tab.page.locator("tbody a").first().click();
      await tab.page.locator("pre").waitFor();
      await tab.page.goBack();
      assert.deepEqual(await rows(3), third, view);
      const sent = tab.page.url();
      await tab.page.goto("about:blank");
      await tab.page.goto(sent);
      assert.deepEqual(await rows(3), third, view);
      await tab.press("Previous");
      assert.deepEqual(await rows(2), second, view);
      await tab.press("First");
      assert.deepEqual(await rows(1), first, view);
    }
  });

  await t.test("a page that is emptied gives way to the one before", async (t) => {
    const box = await startBox(t);
    await putMany(box, 51);
    const tab = await openPage(t, browser, box, "records/orders");
    await tab.press("Next");
    await tab.seeRows(["150"]);
    await box.delete("/v1/records/orders/150");
    await tab.page.reload();
    await tab.seeRows(range(50).map((n) => `${100 + n}`));
  });

  await t.test("a search can be repeated, heeds the id in every collection, and says why it misses", async (t) => {
    const box = await startBox(t);
    const put = (subject, item) => box.put(`/v1/records/${subject}?wait=30s`, { item });
    await put("orders/A1", "kettle");
    await put("orders/B1", "kettle");
    await put("stock/A2", "teapot");
    const tab = await openPage(t, browser, box, "records?q=teapot");
    await tab.seeRows(["stock/A2"]);
    await box.delete("/v1/records/stock/A2");
    await put("stock/A3", "teapot");
    await tab.press("Search");
    await tab.seeRows(["stock/A3"]);

    await tab.fill({ "Search all records": "kettle", "Id starts with": "A" });
    await tab.press("Search");
    await tab.seeRows(["orders/A1"]);
    await tab.fill({ "Search all records": "" });
    await tab.press("Search");
    await tab.seeRows(["orders/A1", "stock/A3"]);
    const page = await box.get("/v1/search?prefix=A&limit=1");
    assert.deepEqual(
      (await box.get(`/v1/search?prefix=A&cursor=${page.next_cursor}`)).items.map(({ id }) => id),
      ["A3"],
    );

    await tab.visit("events?type=orders");
    await tab.see("write orders.*");
    await tab.visit("events?type=none.*");
    await tab.see("No events match");
    assert.doesNotMatch(await tab.page.locator("main").textContent(), /prune|still kept/);
  });

  await t.test("Live is said only while the stream is heard", async (t) => {
    const box = await startBox(t);
    const tab = await openPage(t, browser, box);
    await tab.page.clock.install();
    await tab.visit("events");
    await tab.see(/^Live$/);
    // The server answers all else, as when only the stream's connection has died without a word.
    await tab.page.route("**/events/stream*", (route) => route.abort());
    await tab.page.clock.fastForward(21_000);
    await tab.see("Reconnecting");
    await tab.page.unroute("**/events/stream*");
    await tab.see(/^Live$/);
  });

  await t.test("signing out reaches every tab, a revoked token is told so, and a reader gets no buttons", async (t) => {
    const box = await startGuardedBox(t);
    const admin = bearer(box.tokens.admin);
    await box.put("/v1/destinations/erp", (await startReceiver(t)).destination(), admin);
    await box.put("/v1/records/orders/1", {}, admin);
    const tab = await openPage(t, browser, box, "records/orders/1");
    await signIn(tab, box.tokens.admin);
    const other = await tab.another("records/orders/1");
    await signIn(other, box.tokens.admin);
    await other.press("Delete");
    await other.see("Delete orders/1?");
    await tab.press("Sign out");
    await other.see("You signed out in another tab.");
    await other.page.reload();
    await other.see("Sign in to outboxd");
    await other.page.close();

    await signIn(tab, box.tokens.write);
    await tab.press("Delete");
    assert.equal(await tab.page.getByText("Erase", { exact: true }).count(), 0);
    assert.equal((await outboxd(t, ["token", "revoke", "write", "--data-dir", box.dataDir])).code, 0);
    await tab.see("was revoked, so you were signed out");
    await tab.assertAccessible();
    await signIn(tab, box.tokens.read);
    await tab.see("orders.created");
    assert.equal(await tab.page.getByRole("dialog").count(), 0);

    const harmless = /^(Copy|Search|Filter|Columns|Totals|Export|Settings|Damage report|Details)?$/;
    for (const [view, text] of [
      ["records/orders/1", "orders.created"],
      ["records/orders", "Updated"],
      ["collections/orders", "Unique fields"],
      ["destinations", "erp"],
      ["destinations/erp", "Nothing is waiting"],
      ["", "Headroom"],
    ]) {
      await tab.visit(view);
      await tab.see(text);
      const buttons = await tab.page.locator("main .button").allTextContents();
      assert.deepEqual(
        buttons.filter((label) => !harmless.test(label.trim())),
        [],
        view,
      );
    }
    await tab.visit("destinations/erp/edit");
    await tab.see("This needs a token with the scope admin");
  });

  await t.test("a reply has a phone's width", async (t) => {
    const box = await startBox(t);
    await box.put(
      "/v1/destinations/erp",
      (await startReceiver(t, () => ({ status: 422, body: "no such customer" }))).destination(),
    );
    await box.put("/v1/records/orders/1", {});
    const tab = await openPage(t, browser, box, "dead-letters/erp");
    await tab.page.setViewportSize(phone);
    await tab.press("Inspect");
    const { width } = await tab.front.locator("pre", { hasText: "no such customer" }).boundingBox();
    assert.ok(width > phone.width / 2, `${width}`);
  });

  await t.test("long text is drawn in steps, and ids look as different as they are", async (t) => {
    const box = await startBox(t);
    const text = "日本語のテキスト、".repeat(38_000);
    const { event_id } = await box.put("/v1/records/notes/long", { text });
    const tab = await openPage(t, browser, box, `events/${event_id}`);
    await tab.see("The first 20,000 of 342,011 characters");
    await tab.press("Show more");
    await tab.see("The first 40,000");
    const lines = await tab.page.locator("pre .run").allTextContents();
    assert.equal(Math.max(...lines.map((line) => line.length)), 2000);

    const ids = ["a b", "a  b", "a b ", " a b", "a\u00a0b", "a\u200b b", "\u202ea b"];
    for (const id of ids) await box.put(`/v1/records/ids/${encodeURIComponent(id)}`, {});
    await tab.visit("records/ids");
    const links = tab.page.locator("tbody a");
    await until("the ids", async () => (await links.count()) === ids.length);
    assert.deepEqual((await links.allTextContents()).sort(), ids.sort());
    const looks = await links.evaluateAll((all) =>
      all.map((link) => [...link.firstChild.childNodes].map((node) => node.dataset?.mark ?? node.data).join("")),
    );
    assert.deepEqual(looks.sort(), ["U+202Ea b", "a b", "a b␣", "aU+00A0b", "aU+200B b", "a␣␣b", "␣a b"]);

    await box.put("/v1/records/names/1", { אבג: "דהו", זחט: "\u202eיכל", n: 17 });
    await tab.visit("events?type=names.*");
    await tab.see("names/1");
    const lefts = await tab.page.locator(".preview").evaluate((preview) =>
      [...preview.childNodes].flatMap((node) => {
        const range = new Range();
        range.selectNodeContents(node);
        return node.textContent ? range.getBoundingClientRect().left : [];
      }),
    );
    assert.ok(lefts.length >= 9);
    assert.deepEqual(
      lefts,
      lefts.toSorted((a, b) => a - b),
    );
  });
});
