import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { startBox } from "../e2e/support/box.js";
import { deleteOp, inStep, putOp, reconcile } from "../e2e/support/indexes.js";
import { password, startPostgres } from "../e2e/support/postgres.js";
import { runSeed } from "../e2e/support/postgres-seed.js";
import { inParallel, range, root, run, until } from "../e2e/support/process.js";

/** Adds sales, and changes and deletes a few stock records, also while the box is away. */
async function keepWriting(box, sold, isWanted) {
  for (let count = 0; isWanted(); count++) {
    const ops = [putOp("sales", count, { count }), putOp("stock", count % 8, { count })];
    if (count % 3 === 0) ops.push(deleteOp("stock", count % 8));
    const reply = await box.request("POST", "/v1/transactions", { ops }).catch(() => null);
    if (reply) {
      assert.equal(reply.status, 200, reply.text);
      sold.push(`${box.name}|${count}`);
    }
    // Leaves the cores to the server.
    await sleep(50);
  }
}

test("twenty boxes fill one PostgreSQL through kills of both sides, and its tables equal their records", async (t) => {
  const [boxCount, rounds, salesPerStep] = [20, 4, 500];
  const server = await startPostgres(t);
  const boxes = [];
  await inParallel(range(boxCount), 2, async (number) => {
    const name = `till-${number}`;
    const box = Object.assign(await startBox(t, { config: `name = "${name}"` }), { name });
    await box.delete("/v1/destinations/search");
    await box.put("/v1/destinations/central", server.destination({ retry: { base: "200ms", cap: "1s" } }));
    boxes.push(box);
  });

  const sold = [];
  let isWanted = true;
  const writers = Promise.all(boxes.map((box) => keepWriting(box, sold, () => isWanted)));
  function moreIsSold() {
    const wanted = sold.length + salesPerStep;
    return until("more sales", () => sold.length >= wanted && wanted);
  }
  async function moreArrives() {
    const wanted = await moreIsSold();
    await until("more rows", async () => Number(await server.sql("SELECT count(*) FROM sales")) >= wanted);
  }

  let killed = 0;
  try {
    await until("the table", () => server.sql("SELECT to_regclass('sales')"));
    for (const round of range(rounds)) {
      await moreArrives();
      const victims = boxes.filter((_, number) => number % 3 === round % 3);
      await Promise.all([server.kill(), ...victims.map((box) => box.restart("SIGKILL"))]);
      await moreIsSold();
      await server.start();
      await victims[0].restart("SIGKILL");
      killed += victims.length + 1;
    }
    await moreArrives();
  } finally {
    isWanted = false;
    await writers;
  }

  for (const box of boxes) {
    for (const collection of ["sales", "stock"]) await server.untilEqual(box, collection);
    assert.equal((await box.drained("central")).dead, 0);
    assert.deepEqual(await reconcile(box, "central"), inStep);
  }
  const stored = new Set((await server.sql("SELECT source, id FROM sales")).split("\n"));
  assert.deepEqual(
    sold.filter((sale) => !stored.has(sale)),
    [],
    "no acknowledged sale is missing",
  );
  t.diagnostic(
    `${stored.size} sales from ${boxCount} boxes, through ${killed} kills of boxes and ${rounds} of the server`,
  );
});

for (const seed of process.env.SEEDS?.split(",") ?? range(4).map((n) => n + 2)) {
  test(`after seed ${seed}, PostgreSQL's tables equal the records`, (t) => runSeed(t, seed, 100));
}

test("the model of the whole box passes with PostgreSQL as its mirror", async (t) => {
  const server = await startPostgres(t);
  const env = { ...process.env, SIMULATE_POSTGRES: server.url.replace("till", `till:${password}`) };
  const seeds = process.env.MODEL_SEEDS ?? "1-100";
  const { code, stdout } = await run(t, path.join(root, "build/tests/simulate"), [seeds], { env });
  assert.equal(code, 0, stdout);
  const used = await server.sql(
    "SELECT count(DISTINCT split_part(tablename, '_', 1)) FROM pg_tables WHERE schemaname = 'public'",
  );
  assert.ok(Number(used) > 0, "a seed has written to the server");
  t.diagnostic(`${stdout.trim()} ${used} of them drew this mirror.`);
});
