// Sources, mirrors and workers are set up and watched from the page, against the real thing.
import assert from "node:assert/strict";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { putOrders } from "../support/hook.js";
import { sendImport } from "../support/imports.js";
import { demandAmounts, inboxSecret, postSigned } from "../support/inbox.js";
import { startMosquitto } from "../support/mosquitto.js";
import { backUpBox, password, startPostgres } from "../support/postgres.js";
import { range, run } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

test("in a browser", async (t) => {
  const browser = await startBrowser(t);
  const box = await startBox(t);
  keepWriting(t, box);
  const tab = await openPage(t, browser, box, "destinations");
  const { caFile, issue } = await makeAuthority(t);
  const tls = await issue("IP:127.0.0.1,DNS:localhost");
  const figure = (label, value) => tab.page.locator(".figures > div", { hasText: new RegExp(`^${label}${value}$`) });

  async function begin(view, kind, { page, visit } = tab) {
    await visit(view);
    await page.getByRole("radio", { name: new RegExp(`^${kind}`) }).check();
    await page.getByText("More settings").click();
  }

  await t.test("an inbox is set up, and what it could not store is retried", async () => {
    await tab.see("Add source");
    assert.deepEqual(await tab.page.locator(".sidebar .label").allTextContents(), [
      ...["Overview", "Destinations", "Dead letters", "Events", "Records"],
    ]);
    await tab.follow("Add source");
    await tab.fill({ Name: "pay", "Signing secret": inboxSecret, Collection: "payments" });
    await tab.field("Provider").selectOption("stripe");
    await tab.assertAccessibleEverywhere("source-form");
    await tab.press("Add source");
    await tab.see(`${box.url}/v1/inbox/pay`);

    await demandAmounts(box);
    for (const event of [{ id: "evt_1", amount: 5 }, { id: "evt_2" }, { id: "evt_3" }]) await postSigned(box, event);
    await tab.seeRows(["payments/evt_2", "payments/evt_3"]);
    await tab.assertAccessibleEverywhere("source");
    assert.doesNotMatch(await tab.page.content(), /only_tests/);
    await tab.press("Inspect");
    await tab.see('{"id":"evt_2"}');
    await tab.answer("A message to pay", "Retry");
    await tab.see("1 message still could not be stored.");

    await box.put("/v1/collections/payments", {});
    await tab.press("Discard", tab.row("evt_3"));
    await tab.answer("Discard 1 message of pay?", "Discard");
    await tab.press("Retry all");
    await tab.answer("Retry 1 message of pay?", "Retry");
    await tab.see("Stored 1 message.");
    assert.deepEqual(
      (await box.list("/v1/records/payments")).map(({ id }) => id),
      ["evt_1", "evt_2"],
    );
  });

  await t.test("a subscription with TLS and a login says why it fails, until it is mended", async (t) => {
    const broker = await startMosquitto(t, { login: ["till", "right-password"], tls, reads: false });
    await begin("add-source", "MQTT");
    await tab.fill({ Name: "sensors", Broker: broker.destination().url, Topic: "sensors/+", Collection: "readings" });
    await tab.fill({ "User name": "till", Password: "wrong-password", "CA file": caFile });
    await tab.press("Add source");
    await tab.see(/not authori[sz]ed/i);
    await tab.follow("Sources");
    await tab.row("sensors").getByText("Failing").waitFor();
    await tab.assertAccessibleEverywhere("sources");

    await tab.visit("sources/sensors/edit");
    await tab.page.getByText("More settings").click();
    await tab.fill({ Password: "right-password" });
    await tab.press("Save changes");
    const login = ["-h", "localhost", "-p", `${broker.port}`, "--cafile", caFile, "-u", "till", "-P", "right-password"];
    assert.equal((await run(t, "mosquitto_pub", [...login, "-q", "1", "-r", "-t", "sensors/a", "-m", "21"])).code, 0);
    await figure("Stored", 1).waitFor();
    await tab.press("Delete");
    await tab.answer("Delete sensors?", "Delete");
    await tab.see("Deleted sensors.");
  });

  await t.test("following another box asks before it replaces records", async (t) => {
    const office = await startBox(t);
    await office.put("/v1/records/prices/tea", { price: 3 });
    await box.put("/v1/records/prices/own", { price: 1 });
    await begin("add-source", "Another box");
    await tab.fill({ Name: "office", URL: office.url, Collections: "prices" });
    await tab.press("Add source");
    await tab.see("Replace 1 record of prices?");
    await box.put("/v1/records/prices/later", { price: 2 });
    await tab.answer("Replace 1 record of prices?", "Save and replace");
    await tab.see("there are more by now than you were told");
    assert.equal((await box.request("GET", "/v1/sources/office")).status, 404);
    await tab.answer("Replace 2 records of prices?", "Save and replace");
    await tab.see("Remove it. Its records stay.");
    await tab.assertAccessibleEverywhere("follower");
    await tab.visit("records/prices");
    await tab.seeRows(["tea"]);
    const changers = tab.front.getByText(/^(Change all|Delete all|Edit|Delete|Erase)$/);
    assert.equal(await changers.count(), 0);
    await tab.follow("tea");
    await tab.see('"price"');
    await tab.see("Read-only here: the source office");
    assert.equal(await changers.count(), 0);
    assert.equal((await box.request("DELETE", "/v1/records/prices?all=true&dry_run=true")).json.code, "read_only");
    assert.equal((await sendImport(box, "ndjson", "prices?dry_run=true", '{"id":"x"}\n')).json.code, "read_only");
  });

  await t.test("a mirror with TLS and a login is filled, and asks before it deletes", async (t) => {
    const api = await startReceiver(t, ({ headers }) => (headers.authorization === "Bearer key" ? 204 : 401), tls);
    await putOrders(box, range(3), (n) => ({ till: n }));
    await begin("add-destination", "REST");
    await tab.fill({ Name: "erp", URL: `${api.url}/{{record_id}}`, Collections: "orders" });
    await tab.fill({ Headers: "Authorization: Bearer key", "CA file": caFile });
    await tab.see(`${api.url}/2`);
    await tab.assertAccessibleEverywhere("mirror-form");
    await tab.press("Add destination");
    await figure("Delivered", 3).waitFor();
    await tab.press("Reconcile");
    await tab.answer("Send every record to erp again?", "Send them");
    await figure("Delivered", 6).waitFor();

    await tab.follow("Edit");
    await tab.page.getByText("More settings").click();
    await tab.fill({ "Only where": '{"till": 1}' });
    await tab.press("Save changes");
    await tab.answer("Remove 2 records from erp?", "Save and remove");
    await box.drained("erp");
    const deleted = api.requests.filter(({ method, status }) => method === "DELETE" && status === 204);
    assert.deepEqual(deleted.map(({ url }) => url).sort(), ["/hook/0", "/hook/2"]);
  });

  await t.test("what a restored box has lost is taken back from PostgreSQL", async (t) => {
    const [box, database] = await Promise.all([startBox(t), startPostgres(t, { tls })]);
    const tab = await openPage(t, browser, box);
    await begin("add-destination", "PostgreSQL", tab);
    await tab.fill({ Name: "bi", URL: `${database.url}?sslmode=verify-full`, Password: password, "CA file": caFile });
    await tab.press("Add destination");
    await tab.see("Saved bi.");
    await putOrders(box, [1]);
    await box.drained("bi");
    const restore = await backUpBox(t, box);
    await putOrders(box, [2], () => ({ total: 5 }));
    await box.drained("bi");
    await restore();

    await tab.see("bi holds 1 record or version that the box has lost");
    await tab.press("Reconcile");
    await tab.field("What the box lost").selectOption("Remove them there, for good");
    // As if one more had been lost since the count.
    await tab.page.route(
      "**/reconcile",
      (route) => {
        const body = route.request().postDataJSON();
        return route.continue({ postData: { ...body, at_most: body.at_most - 1 } });
      },
      { times: 1 },
    );
    await tab.press("Repair");
    await tab.see("It holds 1 lost record by now, so nothing was removed.");
    await tab.field("What the box lost").selectOption("Store them on this box again");
    await tab.assertAccessibleEverywhere("adopt");
    await tab.press("Repair");
    await tab.see("Stored 1 record on this box again.");
    assert.deepEqual(await box.get("/v1/records/orders/2"), { total: 5 });
  });

  await t.test("a destination for workers says that none has asked, and then what they hold", async () => {
    await begin("add-destination", "Workers");
    await tab.fill({ Name: "invoices", Events: "sales.*" });
    await tab.press("Add destination");
    await tab.see("outboxd work invoices");
    await box.put("/v1/records/sales/1", {});
    await tab.see("Waiting for a worker to ask");
    await tab.assertAccessibleEverywhere("pull");
    const { items } = await box.post("/v1/destinations/invoices/receive", { lease: "5m" });
    await figure("With workers", 1).waitFor();
    await box.post("/v1/destinations/invoices/ack", { receipts: [items[0].receipt] });
    await figure("Delivered", 1).waitFor();
  });
});
