import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const summary = ({ type, data }) => `${type.split(".").at(-1)} ${data.name} ${data.destination}`;

/** A box whose alerts go to the receiver `pager`. */
async function pagedBox(t, config) {
  const box = await startBox(t, { config });
  const pager = await startReceiver(t);
  await box.put("/v1/destinations/pager", pager.destination({ events: ["outboxd.alert.*"] }));
  const pages = () => pager.events().map(summary);
  return { box, pager, pages, paged: (page) => until(page, () => pages().includes(page)) };
}

const announced = async (box) => (await box.list("/v1/events?type=outboxd.alert.*")).map(summary);

// Alerts are announced once a second, so these wait side by side.
test("alerts", { concurrency: true }, async (t) => {
  const cases = [];
  const each = (name, body) => cases.push(t.test(name, body));

  each("one is raised and cleared as events, once, also across a restart", async (t) => {
    const { box, pager, paged } = await pagedBox(t);
    const erp = await startReceiver(t, () => 422);
    const mirror = await startReceiver(t);
    await box.put("/v1/destinations/erp", erp.destination());
    await box.put("/v1/destinations/mirror", mirror.destination());
    await box.put("/v1/records/orders/1", {});
    await paged("raised dead_letters erp");
    const { data } = pager.events()[0];
    assert.deepEqual(Object.keys(data), ["name", "destination", "detail", "since"]);

    await box.restart();
    assert.deepEqual((await box.get("/v1/status")).alerts, [data]);
    await box.post("/v1/dead-letters/discard", { destination: "erp" });
    await paged("cleared dead_letters erp");
    assert.deepEqual(await announced(box), ["raised dead_letters erp", "cleared dead_letters erp"]);
    assert.deepEqual((await box.get("/v1/status")).alerts, []);
    await box.drained("mirror");
    assert.deepEqual(
      mirror.events().map((event) => event.type),
      ["orders.created"],
    );
  });

  each("a backlog is one by its size or by its age, as configured", async (t) => {
    const { box, pages, paged } = await pagedBox(t, "[alerts]\nbacklog_events = 5");
    const erp = await startReceiver(t);
    for (const [name, count] of Object.entries({ few: 5, many: 6 })) {
      await box.put(`/v1/destinations/${name}`, erp.destination({ events: [name] }));
      await box.post(`/v1/destinations/${name}/pause`);
      for (const _ of range(count)) await box.post("/v1/events", { type: name, data: {} });
    }
    await paged("raised destination_backlog many");
    assert.deepEqual(pages(), ["raised destination_backlog many"]);
    await box.restart("SIGTERM", { config: '[alerts]\nbacklog_age = "500ms"' });
    await paged("raised destination_backlog few");
    await box.post("/v1/destinations/few/resume");
    await paged("cleared destination_backlog few");
  });

  each("a destination that is down is failing and the box saturated, until it is back", async (t) => {
    const { box, paged } = await pagedBox(t);
    const erp = await startReceiver(t);
    await erp.stop();
    await box.put("/v1/destinations/erp", erp.destination({ retry: { cap: "100ms" } }));
    await box.put("/v1/records/orders/1", {});
    await paged("raised destination_failing erp");
    assert.equal((await box.get("/v1/status")).state, "saturated");
    assert.equal((await box.request("GET", "/readyz")).status, 200);
    await erp.start();
    await paged("cleared destination_failing erp");
    await until("the normal state", async () => (await box.get("/v1/status")).state === "normal");
  });

  each("two broken pagers do not feed themselves or each other without end", async (t) => {
    const { box, pager } = await pagedBox(t, '[alerts]\nquiet = "0s"');
    const second = await startReceiver(t, () => 422);
    pager.answer = () => 422;
    await box.put("/v1/destinations/second", second.destination({ events: ["outboxd.*", "poke"] }));
    await box.post("/v1/events", { type: "poke", data: {} });
    await box.untilLane("second", (lane) => lane.dead === 2);
    assert.deepEqual(
      pager.requests.map(({ json }) => summary(json)),
      ["raised dead_letters second"],
    );
    assert.deepEqual(
      second.requests.slice(1).map(({ json }) => summary(json)),
      ["raised dead_letters pager"],
    );

    await box.delete("/v1/destinations/second");
    await until("a later round", async () => (await announced(box)).length > 2);
    assert.deepEqual(await announced(box), [
      "raised dead_letters second",
      "raised dead_letters pager",
      "cleared dead_letters second",
    ]);
  });

  each("one that comes and goes is announced once in the quiet time, while status always shows it", async (t) => {
    const { box, pages, paged } = await pagedBox(t);
    const picky = await startReceiver(t, ({ json }) => (json.data.fine ? 204 : 422));
    for (const name of ["flapping", "later"])
      await box.put(`/v1/destinations/${name}`, picky.destination({ events: [name] }));
    await box.post("/v1/events", { type: "flapping", data: { fine: true } });
    await box.untilLane("flapping", (lane) => lane.delivered === 1);
    await box.post("/v1/events", { type: "flapping", data: {} });
    await paged("raised dead_letters flapping");
    await box.post("/v1/dead-letters/discard", { destination: "flapping" });
    await paged("cleared dead_letters flapping");

    await box.post("/v1/events", { type: "flapping", data: {} });
    await box.untilLane("flapping", (lane) => lane.dead === 1);
    await box.post("/v1/events", { type: "later", data: {} });
    await paged("raised dead_letters later");
    assert.equal((await announced(box)).length, 3, pages());
    assert.deepEqual((await box.get("/v1/status")).alerts.map((alert) => alert.destination).sort(), [
      "flapping",
      "later",
    ]);
  });

  await Promise.all(cases);
});
