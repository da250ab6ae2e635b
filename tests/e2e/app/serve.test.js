// Starting and stopping the server, its log, and `outboxd listen`.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { binary, outboxd, startBox } from "../support/box.js";
import { deliveryOf, gate, idsTaken, putOrders, startHook } from "../support/hook.js";
import { freePort, launch, range, run, scratchFolder, until } from "../support/process.js";
import { secret } from "../support/receiver.js";

const serve = (t, dataDir, port) => outboxd(t, ["serve", "--data-dir", dataDir, "--listen", `127.0.0.1:${port}`]);

describe("the server", { concurrency: true }, () => {
  test("prints a curl line that works", async (t) => {
    const box = await startBox(t);
    const [line] = await until("the line", () => box.program.stdout.match(/curl .*(?=\n)/));
    const { stdout } = await run(t, "sh", ["-c", line], { env: { PATH: process.env.PATH } });
    assert.equal(JSON.parse(stdout).changed, true);
    assert.deepEqual(await box.get("/healthz"), { status: "ok" });
  });

  test("refuses a folder or a port that another one has", async (t) => {
    const box = await startBox(t);
    const sameFolder = await serve(t, box.dataDir, await freePort());
    assert.equal(sameFolder.code, 1);
    assert.match(sameFolder.stderr, /is in use by another outboxd/);
    const samePort = await serve(t, scratchFolder(t), box.port);
    assert.equal(samePort.code, 1);
    assert.match(samePort.stderr, new RegExp(`127.0.0.1:${box.port}: Address already in use`));
    assert.equal((await box.put("/v1/records/orders/1?wait=30s", {})).indexed, true);
  });

  test("refuses a database from a newer version, and leaves it as it is", async (t) => {
    const box = await startBox(t);
    await box.stop();
    const database = path.join(box.dataDir, "outboxd.db");
    assert.equal((await run(t, "sqlite3", [database, "PRAGMA user_version = 999"])).code, 0);
    const before = fs.readFileSync(database);
    const { code, stderr } = await serve(t, box.dataDir, box.port);
    assert.equal(code, 1);
    assert.match(stderr, /newer version of outboxd: it has format 999/);
    assert.ok(fs.readFileSync(database).equals(before));
  });

  test("logs one JSON object a line, whatever a receiver says", async (t) => {
    const moved = { status: 302, headers: { location: '/"quoted"\\\xff' } };
    const { box } = await startHook(t, () => moved, { retry: { max_attempts: 1 } }, { args: ["--log-format", "json"] });
    await putOrders(box, [1]);
    await box.drained("hook");
    await box.stop();
    const lines = box.program.stderr
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    for (const line of lines) assert.deepEqual(Object.keys(line), ["time", "level", "message"]);
    assert.ok(lines.some(({ level, message }) => level === "warning" && message.includes('/"quoted"\\')));
  });

  for (const signal of ["SIGTERM", "SIGINT"]) {
    test(`on ${signal} answers waiters, lets a delivery finish, and repeats nothing`, async (t) => {
      const stopping = gate();
      const { box, receiver } = await startHook(t, () => stopping.then(() => 204));
      await box.post("/v1/destinations/search/pause");
      const waiter = box.put("/v1/records/orders/1?wait=30s", {});
      await receiver.untilRequests(1);
      const stopped = box.stop(signal);
      assert.equal((await waiter).indexed, false);
      stopping.open();
      await stopped;

      await box.start();
      assert.equal((await box.drained("hook")).delivered, 1);
      assert.equal(receiver.requests.length, 1);
    });
  }

  test("after a SIGKILL amid 500 slow deliveries repeats only those that were in flight", async (t) => {
    const { box, receiver } = await startHook(t, () => (receiver.requests.length <= 100 ? 204 : null), {
      timeout: "5m",
    });
    await putOrders(box, range(500));
    await receiver.untilRequests(116);
    await box.untilLane("hook", ({ delivered }) => delivered === 100);
    await box.stop("SIGKILL");
    receiver.answer = () => 204;
    await box.start();
    await box.drained("hook");
    assert.equal(new Set(idsTaken(receiver)).size, 500);
    assert.equal(receiver.requests.length, 516);
  });
});

test("listen prints each event and whether its signature holds, and answers as told", async (t) => {
  const port = await freePort();
  const listener = launch(t, binary, ["listen", "--port", port, "--secret", secret, "--status", "202"]);
  await until("the listener", () => listener.stdout.includes(`:${port}`));
  const box = await startBox(t);
  const url = `http://127.0.0.1:${port}/`;
  await box.put("/v1/destinations/hook", { kind: "webhook", url, secret });
  await box.put("/v1/destinations/other", { kind: "webhook", url });

  const [receipt] = await putOrders(box, [1], () => ({ item: "teapot" }));
  for (const verdict of ["valid", "INVALID"]) {
    const printed = new RegExp(`${receipt.event_id} signature ${verdict}.*\n.*"item":"teapot"`);
    await until(printed, () => printed.test(listener.stdout));
  }
  await box.drained("hook");
  assert.equal((await deliveryOf(box, receipt)).attempts[0].status, 202);
  assert.equal(await listener.stop(), 0);
  assert.equal((await outboxd(t, ["listen", "--secret", "hunter2"])).code, 2);
});
