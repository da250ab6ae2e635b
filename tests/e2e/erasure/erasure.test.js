import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { filesHolding, wiped } from "../support/erasure.js";
import { Load } from "../support/load.js";
import { startMailpit } from "../support/mail.js";
import { range, root, scratchFolder, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

// The search index stores a word without the start that it shares with the one before, so only the end is looked for.
const mark = "zqxwvjk";
const customer = "/v1/records/customers/7";
const erase = (box, target = customer) => box.delete(`${target}?erase=true`);

/** All that the routes show of events, deliveries and destinations. */
async function everythingShown(box) {
  const events = await box.list("/v1/events?include=previous");
  const shown = [events, await box.get("/v1/status")];
  for (const { id } of events) shown.push(await box.get(`/v1/events/${id}?explain=true`));
  for (const list of ["dead-letters", "deliveries", "destinations", "scheduled", "records/customers"]) {
    shown.push(await box.list(`/v1/${list}`));
  }
  return JSON.stringify(shown);
}

test("a record that was updated many times is in no byte of the data folder, while writes go on", async (t) => {
  const box = await startBox(t);
  const receiver = await startReceiver(t, ({ body }) => ({ status: 200, body }));
  await box.put("/v1/destinations/hook", receiver.destination({ events: ["customers.*"] }));
  await box.put("/v1/collections/customers", { indexes: [["name"], ["notes"]], unique: [["email"]] });
  for (const n of range(120)) {
    const notes = `note${n}${mark} `.repeat(n % 7 === 0 ? 900 : n);
    const others = range(10).map((other) => ({
      op: "put",
      collection: "customers",
      id: `${(n * 37 + other * 101) % 400}x`,
      data: { name: `name${n}`, notes: "plain ".repeat((n * other) % 90) },
    }));
    const data = { name: `name${n}${mark}`, email: `${n}${mark}@example.com`, notes };
    await box.post("/v1/transactions", { ops: [{ op: "put", collection: "customers", id: "7", data }, ...others] });
    if (n % 10 === 0) await box.get("/v1/search?q=plain");
  }
  await box.drained("hook");
  await box.drained("search");
  await box.restart();
  const before = filesHolding(box.dataDir, mark).join();
  for (const file of [/outboxd\.db/, /search\.db/, /queue\//]) assert.match(before, file);
  const others = (await box.list("/v1/records/customers")).filter(({ id }) => id !== "7");

  const load = new Load(box);
  load.start(2);
  await load.untilMore(10);
  await erase(box);
  await wiped(box);
  await load.untilMore(10);
  await load.stop();
  assert.deepEqual(filesHolding(box.dataDir, mark), []);

  assert.deepEqual(await box.list("/v1/records/customers"), others);
  assert.equal((await box.list("/v1/records/orders")).length, load.acknowledged.size);
  await box.drained("search");
  const { missing, stale, extra } = await box.post("/v1/destinations/search/reconcile");
  assert.deepEqual({ missing, stale, extra }, { missing: 0, stale: 0, extra: 0 });
  await box.stop();
  assert.deepEqual(filesHolding(box.dataDir, mark), []);
  const { code, stdout } = await outboxd(t, ["check", "--data-dir", box.dataDir]);
  assert.equal(code, 0, stdout);
});

test("from the reply on no route shows it, what was owed is given up, and each destination gets the notice", async (t) => {
  const box = await startBox(t);
  const refusing = await startReceiver(t, ({ json, body }) => (json.erased ? 204 : { status: 422, body }));
  const echoing = await startReceiver(t, ({ body }) => ({ status: 200, body }));
  const redirecting = await startReceiver(t, ({ json }) => ({
    status: json.erased ? 500 : 302,
    headers: { location: `/${json.data.name}` },
  }));
  const quiet = await startReceiver(t);
  const events = ["customers.*", "welcome"];
  const destinations = {
    refusing: refusing.destination({ events }),
    batched: echoing.destination({ events, batch_size: 10 }),
    redirecting: redirecting.destination({ events: ["customers.created"], retry: { base: "1h" } }),
    paused: quiet.destination({ events, where: { points: 0 } }),
    later: quiet.destination({ events, delay: "2d" }),
    unconcerned: quiet.destination({ events: ["customers.created"], where: { name: "nobody" } }),
  };
  for (const [name, fields] of Object.entries(destinations)) await box.put(`/v1/destinations/${name}`, fields);
  for (const name of ["paused", "batched"]) await box.post(`/v1/destinations/${name}/pause`);

  const first = await box.put(`${customer}?wait=5s`, { name: `Ann${mark}`, points: 0 });
  await box.put("/v1/records/customers/8", { name: "Bea" });
  const increment = { op: "increment", collection: "customers", id: "7", field: "points", by: 918273645 };
  const again = () => box.post("/v1/transactions", { ops: [increment] }, { "idempotency-key": "points" });
  assert.equal((await again()).results[0].value, 918273645);
  await box.post("/v1/events", { type: "welcome", subject: "customers/7", data: { to: mark } });
  await box.post("/v1/events", { type: "welcome", subject: "customers/7", data: { to: mark }, delay: "1d" });
  await box.post("/v1/destinations/batched/resume");
  await box.drained("batched");
  await box.untilLane("redirecting", (lane) => lane.last_error !== null && lane.in_flight === 0);
  await box.untilLane("refusing", (lane) => lane.dead === 4);
  await box.post("/v1/destinations/search/pause");

  const receipt = await erase(box);
  assert.deepEqual([receipt.erased, receipt.changed], [true, true]);
  assert.doesNotMatch(await everythingShown(box), new RegExp(`${mark}|918273645`));
  assert.equal((await box.request("GET", customer)).status, 404);
  assert.equal((await again()).results[0].value, undefined);
  assert.deepEqual(
    (await box.list("/v1/dead-letters")).map((letter) => letter.destination),
    ["refusing"],
  );
  const { data, erased, deliveries } = await box.get(`/v1/events/${first.event_id}`);
  assert.deepEqual([data, erased], [{}, true]);
  const states = Object.fromEntries(deliveries.map(({ destination, state }) => [destination, state]));
  assert.deepEqual(
    [states.batched, states.paused, states.later, states.unconcerned],
    ["delivered", "discarded", "discarded", undefined],
  );

  await box.post("/v1/destinations/paused/resume");
  await box.post("/v1/destinations/paused/replay", { after: 0 });
  await until("the notices", () => quiet.events().length === 3 && refusing.events().length === 1);
  for (const notice of [...quiet.events(), ...refusing.events()]) {
    assert.deepEqual(
      [notice.id, notice.type, notice.erased, notice.data],
      [receipt.event_id, "customers.deleted", true, {}],
    );
  }
  await wiped(box);
  for (const text of [mark, "918273645"]) assert.deepEqual(filesHolding(box.dataDir, text), []);
});

test("an error that quotes the record is in no alert, and leaves the status", async (t) => {
  const box = await startBox(t);
  const receiver = await startReceiver(t, () => ({ status: 302, headers: { location: `/${mark}` } }));
  await box.put(
    "/v1/destinations/hook",
    receiver.destination({ events: ["*.created", "*.updated"], ordering: "none" }),
  );
  for (const n of range(6)) await box.put(customer, { name: mark, n });
  const alert = await until("the alert", async () => (await box.list("/v1/events?type=outboxd.*"))[0]);
  assert.equal(alert.data.detail, "hook is failing: The last try ended as failed, with status 302");
  await box.restart();
  await box.untilLane("hook", (lane) => lane.last_error.includes(mark));
  await erase(box);
  assert.doesNotMatch(await everythingShown(box), new RegExp(mark));
  await wiped(box);
  assert.deepEqual(filesHolding(box.dataDir, mark), []);
});

test("mail gets no notice, and keeps no address; the command erases a record that was deleted earlier", async (t) => {
  const box = await startBox(t);
  const mailpit = await startMailpit(t);
  await box.put("/v1/destinations/mail", mailpit.destination({ events: ["customers.*"], to: ["{{data.email}}"] }));
  await box.put(customer, { email: `${mark}@example.com` });
  await box.delete(customer);
  await box.untilLane("mail", (lane) => lane.delivered === 2);
  await box.restart();

  const { code, stdout, stderr } = await outboxd(t, ["records", "erase", "customers", "7", "--wait", "--url", box.url]);
  assert.equal(code, 0, stderr);
  assert.equal(stdout, "Erased customers/7. The files are wiped.\n");
  assert.deepEqual(filesHolding(box.dataDir, mark), []);
  const { delivered, dead } = await box.drained("mail");
  assert.deepEqual({ delivered, dead }, { delivered: 2, dead: 0 });
});

test("what the last release stored is erased too, through a kill", async (t) => {
  const fixture = path.join(root, "tests/fixtures/0.1.0");
  const dataDir = path.join(scratchFolder(t), "data");
  fs.cpSync(path.join(fixture, "data"), dataDir, { recursive: true });
  const erased = { "orders/delivered": "kanne", "orders/refused": "saucer", "products/gone": "cosy" };
  for (const text of Object.values(erased)) assert.notDeepEqual(filesHolding(dataDir, text), []);
  const box = await startBox(t, { dataDir });
  box.headers.authorization = `Bearer ${JSON.parse(fs.readFileSync(path.join(fixture, "holds.json"))).token}`;

  for (const subject of Object.keys(erased)) await erase(box, `/v1/records/${subject}`);
  await box.restart("SIGKILL");
  await wiped(box);
  for (const text of Object.values(erased)) assert.deepEqual(filesHolding(dataDir, text), [], text);
  assert.deepEqual(await box.get("/v1/records/orders/retried"), { item: "kettle", paid: true });
  assert.equal((await box.list("/v1/search?q=strainer")).length, 1);
  assert.deepEqual(await box.list("/v1/dead-letters"), []);
});

test("it takes an admin, keeps to preconditions, and is not answered by a plain delete's key", async (t) => {
  const dataDir = path.join(scratchFolder(t), "data");
  const box = await startBox(t, { dataDir, args: ["--auth", "token"] });
  const tokenOf = async (name, ...flags) => {
    const { stdout } = await outboxd(t, ["token", "create", name, ...flags, "--data-dir", dataDir]);
    return { authorization: `Bearer ${stdout.trim()}` };
  };
  box.headers = await tokenOf("keeper", "--scope", "admin");
  const statusOf = async (query, headers) => (await box.request("DELETE", customer + query, undefined, headers)).status;
  await box.put(customer, { name: mark });

  const writer = await tokenOf("till", "--scope", "write");
  assert.equal(await statusOf("?erase=true", writer), 403);
  assert.equal(await statusOf("?erase=true", await tokenOf("narrow", "--allow", "customers:delete")), 403);
  assert.equal(await statusOf("?erase=yes"), 422);
  assert.equal(await statusOf("?erase=true", { "if-match": '"999"' }), 412);
  assert.deepEqual(await box.get(customer), { name: mark });

  assert.equal(await statusOf("?erase=false", { ...writer, "idempotency-key": "once" }), 200);
  assert.equal(await statusOf("?erase=true", { "idempotency-key": "once" }), 422);
  const twice = () => box.call("DELETE", `${customer}?erase=true`, undefined, { "idempotency-key": "twice" });
  assert.deepEqual(await twice(), await twice());
});
