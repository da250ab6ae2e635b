// Running collections from the page: tables, records, settings and files.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { range, until } from "../support/process.js";

const file = (name, text) => ({ name, mimeType: "application/octet-stream", buffer: Buffer.from(text) });

test("in a browser", async (t) => {
  const browser = await startBrowser(t);
  const box = await startBox(t);
  keepWriting(t, box);
  const tab = await openPage(t, browser, box);
  const stored = async (subject) => (await box.request("GET", `/v1/records/${subject}`)).text;

  await t.test(
    "a collection is a table with chosen columns, a filter, a sort, exact totals and an export",
    async () => {
      const rows = { a1: [1, "0.10"], a2: [2, "9007199254740993.25"], a3: [1, "0.20"], a4: [1, "-5"], b1: [1, "7"] };
      for (const [id, [till, total]] of Object.entries(rows)) {
        await box.put(`/v1/records/sales/${id}`, `{"till":${till},"total":${total},"who":{"name":"=${id}"}}`);
      }
      await tab.visit("records/sales?prefix=a");
      await tab.press("Filter");
      await tab.fill({ Field: "total", Value: "0" });
      await tab.field("Condition").selectOption("is over");
      await tab.press("Apply");
      await tab.seeRows(["a1", "a2", "a3"]);
      await tab.assertAccessibleEverywhere();
      await tab.follow("total");
      await tab.seeRows(["a1", "a3", "a2"]);
      await tab.follow("total");
      await tab.press("Columns");
      await tab.field("Updated").uncheck();
      await tab.field("till").uncheck();
      await tab.press("Totals");
      await tab.see("9007199254740993.55");
      await tab.page.getByLabel("Group by").selectOption("till");
      await tab.see("0.30");
      await tab.assertAccessibleEverywhere();

      await tab.page.reload();
      await tab.seeRows(["a2", "a3", "a1"]);
      assert.deepEqual(await tab.page.locator("table").last().locator("th").allTextContents(), [
        "Id",
        "total",
        "who.name",
      ]);
      await tab.press("Export");
      await tab.field("Format").selectOption("comma");
      const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.answer("Export sales", "Export")]);
      assert.deepEqual(
        fs
          .readFileSync(await download.path(), "utf8")
          .trim()
          .split("\r\n"),
        ["id;total;who.name", "a2;9007199254740993,25;'=a2", "a3;0,20;'=a3", "a1;0,10;'=a1"],
      );
      await tab.follow("Remove: total is over 0");
      await tab.seeRows(["a2", "a3", "a1", "a4"]);

      for (const n of Array(120).keys()) await box.put(`/v1/records/takings/a${n}`, { total: 2 });
      await box.put("/v1/records/takings/z", { total: "500.00" });
      await tab.visit("records/takings");
      await tab.press("Totals");
      await tab.see("1 left out as not a number");
    },
  );

  await t.test("a record is made, edited and deleted, and never over someone else's change", async () => {
    await box.put("/v1/records/people/bo", {});
    await tab.visit("records/people");
    await tab.follow("New record");
    await tab.fill({ Id: "bo", Data: '{"n": 18446744073709551617,' });
    await tab.press("Add record");
    assert.match(await tab.errorOf("Data"), /not JSON/);
    await tab.fill({ Data: '{"n": 18446744073709551617, "1": 1.50}' });
    await tab.press("Add record");
    assert.match(await tab.errorOf("Id"), /already has a record/);
    await tab.assertAccessibleEverywhere();
    await tab.fill({ Id: "a/b" });
    await tab.press("Add record");

    await tab.follow("Edit");
    const shown = await tab.field("Data").inputValue();
    await box.call("PATCH", "/v1/records/people/a%2Fb", { theirs: true });
    await tab.fill({ Data: shown.replace("1.50", "2.50") });
    await tab.press("Save changes");
    await tab.see("The record was changed or deleted since");
    await Promise.all([tab.page.waitForEvent("load"), tab.press("Start again")]);
    await tab.fill({ Data: (await tab.field("Data").inputValue()).replace("1.50", "2.50") });
    await tab.press("Save changes");
    await tab.see("Saved a/b.");
    assert.equal(await stored("people/a%2Fb"), '{"n":18446744073709551617,"1":2.50,"theirs":true}');

    await tab.press("Delete");
    await box.call("PATCH", "/v1/records/people/a%2Fb", { again: true });
    await tab.press("Delete");
    await tab.see("so nothing was done");
    await tab.press("Cancel");
    await tab.see('"again"');
    await tab.press("Delete");
    await tab.answer("Delete people/a/b?", "Delete");
    await tab.see("There is no such record");
    await tab.assertAccessibleEverywhere();
  });

  await t.test("indexes, unique fields and a schema are set, and a fault is shown where it lies", async () => {
    await box.put("/v1/records/users/1", { email: "ann@example.test" });
    await tab.visit("records/users");
    await tab.follow("Settings");
    await tab.fill({ Indexes: "age\ncity, @created_at", "Unique fields": "email", Schema: '{"tpye":"object"}' });
    await tab.press("Save settings");
    assert.match(await tab.errorOf("Schema"), /tpye/);
    await tab.assertAccessibleEverywhere();
    await tab.fill({ Schema: '{"required":["email"]}' });
    await tab.press("Save settings");
    await tab.see("Saved the settings of users.");
    const { indexes, unique, schema } = await box.get("/v1/collections/users");
    assert.deepEqual(
      [indexes, unique, schema],
      [[["age"], ["city", "@created_at"]], [["email"]], { required: ["email"] }],
    );

    await tab.follow("New record");
    await tab.press("Add record");
    assert.match(await tab.errorOf("Data"), /email/);

    await tab.visit("collections/users");
    await tab.fill({ Indexes: "" });
    await box.put("/v1/collections/users", { ids: "sequence" });
    await tab.press("Save settings");
    await tab.see("since you opened this form");
    assert.equal((await box.get("/v1/collections/users")).ids, "sequence");
    await tab.abandonForm();
  });

  await t.test("a file is previewed, its bad rows are named, and it is imported with progress", async () => {
    const lines = range(3000).map((n) => `s${n};${n},50`);
    await tab.visit("import");
    await tab.fill({ Collection: "prices" });
    await tab.field("File").setInputFiles(file("prices.csv", ["sku;price", "odd;much", ...lines].join("\n")));
    await tab.see("The header is in doubt");
    await tab.fill({ "Line of the header": "1" });
    await tab.field("sku").check();
    await tab.field("Type of price").selectOption("number");
    await tab
      .row("much")
      .getByText(/number/)
      .waitFor();
    await tab.field("A bad row").selectOption("skip");
    await tab.row("s1").getByText("1.50", { exact: true }).waitFor();
    await tab.assertAccessibleEverywhere();
    assert.equal((await box.request("GET", "/v1/collections/prices")).status, 404);

    // Progress can pass quicker than a test can look.
    await tab.page.evaluate(() => {
      globalThis.bars = new Set();
      const note = () => globalThis.bars.add(document.querySelector("progress")?.ariaLabel);
      new MutationObserver(note).observe(document.body, { subtree: true, childList: true, attributes: true });
    });
    await tab.press("Import 3,000 records");
    await tab.follow("See the records");
    assert.ok(await tab.page.evaluate(() => globalThis.bars.has("Writing records")));
    assert.equal(await stored("prices/s2999"), '{"sku":"s2999","price":2999.50}');

    await tab.visit("import?collection=notes");
    await tab.field("File").setInputFiles(file("notes.ndjson", '{"id":"n1","text":"one"}\n'));
    await tab.row("n1").getByRole("cell", { name: "n1" }).nth(1).waitFor();
    await tab.press("Import 1 record");
    await until("the note", async () => (await stored("notes/n1")).includes("one"));
  });
});
