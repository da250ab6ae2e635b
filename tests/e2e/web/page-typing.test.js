// What people type is taken as they mean it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, phone, startBrowser } from "../support/browser.js";
import { settableClock } from "../support/clock.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const file = (text, encoding) => ({ name: "items.csv", mimeType: "text/csv", buffer: Buffer.from(text, encoding) });

async function addCondition(tab, field, condition, value) {
  await tab.fill({ Field: field });
  await tab.field("Condition").selectOption(condition);
  await tab.fill({ Value: value });
  await tab.press("Apply");
}

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("days are the box's, in conditions and in totals", async (t) => {
    // In Tokyo these are three days in two months. In UTC the last two fall on one day.
    const times = { may: "2031-05-31T12:00+09:00", first: "2031-06-01T23:00+09:00", second: "2031-06-02T01:00+09:00" };
    const clock = settableClock(t);
    clock.setTo(times.may);
    const box = await startBox(t, { env: { ...clock.env, TZ: "Asia/Tokyo" } });
    const tab = await openPage(t, browser, box);
    for (const [index, [id, time]] of Object.entries(times).entries()) {
      clock.setTo(time);
      await until(time, async () => Date.parse((await box.get("/v1/status")).clock.now) >= Date.parse(time));
      await box.put(`/v1/records/sales/${id}`, { total: 10 * (index + 1) });
    }
    keepWriting(t, box);
    await tab.visit("records/sales");
    await tab.page.reload();
    await tab.press("Filter");
    const finds = async (ids) => {
      await tab.seeRows(ids);
      await tab.front.getByRole("link", { name: /^Remove: Created/ }).click();
      await tab.seeRows(["first", "may", "second"]);
    };

    await addCondition(tab, "Created", "is", "2031-06-02");
    assert.equal(await tab.field("Value").getAttribute("type"), "date");
    await tab.assertAccessibleEverywhere("condition-day");
    await finds(["second"]);
    await addCondition(tab, "Created", "is at least", "2031-06-01");
    await finds(["first", "second"]);
    await tab.field("Condition").selectOption("is");
    for (const [day, ids] of [
      ["Today", ["second"]],
      ["Yesterday", ["first"]],
      ["This month", ["first", "second"]],
    ]) {
      await tab.press(day);
      await finds(ids);
    }

    await tab.press("Totals");
    const totals = tab.page.getByRole("region", { name: "Totals" });
    await tab.page.getByLabel("Group by").selectOption("Created, by hour");
    await tab.seeRows(["2031-06-02 01:00", "2031-06-01 23:00", "2031-05-31 12:00"], totals);
    await tab.page.getByLabel("Group by").selectOption("Created, by day");
    await tab.seeRows(["2031-06-02", "2031-06-01", "2031-05-31"], totals);
    await tab.page.getByLabel(/^Chart/).selectOption("Sum of total");
    await tab.page.getByRole("img", { name: "Sum of total for Created, by day" }).locator("canvas").waitFor();
    await tab.assertAccessibleEverywhere("totals-by-day");
  });

  const box = await startBox(t);
  keepWriting(t, box);
  const tab = await openPage(t, browser, box);

  await t.test("amounts may have commas, conditions add up, and a list may have spaces", async () => {
    const sales = { a: [99, "cash"], b: [100.5, "card"], c: [150, "gift"], d: [1234.5, "card"] };
    for (const [id, [total, paid]] of Object.entries(sales)) await box.put(`/v1/records/sales/${id}`, { total, paid });
    await tab.visit("records/sales");
    await tab.see("gift");
    await tab.press("Filter");
    await addCondition(tab, "total", "is at least", "100,50");
    await tab.seeRows(["b", "c", "d"]);
    await addCondition(tab, "total", "is not", "1.234,50");
    await addCondition(tab, "total", "is not", "150");
    await tab.seeRows(["b"]);
    await addCondition(tab, "total", "is at most", "1,234");
    await tab.see("Write 1234 or 1.234, since 1,234 could be either.");
    await tab.assertAccessibleEverywhere("condition-amount");

    await tab.visit("records/sales");
    await addCondition(tab, "paid", "is one of", "cash, gift");
    await tab.seeRows(["a", "c"]);
  });

  await t.test("totals cover every numeric field, and an export has the table's ids and order", async () => {
    const numbers = Object.fromEntries(range(10).map((n) => [`n${n}`, n]));
    for (const id of ["a", "b"]) await box.put(`/v1/records/wide/${id}`, { id: `own ${id}`, ...numbers });
    await tab.visit("records/wide?totals=yes&order=desc&columns=n1");
    await tab.see("Sum of n9");
    const sums = await tab.row("All that match").locator("td").allTextContents();
    assert.deepEqual(sums.slice(1).map(Number), [2, 2, 0, 4, 6, 8, 10, 12, 14, 16, 18]);
    await tab.seeRows(["b", "a"]);
    await tab.press("Export");
    const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.answer("Export wide", "Export")]);
    assert.deepEqual(
      fs
        .readFileSync(await download.path(), "utf8")
        .trim()
        .split("\r\n")
        .slice(1),
      ["b,1", "a,1"],
    );
  });

  await t.test("an import keeps its id and types through another encoding and a mended file", async () => {
    await box.put("/v1/records/items/k1", { sku: "k1", name: "Kettle", price: 10 });
    await tab.visit("import?collection=items");
    const rows = (last) => `sku,name,price\nk1,Kettle,12.50\nt1,Théière,8.00\nm1,Mug,${last}\n`;
    await tab.field("File").setInputFiles(file(rows("3.00")));
    await tab.see("these rows come on top of the 1 record in items");
    await tab.field("sku").check();
    await tab.see("This will create 2 records in items, change 1 and remove 0.");
    assert.equal(await tab.field("Type of price").inputValue(), "number");

    await tab.page.getByText("More settings").click();
    await tab.field("File").setInputFiles(file(rows("much"), "latin1"));
    await tab.fill({ Encoding: "windows-1252" });
    await tab
      .row("much")
      .getByText(/number/)
      .waitFor();
    await tab.field("File").setInputFiles(file(rows("3.50"), "latin1"));
    await tab.see("This will create 2 records in items, change 1 and remove 0.");
    await tab.assertAccessibleEverywhere("import");
    await tab.press("Import 3 records");
    await tab.see("See the records");
    assert.deepEqual(
      (await box.list("/v1/records/items")).map(({ id, data }) => [id, data.name, data.price]),
      [
        ["k1", "Kettle", 12.5],
        ["m1", "Mug", 3.5],
        ["t1", "Théière", 8],
      ],
    );
  });

  await t.test("the editor saves a record that is too large with its indentation", async () => {
    const lines = range(20_000).map((n) => ({ n, of: { a: { b: 1 } } }));
    await box.put("/v1/records/big/1", { state: "open", lines });
    await tab.visit("records/big/1/edit");
    const length = await tab.field("Data").evaluate((area) => {
      const at = area.value.indexOf("open");
      area.setRangeText("shut", at, at + 4);
      return area.value.length;
    });
    assert.ok(length > 1 << 20, `${length}`);
    await tab.press("Save changes");
    await tab.see("Saved 1.");
    assert.deepEqual(await box.get("/v1/records/big/1"), { state: "shut", lines });
  });

  await t.test("an empty collection gets settings, and a text template needs no quotes", async (t) => {
    await tab.visit("records");
    await tab.press("New collection");
    await tab.fill({ Name: "members" });
    await tab.press("Go on");
    await tab.fill({ "Unique fields": "email" });
    await tab.press("Save settings");
    await tab.see("No records yet");
    await tab.assertAccessibleEverywhere("empty-collection");
    assert.deepEqual((await box.get("/v1/collections/members")).unique, [["email"]]);

    const receiver = await startReceiver(t);
    await box.put(
      "/v1/destinations/chat",
      receiver.destination({ events: ["members.*"], body_format: "text", body: "x" }),
    );
    await tab.visit("destinations/chat/edit");
    await tab.page.getByText("More settings").click();
    await tab.fill({ "Body template": '{{data.email}} said "hello"' });
    await tab.press("Save changes");
    await tab.see("Saved chat.");
    await box.put("/v1/records/members/1", { email: "ann@example.test" });
    await receiver.untilRequests(1);
    assert.equal(receiver.requests[0].body, 'ann@example.test said "hello"');
  });

  await t.test("a long id leaves room for the other columns, and Persian words carry no badges", async () => {
    await box.put(`/v1/records/words/${"long".repeat(60)}`, { word: "می\u200cخواهم" });
    await tab.visit("records/words");
    await tab.see("خواهم");
    await tab.assertAccessibleEverywhere("long-id");
    assert.equal(await tab.page.locator(".stand-in").count(), 0);
    await tab.page.setViewportSize(phone);
    const { x, width } = await tab.page.getByText("خواهم").boundingBox();
    assert.ok(x + width < phone.width, `it ends at ${x + width}`);
  });
});
