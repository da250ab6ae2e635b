// A REST API stays equal to the records.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { gate, putOrders, quickly } from "../support/hook.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";
import { startRestApi } from "../support/rest-api.js";

const route = "/v1/destinations/shop";

async function startMirror(t, fields) {
  const [box, api] = await Promise.all([startBox(t), startRestApi(t)]);
  await box.put(route, api.destination(fields));
  const run = (...words) => outboxd(t, ["destinations", ...words, "--url", box.url]);
  return { box, api, run };
}

const subjectsIn = (api) => Object.keys(api.items).sort();
const untilHolds = (api, subjects) =>
  until(`the API to hold ${subjects}`, () => `${subjectsIn(api)}` === `${subjects}`);
const alertsOf = async (box) => (await box.get("/v1/status")).alerts.map(({ name }) => name);

describe("a rest mirror", { concurrency: 3 }, () => {
  test("puts, patches and deletes leave no ghost, through faults and a kill", async (t) => {
    const { box, api } = await startMirror(t, { retry: quickly(100) });
    api.fault = () => (api.requests.length % 4 === 0 ? 500 : undefined);
    const wanted = {};
    for (const n of range(50)) {
      const key = { collection: "items", id: `a/${n}` };
      const ops = [
        { op: "put", ...key, data: { n } },
        { op: "patch", ...key, data: { sold: true } },
      ];
      await box.post("/v1/transactions", { ops });
      if (n % 5 === 0) wanted[`items/a/${n}`] = { n, sold: true };
      else await box.post("/v1/transactions", { ops: [...ops, { op: "delete", ...key }] });
      if (n === 25) await box.restart("SIGKILL");
    }
    assert.equal((await box.drained("shop")).dead, 0);
    assert.deepEqual(api.items, wanted);
  });

  test("changes that wait make one request, with the record's own digits", async (t) => {
    const { box, api } = await startMirror(t);
    const held = gate();
    api.fault = () => held;
    await box.put("/v1/records/items/1", { price: 1 });
    await api.untilRequests(1);
    for (const price of ["2", "3", "12.50"]) await box.put("/v1/records/items/1", `{"price":${price}}`);
    await box.untilLane("shop", () => true);
    held.open();
    await box.drained("shop");
    assert.deepEqual(
      api.requests.map(({ body }) => body),
      ['{"price":1}', '{"price":12.50}'],
    );
  });

  test("a record that stops matching is deleted, and ?wait does not wait for that", async (t) => {
    const { box, api } = await startMirror(t, { where: { listed: true } });
    await box.put("/v1/records/items/1", { listed: true });
    await untilHolds(api, ["items/1"]);
    const held = gate();
    api.fault = () => held;
    assert.equal((await box.put("/v1/records/items/1?wait=30s", { listed: false })).indexed, true);
    held.open();
    await untilHolds(api, []);
    const { method, body, headers } = api.requests.at(-1);
    assert.deepEqual([method, body, headers["content-type"]], ["DELETE", "", undefined]);
  });

  test("a 404 or 410 to a PUT is no success, and a redrive sends the record as it is then", async (t) => {
    const { box, api } = await startMirror(t, { retry: quickly(1) });
    api.fault = ({ url }) => ({ "/orders/1": 410, "/orders/2": 404 })[url];
    await putOrders(box, [1, 2, 3]);
    assert.notEqual((await box.untilLane("shop", ({ dead, delivered }) => dead > 0 && delivered > 0)).state, "paused");
    assert.deepEqual(subjectsIn(api), ["orders/3"]);
    api.fault = () => undefined;
    await box.delete("/v1/records/orders/1");
    await box.post("/v1/dead-letters/redrive", {});
    await box.post(`${route}/retry`);
    await box.drained("shop");
    assert.deepEqual(subjectsIn(api), ["orders/2", "orders/3"]);
  });

  test("a removal that could not say which record is meant is refused", async (t) => {
    const { box, api } = await startMirror(t);
    const origin = `http://127.0.0.1:${api.port}`;
    for (const [fields, field] of [
      [{ url: `${origin}/items` }, "url"],
      [{ url: `${origin}/items/{{id}}` }, "url"],
      [{ url: `${origin}/items/{{data.sku}}/{{record_id}}` }, "url"],
      [{ on_delete: { url: `${origin}/items` } }, "on_delete.url"],
      [{ on_delete: { body: { sku: "{{data.sku}}" } } }, "on_delete.body"],
      [{ method: "DELETE" }, "method"],
      [{ ordering: "none" }, "ordering"],
    ]) {
      const { status, json } = await box.request("PUT", route, api.destination(fields));
      assert.deepEqual([status, json.field], [422, field], JSON.stringify(fields));
    }
  });

  test("a change of its filter deletes no more than at_most, and an erasure reaches what it once took", async (t) => {
    const { box, api, run } = await startMirror(t, { collections: ["orders", "people"] });
    await putOrders(box, range(3), (id) => ({ paid: id === 0 }));
    await box.put("/v1/records/stock/1", { paid: true });
    await box.drained("shop");
    const narrow = api.destination({ collections: ["orders", "stock"], where: { paid: true } });
    for (const query of ["", "?at_most=1"]) {
      const refused = await box.request("PUT", route + query, narrow);
      assertProblem(refused, 409, "too_many_records", /2 records would be deleted/);
      assert.equal(refused.json.count, 2);
    }
    assert.equal((await run("put", "shop", JSON.stringify(narrow), "--at-most", "2")).code, 0);
    await untilHolds(api, ["orders/0", "stock/1"]);

    api.items["people/7"] = { name: "Ann" };
    await box.delete("/v1/records/people/7?erase=true");
    await untilHolds(api, ["orders/0", "stock/1"]);
  });

  test("in the file, at_most is a field", async (t) => {
    const api = await startRestApi(t);
    const config = (more) => `[destinations.shop]\nkind = "rest"\nurl = "${api.destination().url}"\n${more}`;
    const box = await startBox(t, { config: config("") });
    await putOrders(box, range(2));
    await box.drained("shop");
    await assert.rejects(box.restart("SIGTERM", { config: config('collections = ["order"]') }), /2 records would be/);
    await box.start({ config: config('collections = ["order"]\nat_most = 2') });
    await untilHolds(api, []);
  });

  test("a search index is emptied unasked, unless at_most is given", async (t) => {
    const box = await startBox(t);
    await putOrders(box, range(3));
    const typo = { kind: "index", collections: ["order"] };
    const refused = await box.request("PUT", "/v1/destinations/search?at_most=0", typo);
    assertProblem(refused, 409, "too_many_records", /3 records/);
    assert.deepEqual((await box.get("/v1/destinations/search")).collections, ["*"]);
    assert.deepEqual((await box.put("/v1/destinations/search", typo)).collections, ["order"]);
  });

  test("a reconcile sends every record again, but after a restore only when it is told to", async (t) => {
    const { box, api, run } = await startMirror(t);
    await putOrders(box, range(2), () => ({ paid: false }));
    await box.drained("shop");
    api.items = {};
    assert.equal((await run("reconcile", "shop")).stdout, "shop: sending 2 records again.\n");
    await untilHolds(api, ["orders/0", "orders/1"]);
    await box.drained("shop");

    const backup = path.join(box.folder, "backup.db");
    fs.writeFileSync(backup, (await box.request("GET", "/v1/backup")).bytes);
    await putOrders(box, [1], () => ({ paid: true }));
    await box.drained("shop");
    await box.stop();
    assert.equal((await outboxd(t, ["restore", backup, "--force", "--data-dir", box.dataDir])).code, 0);
    await box.start();
    await until("the alert", async () => (await alertsOf(box)).includes("mirror_ahead"));
    assertProblem(await box.request("POST", `${route}/reconcile`), 409, "destination_conflict", /Nothing was sent/);
    assertProblem(await box.request("POST", `${route}/reconcile`, { lost: "adopt" }), 409, "destination_conflict");
    await box.drained("shop");
    assert.deepEqual(api.items["orders/1"], { paid: true });

    assert.equal((await run("reconcile", "shop", "--lost", "remove")).code, 0);
    await box.drained("shop");
    assert.deepEqual(api.items["orders/1"], { paid: false });
    await until("the alert's end", async () => !(await alertsOf(box)).includes("mirror_ahead"));
  });

  test("what a backup was owed does not overwrite a newer version, and is sent once that is given up", async (t) => {
    const { box, api } = await startMirror(t);
    await putOrders(box, [0]);
    await box.drained("shop");
    await box.post(`${route}/pause`);
    await putOrders(box, [1, 2], () => ({ v: 1 }));
    await box.delete("/v1/records/orders/0");
    const backup = path.join(box.folder, "backup.db");
    fs.writeFileSync(backup, (await box.request("GET", "/v1/backup")).bytes);
    await box.post(`${route}/resume`);
    await putOrders(box, [1, 2], () => ({ v: 2 }));
    await box.drained("shop");
    await box.stop();
    api.items["orders/0"] = {};
    assert.equal((await outboxd(t, ["restore", backup, "--force", "--data-dir", box.dataDir])).code, 0);
    await box.start();
    await putOrders(box, [2], () => ({ v: 3 }));
    await box.post(`${route}/resume`);
    await box.drained("shop");
    assert.deepEqual(api.items, { "orders/1": { v: 2 }, "orders/2": { v: 3 } });
    await until("the alert", async () => (await alertsOf(box)).includes("mirror_ahead"));

    await box.post(`${route}/reconcile`, { lost: "remove" });
    await box.drained("shop");
    assert.deepEqual(api.items, { "orders/1": { v: 1 }, "orders/2": { v: 3 } });
  });

  test("a lost queue raises no alert, but an older database that is copied in does", async (t) => {
    const { box, api } = await startMirror(t);
    const inData = (name) => path.join(box.dataDir, name);
    await putOrders(box, [1], () => ({ v: 1 }));
    await box.drained("shop");
    await until("the witness", () => fs.existsSync(inData("last-seq")));
    const { bytes: older } = await box.request("GET", "/v1/backup");
    await box.stop();
    fs.rmSync(inData("queue"), { recursive: true });
    api.items = {};
    await box.start();
    await putOrders(box, [2]);
    assert.equal((await box.post(`${route}/reconcile`)).resent, 2);
    await untilHolds(api, ["orders/1", "orders/2"]);
    assert.deepEqual(await alertsOf(box), []);

    await box.stop();
    for (const name of ["queue", "outboxd.db-wal", "outboxd.db-shm"]) {
      fs.rmSync(inData(name), { recursive: true, force: true });
    }
    fs.writeFileSync(inData("outboxd.db"), older);
    await box.start();
    await until("the alert", async () => (await alertsOf(box)).includes("mirror_ahead"));
  });
});
