// What a PostgreSQL mirror stores, and how it stays equal to the records.
import assert from "node:assert/strict";
import { test } from "node:test";
import { boxSendingTo } from "../support/brokers.js";
import { wiped } from "../support/erasure.js";
import { deleteOp, fill, inStep, putOp, reconcile, transact } from "../support/indexes.js";
import { backUpBox, startPostgres } from "../support/postgres.js";
import { runSeed } from "../support/postgres-seed.js";
import { assertProblem } from "../support/problem.js";
import { range, until } from "../support/process.js";

const route = "/v1/destinations/out";
const named = (name) => ({ config: `name = "${name}"` });
const alertOf = async (box) => (await box.get("/v1/status")).alerts.find(({ name }) => name === "mirror_ahead");

test("postgres", { concurrency: 4 }, async (t) => {
  const server = await startPostgres(t);
  const tests = [];
  /** Gives `body` a database of its own, and a box that mirrors into it. */
  const each = (name, body, fields) =>
    tests.push(
      t.test(name, async (t) => {
        const database = await server.addDatabase(t);
        await body(await boxSendingTo(t, database.destination(fields), named("till-1")), database, t);
      }),
    );

  each("each collection gets a table, which holds its records as they are", async (box, database) => {
    await transact(
      box,
      range(50).flatMap((n) => [putOp("orders", n, { n }), ...(n % 2 ? [deleteOp("orders", n)] : [])]),
      3,
    );
    await box.call("PATCH", "/v1/records/orders/0", { paid: true });
    await box.write({ tea: { left: 3 } }, "Stock-2");
    await database.untilEqual(box, "orders");
    await database.untilEqual(box, "Stock-2");
    assert.equal((await database.ids("orders")).length, 25);
    assert.equal(
      await database.sql(`SELECT string_agg(column_name || ' ' || udt_name, ', ' ORDER BY ordinal_position)
        FROM information_schema.columns WHERE table_name = 'orders';
        SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = 'orders'::regclass AND contype = 'p'`),
      "source text, id text, seq int8, created_at timestamptz, updated_at timestamptz, data jsonb\nPRIMARY KEY (source, id)",
    );
    await box.drained("out");
    assert.deepEqual(await reconcile(box, "out"), inStep);

    await box.point(database.destination({ table_prefix: "shop_" }));
    await database.untilEqual(box, "orders", { table: "shop_orders" });
  });

  each("every digit survives, and quotes in names and values stay text", async (box, database) => {
    const digits = ["12345678901234567890123456789", "0.1000000000000000055511151231257827", "12.50", "-7"];
    await box.put("/v1/records/select/digits", `{"n":[${digits}]}`);
    const texts = ["O'Brien", 'a"b', "back\\slash", "$1", "{a,b}", "NULL", "山田 🫖"];
    await box.write(Object.fromEntries(texts.map((text) => [text, { [text]: text }])), "select");
    await database.untilEqual(box, "select");
    assert.equal(await database.sql(`SELECT data->'n' FROM "select" WHERE id = 'digits'`), `[${digits.join(", ")}]`);
    await transact(
      box,
      texts.map((text) => deleteOp("select", text)),
    );
    await database.untilEqual(box, "select");
  });

  each(
    "a backlog that looks new but has rows costs one error in the server's log, and no attempt",
    async (box, database) => {
      const pileUp = async (ops) => {
        await box.post(`${route}/pause`);
        await transact(box, ops);
        await box.untilLane("out", ({ pending }) => pending >= 600);
        await box.post(`${route}/resume`);
        assert.equal((await box.drained("out")).dead, 0);
        await database.untilEqual(box, "piled");
        return server.log().match(/duplicate key.*piled_pkey/g)?.length ?? 0;
      };
      const ids = range(600).map((n) => `${["\\N", "\\.", "ü'", ""][n % 4]}${n}`);
      const puts = (round) => ids.map((id) => putOp("piled", id, { round, text: 'a\tb\n\\.\r\\"é' }));
      const anew = (round) => [...ids.map((id) => deleteOp("piled", id)), ...puts(round)];
      assert.equal(await pileUp(puts(1)), 0);
      assert.equal(await pileUp(puts(2)), 0);
      assert.equal(await pileUp(anew(3)), 1);
      assert.equal(await pileUp(anew(4)), 1);
    },
  );

  each("boxes share a table, and each touches only its own rows", async (box, database, t) => {
    const other = await boxSendingTo(t, database.destination(), named("till-2"));
    await Promise.all([box, other].map((each) => fill(each, "orders", 3)));
    await box.delete("/v1/records/orders/1");
    for (const each of [box, other]) {
      await each.drained("out");
      assert.deepEqual(await reconcile(each, "out", { repair: true }), inStep);
    }
    assert.deepEqual(await database.ids("orders"), ["0", "2", "0", "1", "2"]);
  });

  each("a batch is one transaction, and an older seq never replaces or removes a newer one", async (box, database) => {
    await box.drained("out");
    await box.post(`${route}/pause`);
    await transact(box, [putOp("orders", "a", {}), putOp("orders", "b", {}), putOp("stock", "c", {})]);
    await box.untilLane("out", ({ pending }) => pending === 3);
    await box.post(`${route}/resume`);
    await box.drained("out");
    assert.match(await database.sql("SELECT xmin::text FROM orders UNION SELECT xmin::text FROM stock"), /^\d+$/);

    await database.sql(`UPDATE orders SET seq = 1000000, data = '{"newer":true}'`);
    await transact(box, [putOp("orders", "a", { older: true }), deleteOp("orders", "b")]);
    assert.equal((await box.drained("out")).dead, 0);
    assert.equal(await database.sql("SELECT count(*) FROM orders WHERE seq = 1000000 AND data ? 'newer'"), "2");
  });

  each("a record that it cannot store is a dead letter by itself", async (box, database) => {
    await box.write({ first: { code: 1 } });
    await box.drained("out");
    await database.sql(`ALTER TABLE orders ADD CHECK (data->>'name' <> 'forbidden');
      CREATE UNIQUE INDEX ON orders ((data->>'code'))`);
    const odd = { 7: { name: "a\0b" }, 20: { name: "forbidden" }, 30: { code: 1 } };
    await fill(box, "orders", 100, (n) => odd[n] ?? { n });
    await box.put("/v1/records/orders/tiny", '{"n":1e-20000}');
    await box.write({ long: {} }, "c".repeat(64));
    await box.untilLane("out", ({ pending, dead }) => pending === 0 && dead === 5);
    const causes = (await box.deadLetters()).map((letter) => letter.match(/^\w+:|\b\d\w{4}\b|63 bytes/g).join(" "));
    assert.deepEqual(causes.sort(), ["20: 23514", "30: 23505", "7: 22P05", "long: 63 bytes", "tiny: 22003"]);
    assert.equal((await database.ids("orders")).length, 98);

    await box.write({ 7: { name: "ab" } });
    await until("the mended record", async () => (await database.ids("orders")).includes("7"));
  });

  for (const [what, harm] of Object.entries({
    dropped: () => "DROP TABLE orders",
    truncated: () => "TRUNCATE orders",
    emptied: () => "DELETE FROM orders",
    "rolled back to a dump": (dump) => dump,
  })) {
    each(`a table that was ${what} is noticed by the next batch, and filled again`, async (box, database) => {
      await fill(box, "orders", 10);
      await box.drained("out");
      const dump = await database.dump();
      await transact(box, [deleteOp("orders", 1), putOp("orders", 2, { version: 2 }), putOp("orders", "new", {})]);
      await box.drained("out");
      await database.sql(harm(dump));
      await box.write({ next: {} });
      await database.untilEqual(box, "orders");
      assert.equal(await alertOf(box), undefined);
    });
  }

  each("a table that is dropped while nothing is written is noticed too", async (box, database) => {
    await fill(box, "orders", 6000);
    await box.drained("out");
    assert.deepEqual(await reconcile(box, "out"), inStep);
    await database.sql("DROP TABLE orders");
    await database.untilEqual(box, "orders");
  });

  each("a reconcile counts and mends rows that were changed by hand", async (box, database) => {
    await fill(box, "orders", 10);
    await box.delete("/v1/records/orders/5");
    await box.drained("out");
    await database.sql(`DELETE FROM orders WHERE id = '1'; UPDATE orders SET seq = 1 WHERE id = '2';
      INSERT INTO orders VALUES ('till-1', '5', 6, now(), now(), '{}')`);
    assert.deepEqual(await reconcile(box, "out", { repair: true }), { missing: 1, stale: 1, extra: 1 });
    await database.untilEqual(box, "orders");
  });

  each(
    "an erasure removes the row, also of a record that no longer matched",
    async (box, database) => {
      await box.write({ ann: { active: true }, bob: { active: true }, eve: { active: true } }, "customers");
      await box.drained("out");
      await database.sql("CREATE TABLE kept AS SELECT * FROM customers WHERE id = 'bob'");
      await box.write({ bob: { active: false } }, "customers");
      await box.drained("out");
      assert.deepEqual(await database.ids("customers"), ["ann", "eve"]);
      await database.sql("INSERT INTO customers SELECT * FROM kept");
      for (const id of ["ann", "bob"]) await box.delete(`/v1/records/customers/${id}?erase=true`);
      await wiped(box);
      await box.drained("out");
      assert.deepEqual(await database.ids("customers"), ["eve"]);
    },
    { where: { active: true } },
  );

  each("a narrower filter deletes rows only with at_most", async (box, database) => {
    await fill(box, "orders", 6, (n) => ({ paid: n < 2 }));
    await fill(box, "stock", 1);
    await box.drained("out");
    const narrow = database.destination({ collections: ["orders"], where: { paid: true } });
    assertProblem(await box.request("PUT", route, narrow), 409, "too_many_records", /5/);
    await box.put(`${route}?at_most=5`, narrow);
    await database.untilEqual(box, "orders", { belongs: ({ data }) => data.paid });
    await database.untilEqual(box, "stock", { belongs: () => false });
  });

  for (const lost of ["adopt", "remove"]) {
    each(
      `what a restored box has lost is kept and counted, until it is told to ${lost} it`,
      async (box, database, t) => {
        await box.write({ same: {}, changed: { version: 1 } });
        await box.drained("out");
        const restore = await backUpBox(t, box);
        await box.write({ changed: { version: 2 } });
        await box.put("/v1/records/invoices/later", '{"total":12.50}');
        const [later] = await box.list("/v1/records/invoices");
        await box.drained("out");
        const before = [await database.rows("orders"), await database.rows("invoices")];

        await restore();
        assert.match((await until("the alert", () => alertOf(box))).detail, /holds 2 /);
        await box.post(`${route}/reconcile`, { repair: true });
        await box.drained("out");
        assert.deepEqual([await database.rows("orders"), await database.rows("invoices")], before);

        const found = await box.post(`${route}/reconcile`, { lost });
        assert.deepEqual([found.lost, found.adopted], [2, lost === "adopt" ? 2 : 0]);
        for (const collection of ["orders", "invoices"]) await database.untilEqual(box, collection);
        await until("the alert to end", async () => !(await alertOf(box)));
        assert.equal((await box.get("/v1/records/orders/changed")).version, lost === "adopt" ? 2 : 1);
        const invoice = await box.request("GET", "/v1/records/invoices/later");
        if (lost === "remove") return assert.equal(invoice.status, 404);
        assert.match(invoice.text, /"total": ?12\.50\b/);
        assert.equal((await box.list("/v1/records/invoices"))[0].created_at, later.created_at);
      },
    );
  }

  each("an empty box with a lost one's name adopts its records", async (box, database, t) => {
    await fill(box, "orders", 40);
    await box.drained("out");
    await box.stop();
    const spare = await boxSendingTo(t, database.destination(), named("till-1"));
    assert.match((await until("the alert", () => alertOf(spare))).detail, /holds 40 /);
    assert.equal((await spare.post(`${route}/reconcile`, { lost: "adopt" })).adopted, 40);
    await database.untilEqual(spare, "orders");
    assert.equal((await database.ids("orders")).length, 40);
  });

  await Promise.all(tests);
});

test("after one seed of writes and faults, the tables equal the records", (t) => runSeed(t, 1, 40));
