// What the page shows of things that happen by themselves: schedules, expiry, erasure, damage and the replica.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { scratchFolder, until } from "../support/process.js";

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("scheduled events are listed, and one is withdrawn", async (t) => {
    const box = await startBox(t);
    keepWriting(t, box);
    await box.post("/v1/events", { type: "orders.due", key: "late/1", delay: "2d", data: { n: 1 } });
    await box.post("/v1/events", { type: "orders.due", key: "soon", delay: "1h", data: { n: 2 } });
    const tab = await openPage(t, browser, box, "events");
    await tab.follow("Scheduled");
    await tab.seeRows(["soon", "late/1"]);
    await tab.assertAccessibleEverywhere();
    await tab.press("Withdraw", tab.row("late/1"));
    await tab.answer("Withdraw late/1?", "Withdraw");
    await tab.seeRows(["soon"]);
    assert.deepEqual(
      (await box.list("/v1/scheduled")).map(({ key }) => key),
      ["soon"],
    );
  });

  await t.test("a report from the file shows how it repeats, and cannot be withdrawn", async (t) => {
    const config =
      '[scheduled.day]\ntype = "a.b"\nrepeat = "0 22 * * *"\ntz = "Asia/Tokyo"\nreport.collection = "sales"';
    const tab = await openPage(t, browser, await startBox(t, { config }), "scheduled");
    await tab.see("Set in the file");
    await tab.press("Inspect", tab.row("day"));
    await tab.see("0 22 * * * in Asia/Tokyo");
    await tab.see("sales");
  });

  await t.test("an expiry says what it would remove before it is set", async (t) => {
    const box = await startBox(t);
    await box.put("/v1/records/readings/1", {});
    const tab = await openPage(t, browser, box, "collections/readings");
    await tab.fill({ "Expire after": "7d" });
    await tab.press("Save settings");
    await tab.see("0 records are older than that now");
    await tab.press("Cancel");
    assert.equal((await box.get("/v1/collections/readings")).expire_after, undefined);
    await tab.fill({ "Expire after": "1s" });
    await tab.press("Save settings");
    await tab.answer("Remove records of readings after 1s?", "Save and expire");
    await until("the expiry", async () => (await box.request("GET", "/v1/records/readings/1")).status === 404);
  });

  await t.test("a history that was pruned says so", async (t) => {
    const box = await startBox(t, { config: '[retention]\nevents_age = "100ms"' });
    await box.put("/v1/records/orders/1", {});
    await until("the pruning", async () => (await box.get("/v1/status")).outbox.pruned_through > 0);
    const tab = await openPage(t, browser, box, "records/orders/1");
    await tab.see("This history may have gaps");
  });

  await t.test("a record is erased, also after it was deleted", async (t) => {
    const box = await startBox(t);
    await box.put("/v1/records/customers/7", { name: "Ann Quillfeather" });
    await box.delete("/v1/records/customers/7");
    const tab = await openPage(t, browser, box, "records/customers/7");
    await tab.see("Quillfeather");
    await tab.press("Erase");
    await tab.assertAccessibleEverywhere();
    await tab.answer("Erase customers/7?", "Erase for good");
    await tab.row("customers.created").getByText("Erased").waitFor();
    assert.doesNotMatch(await tab.page.locator("main").textContent(), /Quillfeather/);
  });

  await t.test("the replica shows its lag and its drill, and why that fails", async (t) => {
    const folder = scratchFolder(t);
    const box = await startBox(t, { config: `[replica]\nurl = "file://${folder}"\nevery = "1s"\n` });
    keepWriting(t, box);
    const tab = await openPage(t, browser, box);
    const drill = async () => {
      await tab.press("Run a drill");
      await tab.answer("Run a drill?", "Run it");
    };
    await tab.see("Up to date");
    await tab.follow("Details", tab.page.locator(".card", { hasText: "Last drill" }));
    await drill();
    await tab.see(/^Passed/);
    await tab.assertAccessibleEverywhere();

    for (const entry of fs.readdirSync(folder, { recursive: true })) {
      if (fs.statSync(path.join(folder, entry), { throwIfNoEntry: false })?.isFile())
        fs.writeFileSync(path.join(folder, entry), "spoilt");
    }
    await drill();
    await tab.see(/^Failed/);
    await tab.see((await box.get("/v1/status")).replica.drill.last_error);
    await tab.follow("Overview");
    await tab.see(/^Failed/);
  });

  await t.test("damage is shown with what to do, and no loss is accepted unseen", async (t) => {
    const box = await startBox(t);
    await box.delete("/v1/destinations/search");
    for (const id of [1, 2]) await box.put(`/v1/records/orders/${id}`, { note: `spoilt ${id}` });
    await box.stop();
    const file = path.join(box.dataDir, "outboxd.db");
    fs.writeFileSync(file, fs.readFileSync(file, "latin1").replaceAll("spoilt", "spoilT"), "latin1");
    await box.start();
    const losses = async () => (await box.post("/v1/damage/clear", { dry_run: true })).cleared;
    await box.request("GET", "/v1/records/orders/1");
    const tab = await openPage(t, browser, box);
    await tab.see("Data was lost");
    await tab.follow("Damage report");
    await tab.see("What to do");
    await tab.row("orders/1").first().waitFor();
    await tab.assertAccessibleEverywhere();

    const known = await losses();
    assert.equal((await box.request("POST", "/v1/damage/clear", { at_most: known - 1 })).status, 412);
    assert.ok((await losses()) >= known);

    await tab.follow("orders/1");
    await tab.follow("Write it again");
    await tab.fill({ Data: '{"note":"whole"}' });
    await tab.press("Add record");
    await tab.see("whole");
    await box.request("GET", "/v1/records/orders/2");
    await tab.visit("damage");
    await tab.row("orders/2").first().waitFor();
    await tab.press("Accept the losses");
    await tab.see("1 damaged record can't be read until written again or deleted.");
    await tab.assertAccessibleEverywhere("accept-losses");
    await tab.press("Accept");
    await tab.see(/^Accepted \d+ loss/);
    await tab.page.getByText("What to do").waitFor({ state: "detached" });
    assert.deepEqual([await losses(), (await box.get("/v1/status")).alerts], [0, []]);
    await tab.row("orders/2").getByText("Damaged", { exact: true }).waitFor();
    await tab.assertAccessibleEverywhere("losses-accepted");
    await box.delete("/v1/records/orders/2");
    await tab.row("orders/2").waitFor({ state: "detached" });
  });
});
