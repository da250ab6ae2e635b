// Jobs that need no terminal: a repeating report, changes in bulk, and noticing a wrong clock.
import assert from "node:assert/strict";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { settableClock } from "../support/clock.js";
import { putOrders } from "../support/hook.js";
import { range } from "../support/process.js";

test("in a browser", async (t) => {
  const browser = await startBrowser(t);
  const clock = settableClock(t);
  const box = await startBox(t, { env: clock.patientEnv });
  keepWriting(t, box);
  const tab = await openPage(t, browser, box, "scheduled");

  await t.test("a repeating report is previewed, scheduled and edited", async () => {
    for (const total of ["1.50", "2.25"]) await box.post("/v1/records/sales", `{"till":1,"total":${total}}`);
    await tab.follow("New report");
    await tab.fill({ Name: "takings", "Event type": "till.takings", Repeats: "at ten", Collection: "sales" });
    await tab.press("Schedule it");
    assert.match(await tab.errorOf("Repeats"), /repeat/);
    await tab.fill({ Repeats: "0 22 * * *", "Time zone": "Europe/Oslo", "Group by": "till", "Sum of": "total" });
    await tab.see("3.75");
    assert.equal(await tab.field("Repeats").getAttribute("aria-invalid"), "false");
    await tab.assertAccessibleEverywhere("report");
    assert.deepEqual(await box.list("/v1/scheduled"), []);
    await tab.press("Schedule it");
    await tab.seeRows(["takings"]);
    await tab.assertAccessibleEverywhere("scheduled");

    await tab.follow("Edit");
    await tab.fill({ Repeats: "@hourly" });
    await tab.press("Save changes");
    await tab.see("Saved takings.");
    const { repeat, tz, report } = await box.get("/v1/scheduled/takings");
    assert.deepEqual([repeat, tz, report.sum, report.group_by], ["@hourly", "Europe/Oslo", ["total"], ["till"]]);
  });

  await t.test("the records that a filter finds are counted, and then changed or deleted", async () => {
    await putOrders(box, range(6), (n) => ({ till: n % 2, price: 1 }));
    const prices = async () =>
      Object.fromEntries((await box.list("/v1/records/orders")).map(({ id, data }) => [id, data.price]));
    await tab.visit("records/orders?where.till=1");
    await tab.seeRows(["1", "3", "5"]);
    await tab.press("Change all");
    await tab.fill({ Field: "price", "New value": "2,50" });
    await tab.assertAccessibleEverywhere("bulk-change");
    await tab.press("Count them");
    await tab.see("Change 3 records of orders?");
    await putOrders(box, [7], () => ({ till: 1, price: 1 }));
    await tab.answer("Change 3 records of orders?", "Change");
    await tab.see("Changed 3 records.");
    assert.deepEqual(await prices(), { 0: 1, 1: 2.5, 2: 1, 3: 2.5, 4: 1, 5: 2.5, 7: 1 });

    await tab.press("Delete all");
    await tab.see("All in which till is 1");
    await tab.assertAccessibleEverywhere("bulk-delete");
    await putOrders(box, [3, 9], () => ({ till: 1, price: 9 }));
    await tab.answer("Delete 4 records of orders?", "Delete");
    await tab.see("Deleted 3 records. The other 1 had gone or changed by then.");
    assert.deepEqual(await prices(), { 0: 1, 2: 1, 3: 9, 4: 1, 9: 9 });
  });

  await t.test("a clock that is not believed is said on every view, until it is right again", async () => {
    clock.setDays(-400);
    await tab.see("The box does not believe its clock");
    await tab.follow("Overview");
    await tab.assertAccessibleEverywhere("clock");
    clock.setDays(0);
    await tab.page.getByText("The box does not believe its clock").waitFor({ state: "detached" });
  });
});
