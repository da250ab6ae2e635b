import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { openPage, startBrowser } from "../support/browser.js";
import { range } from "../support/process.js";
import { startReceiver, verify } from "../support/receiver.js";
import { bearer, startGuardedBox } from "../support/tokens.js";

const markup = "<img src=x onerror=document.title=1>";

const putMany = (box, collection, count) =>
  box.post("/v1/transactions", {
    ops: range(count).map((n) => ({ op: "put", collection, id: `${100 + n}`, data: { n } })),
  });

test("the page is served under a strict policy", async (t) => {
  const box = await startBox(t);
  const page = await box.request("GET", "/");
  assert.match(page.headers["content-type"], /^text\/html/);
  assert.match(page.headers["content-security-policy"], /default-src 'none'.*frame-ancestors 'none'/);
  assert.doesNotMatch(page.headers["content-security-policy"], /unsafe|\*/);

  const script = await box.request("GET", "/assets/main.js");
  assert.match(script.headers["content-type"], /^text\/javascript/);
  assert.equal(script.headers["x-content-type-options"], "nosniff");
  const again = await box.request("GET", "/assets/main.js", undefined, { "If-None-Match": script.headers.etag });
  assert.deepEqual([again.status, again.text], [304, ""]);
  assert.equal((await box.request("GET", "/assets/other.js")).status, 404);
});

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("an operator adds a webhook, reads why it fails, and redrives its dead letter", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t, () => ({ status: 422, body: "no such customer" }));
    const tab = await openPage(t, browser, box);

    await tab.follow("Add a webhook");
    await tab.fill({ Name: "search", URL: "ftp://127.0.0.1/hook" });
    await tab.press("Add destination");
    assert.match(await tab.errorOf("Name"), /already a destination called search/);
    await tab.fill({ Name: "erp" });
    await tab.press("Add destination");
    assert.match(await tab.errorOf("URL"), /http/);
    await tab.fill({ URL: receiver.url });
    await tab.press("Add destination");
    const secret = await tab.page.getByRole("dialog").locator("pre").textContent();
    await tab.answer("The signing secret of erp", "Close");

    await box.put("/v1/records/orders/1001", { total: 12950 });
    await tab.follow("Overview");
    await tab.see("Not everything is getting through");
    await tab.follow("Review");
    await tab.see("HTTP 422: the receiver does not accept the content");
    await tab.press("Inspect");
    await tab.see("no such customer");
    await tab.assertAccessible();
    await tab.page.keyboard.press("Escape");

    receiver.answer = () => 204;
    await tab.press("Redrive all");
    await tab.answer("Redrive 1 dead letter of erp?", "Redrive");
    await tab.see("No dead letters");
    await tab.visit(`events/${receiver.requests[0].json.id}`);
    await tab.see("Status 204");
    await tab.follow("Overview");
    await tab.see(/^Everything is getting through/);
    assert.equal(verify(receiver.requests.at(-1), secret).record_id, "1001");
  });

  await t.test("editing keeps secrets and digits, and shows a fault beside its field", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t);
    const fields = JSON.stringify(receiver.destination({ headers: { "X-Key": "hidden key" }, proxy: receiver.url }));
    await box.put("/v1/destinations/erp", fields.replace("{", '{"where":{"n":{"gte":9007199254740993}},'));
    const tab = await openPage(t, browser, box, "destinations/erp/edit");

    await tab.page.getByText("More settings").click();
    await tab.fill({ "Longest wait": "soon", Proxy: "", "Body template": '{"z":18446744073709551617,"1":"{{seq}}"}' });
    await tab.page.getByText("More settings").click();
    await tab.press("Save changes");
    assert.match(await tab.errorOf("Longest wait"), /must be a duration/);
    await tab.fill({ "Longest wait": "2h" });
    await tab.page.keyboard.press("Enter");
    await tab.see("Maintenance");

    await box.put("/v1/records/orders/1", '{"n":9007199254740992}');
    const { seq } = await box.put("/v1/records/orders/1", '{"n":9007199254740993}');
    await receiver.untilRequests(1);
    const [request] = receiver.requests;
    verify(request);
    assert.equal(request.body, `{"z":18446744073709551617,"1":${seq}}`);
    assert.equal(request.headers["x-key"], "hidden key");
    const saved = await box.get("/v1/destinations/erp");
    assert.deepEqual([saved.retry.cap, saved.proxy], ["2h", null]);
  });

  await t.test("every other kind can be added from its form", async (t) => {
    const box = await startBox(t);
    const address = `127.0.0.1:${(await startReceiver(t)).port}`;
    const tab = await openPage(t, browser, box);
    const add = async (kind, values) => {
      await tab.visit("add-destination");
      await tab.page.getByRole("radio", { name: kind }).check();
      await tab.page.getByText("More settings").click();
      await tab.fill(values);
      await tab.press("Add destination");
      await tab.see(`Kind${kind}`);
      return box.get(`/v1/destinations/${values.Name}`);
    };

    const letter = {
      Events: "orders.*, stock.low",
      From: "shop@example.com",
      To: "{{data.email}}",
      Text: "Two\nlines",
    };
    const mail = await add("Mail", { Name: "receipts", Server: `smtp://${address}`, ...letter });
    assert.deepEqual([mail.events, mail.text], [["orders.*", "stock.low"], "Two\nlines"]);
    const kafka = await add("Kafka", { Name: "fleet", Brokers: address, Topic: "tills", Properties: "linger.ms=7" });
    assert.deepEqual([kafka.properties, kafka.backfill], [{ "linger.ms": "7" }, false]);
    const mqtt = await add("MQTT", { Name: "plant", Broker: `mqtt://${address}`, Topic: "shop/{{type}}" });
    assert.deepEqual([mqtt.topic, mqtt.retain, mqtt.protocol], ["shop/{{type}}", false, "auto"]);
    const nats = await add("NATS", { Name: "central", Servers: `nats://${address}`, Subject: "shop", Token: "sesame" });
    assert.deepEqual([nats.subject, nats.token], ["shop", "********"]);
    const meilisearch = await add("Meilisearch", { Name: "shop", URL: `http://${address}`, "API key": "a key" });
    assert.deepEqual([meilisearch.api_key, meilisearch.backfill], ["********", true]);
    const index = await add("Built-in search", { Name: "notes", Collections: "notes", Attempts: "3" });
    assert.deepEqual([index.collections, index.retry.max_attempts], [["notes"], 3]);

    const login = {
      "OAuth2: Token URL": `http://${address}`,
      "OAuth2: Client ID": "box",
      "OAuth2: Client secret": "s",
    };
    const { oauth2 } = await add("Webhook", { Name: "api", URL: `http://${address}`, ...login });
    assert.deepEqual([oauth2.client_id, oauth2.client_secret], ["box", "********"]);
    await tab.see(/^whsec_/);
    await tab.page.keyboard.press("Escape");
    await tab.visit("destinations/api/edit");
    await tab.page.getByText("More settings").click();
    await tab.fill(Object.fromEntries(Object.keys(login).map((label) => [label, ""])));
    await tab.press("Save changes");
    await tab.see("Maintenance");
    assert.equal((await box.get("/v1/destinations/api")).oauth2, null);
  });

  await t.test("each button of a destination does what it says", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t);
    await box.put("/v1/destinations/erp", receiver.destination());
    const tab = await openPage(t, browser, box, "destinations/erp");

    await tab.press("Test");
    await tab.answer("The test of erp passed", "Close");
    await tab.press("Pause");
    await tab.see("Resume");
    await putMany(box, "orders", 2);
    await box.untilLane("erp", (lane) => lane.pending === 2);
    await tab.press("Discard backlog");
    await tab.answer("Discard 2 deliveries to erp?", "Discard");
    await tab.press("Resume");
    await tab.press("Replay");
    await tab.answer("Replay events to erp", "Count them");
    await tab.answer("Replay 2 events to erp?", "Replay");
    await box.drained("erp");

    await tab.press("Rotate secret");
    await tab.answer("Rotate the secret of erp?", "Rotate");
    const secret = await tab.page.getByRole("dialog").locator("pre").textContent();
    await tab.answer("The signing secret of erp", "Close");
    await tab.press("Backfill");
    await tab.answer("Send 2 records to erp?", "Backfill");
    await box.drained("erp");
    const types = receiver.events().map((event) => event.type);
    assert.deepEqual(types.slice(1), ["orders.created", "orders.created", "orders.snapshot", "orders.snapshot"]);
    verify(receiver.requests.at(-1), secret);

    await tab.press("Delete");
    await tab.answer("Delete erp?", "Delete");
    assert.equal(await box.lane("erp"), undefined);
    await box.drained("search");
    await tab.visit("destinations/search");
    await tab.press("Reconcile");
    await tab.answer("search matches the records", "Close");
  });

  await t.test("dead letters go by cause or by choice, and no others with them", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t, ({ json }) => (json.data.n < 2 ? 400 : 422));
    await box.put("/v1/destinations/erp", receiver.destination());
    await putMany(box, "orders", 5);
    await box.untilLane("erp", (lane) => lane.dead === 5);
    const tab = await openPage(t, browser, box, "dead-letters");

    await tab.press("Discard", tab.row("400"));
    await tab.answer("Discard 2 dead letters of erp?", "Discard");
    await tab.follow("Inspect", tab.row("422"));
    await tab.field("Choose orders/103").check();
    await tab.press("Discard 1 chosen");
    await tab.answer("Discard 1 dead letter of erp?", "Discard");
    const left = await box.list("/v1/dead-letters");
    assert.deepEqual(left.map(({ event }) => event.record_id).sort(), ["102", "104"]);
  });

  await t.test("stored text stays text, numbers keep their digits, and every view is accessible", async (t) => {
    const box = await startBox(t);
    const receiver = await startReceiver(t, () => ({ status: 422, body: markup }));
    await box.put("/v1/destinations/erp", receiver.destination());
    const id = `${markup}/50%?#${"long".repeat(40)}`;
    const record = `{"z":"kettle ${markup}","10":18446744073709551617,"2":12.50}`;
    const { event_id } = await box.put(`/v1/records/orders/${encodeURIComponent(id)}?wait=30s`, record);
    await box.untilLane("erp", (lane) => lane.dead === 1);
    const tab = await openPage(t, browser, box, "records");

    await tab.follow(id);
    assert.equal((await tab.page.locator("pre").textContent()).replace(/\n *|(?<=":) /g, ""), record);

    const views = [
      ["", "erp has 1 dead letter"],
      ["destinations/erp", receiver.url],
      ["add-destination", "More settings"],
      ["dead-letters", "Inspect"],
      ["dead-letters/erp", id],
      ["events", record],
      [`events/${event_id}`, "18446744073709551617"],
      ["records?q=kettle", id],
    ];
    for (const [colorScheme, width] of [
      ["light", 1280],
      ["dark", 360],
    ]) {
      await tab.page.emulateMedia({ colorScheme });
      await tab.page.setViewportSize({ width, height: 800 });
      for (const [view, text] of views) {
        await tab.visit(view);
        await tab.see(text);
        assert.equal(await tab.page.locator("main img").count(), 0, view);
        await tab.assertAccessible();
      }
    }
  });

  await t.test("events arrive live and filtered, also after the server was away", async (t) => {
    const box = await startBox(t);
    await putMany(box, "orders", 51);
    const tab = await openPage(t, browser, box, "events");

    await tab.press("Pause");
    await tab.press("Next");
    await tab.see("orders/100");
    await tab.press("Go live");
    await tab.fill({ "Type, such as orders.*": "stock.*" });
    await tab.press("Filter");
    await tab.see("No events match");
    await box.put("/v1/records/orders/200", {});
    await box.put("/v1/records/stock/kettle", {});
    await tab.see("stock/kettle");
    assert.equal(await tab.row("orders").count(), 0);

    await box.stop();
    await tab.see("The server can't be reached.");
    await box.start();
    await box.put("/v1/records/stock/teapot", {});
    await tab.see("stock/teapot");
    await tab.page.getByRole("alert").waitFor({ state: "detached" });
    assert.equal(await tab.row("stock/").count(), 2);
  });

  await t.test("a token signs in, does what its scope allows, and stops working once revoked", async (t) => {
    const box = await startGuardedBox(t);
    const tab = await openPage(t, browser, box, "events");
    const signIn = async (token) => {
      await tab.fill({ "API token": token });
      await tab.page.keyboard.press("Enter");
    };

    await signIn("wrong");
    await tab.see("This token is not known here");
    await tab.assertAccessible();
    await signIn(box.tokens.read);
    await tab.see("No events yet");
    await box.put("/v1/records/orders/1001", {}, bearer(box.tokens.write));
    await tab.see("orders/1001");
    await tab.follow("Dead letters");
    await tab.press("Use another token");
    await signIn(box.tokens.admin);
    await tab.see("No dead letters");

    await tab.page.reload();
    await tab.follow("Overview");
    const [download] = await Promise.all([tab.page.waitForEvent("download"), tab.press("Download a backup")]);
    assert.equal(fs.readFileSync(await download.path()).toString("latin1", 0, 15), "SQLite format 3");

    assert.equal((await outboxd(t, ["token", "revoke", "admin", "--data-dir", box.dataDir])).code, 0);
    await tab.see("Sign in to outboxd");
    assert.equal(await tab.page.evaluate(() => sessionStorage.length + localStorage.length), 0);
  });
});
