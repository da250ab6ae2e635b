// How a box reaches PostgreSQL, and the troubles that are the server's and cost no record an attempt.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { boxSendingTo, fileWith, linkTo } from "../support/brokers.js";
import { MiB, smallDisk } from "../support/disk.js";
import { fill } from "../support/indexes.js";
import { password, startPostgres } from "../support/postgres.js";
import { assertProblem } from "../support/problem.js";
import { until } from "../support/process.js";

async function assertRecovers(box, database) {
  await database.untilEqual(box, "orders");
  assert.equal((await box.drained("out")).dead, 0);
}

const cutOff = (database) => `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
  WHERE datname = '${database.name}' AND usename = 'till';`;

describe("postgres", { concurrency: 3 }, () => {
  test("the server's troubles", { concurrency: 3 }, async (t) => {
    const server = await startPostgres(t);
    /** Sets the script off, and gives what undoes it. */
    const bySql = (script, undo) => async (database) => {
      const fitted = (text) => text.replaceAll("$name", database.name);
      await database.sql(`${fitted(script)}; ${cutOff(database)}`);
      return () => database.sql(`SET default_transaction_read_only = off; ${fitted(undo)}`);
    };
    const troubles = {
      "a lock": [/55P03 of "orders"/, (database) => database.hold("LOCK TABLE orders")],
      "a read-only database": [
        /read-only/,
        bySql("ALTER DATABASE $name SET default_transaction_read_only = on", "ALTER DATABASE $name RESET ALL"),
      ],
      "too many connections": [
        /too many connections/,
        bySql("ALTER DATABASE $name CONNECTION LIMIT 0", "ALTER DATABASE $name CONNECTION LIMIT -1"),
      ],
      "a right that is taken away": [
        /42501 of "orders"/,
        bySql("REVOKE INSERT ON orders FROM till", "GRANT INSERT ON orders TO till"),
      ],
      "a table of another shape": [
        /42703 of "orders".*set table_prefix/,
        bySql("ALTER TABLE orders RENAME data TO body", "ALTER TABLE orders RENAME body TO data"),
      ],
    };
    await Promise.all(
      Object.entries(troubles).map(([name, [complaint, begin]]) =>
        t.test(`${name} spends no attempt`, async (t) => {
          const database = await server.addDatabase(t);
          const box = await boxSendingTo(t, database.destination({ timeout: "2s" }));
          await box.write({ a: {} });
          await box.drained("out");
          const end = await begin(database);
          await box.write({ b: {}, c: {} });
          await box.failsWith(complaint);
          await end();
          await assertRecovers(box, database);
        }),
      ),
    );

    await t.test("a lost login spends no attempt, and the environment offers no other", async (t) => {
      const env = { PGPASSWORD: "another", PGSERVICE: "none", PGSSLMODE: "require", PGOPTIONS: "-c colour=red" };
      const box = await boxSendingTo(t, server.destination(), { env });
      await box.write({ a: {} });
      await box.drained("out");
      await server.sql(`ALTER USER till PASSWORD 'another'; ${cutOff(server)}`);
      await box.write({ b: {} });
      await box.failsWith(/password authentication failed/);
      assert.match((await box.tryOut(server.destination({ password: null }))).error, /no password supplied/);
      await box.point({ kind: "postgres", url: server.url.replace("till", "till:another") });
      await assertRecovers(box, server);
      assert.doesNotMatch(JSON.stringify(await box.get("/v1/destinations")) + box.log, /another/);
      await server.sql(`ALTER USER till PASSWORD '${password}'`);
    });

    await t.test("its test stores nothing, and tells of a missing database or right", async (t) => {
      const database = await server.addDatabase(t);
      const box = await boxSendingTo(t, database.destination());
      assert.equal((await box.tryOut(database.destination())).verdict, "delivered");
      assert.equal(await database.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'"), "0");
      assert.match((await box.tryOut(database.destination({ url: `${database.url}x` }))).error, /does not exist/);
      await database.sql("ALTER SCHEMA public OWNER TO admin");
      assert.match((await box.tryOut(database.destination())).error, /Grant it CREATE/);
    });

    await t.test("a link that falls silent is given up, and the egress policy applies", async (t) => {
      const [database, link] = [await server.addDatabase(t), await linkTo(t, server.port)];
      const url = `postgres://till@localhost:${link.port}/${database.name}`;
      const denied = await boxSendingTo(t, database.destination({ url }), {
        config: '[egress]\ndeny = ["127.0.0.0/8", "::1"]',
      });
      await denied.write({ a: {} });
      await denied.failsWith(/egress.deny/);
      assert.equal(link.connections, 0);

      const box = await boxSendingTo(t, database.destination({ url, timeout: "1s" }));
      await box.write({ a: {} });
      await box.drained("out");
      // The server commits, and the box never hears of it.
      link.sent = "";
      link.onSent = () => {
        link.isDeaf = link.sent.includes("COMMIT\0");
      };
      await box.write({ b: {} });
      await box.failsWith(/no answer for 1s/);
      await box.delete("/v1/records/orders/b");
      Object.assign(link, { onSent: () => {}, isDeaf: false });
      await assertRecovers(box, database);
    });
  });

  test("a full disk spends no attempt", async (t) => {
    const disk = await smallDisk(t, 32 * MiB);
    const server = await startPostgres(t, { disk });
    const box = await boxSendingTo(t, server.destination());
    await box.write({ a: {} });
    await box.drained("out");
    disk.fill();
    await fill(box, "orders", 1000);
    await box.failsWith(/53100/);
    disk.free();
    await assertRecovers(box, server);
  });

  test("a standby is passed over, and after a failover it is given what it had missed", async (t) => {
    const primary = await startPostgres(t);
    const box = await boxSendingTo(t, primary.destination());
    await fill(box, "orders", 3);
    await box.drained("out");
    await primary.stop();
    const standby = await startPostgres(t, { standbyOf: primary });
    await primary.start();
    const hosts = [standby, primary].map(({ port }) => `127.0.0.1:${port}`);
    await box.point(primary.destination({ url: `postgres://till@${hosts}/shop` }));
    await box.delete("/v1/records/orders/1");
    await box.write({ missed: {} });
    await assertRecovers(box, primary);

    await primary.kill();
    await box.write({ after: {} });
    await box.failsWith(/read-only, as a standby is/);
    assert.deepEqual(await standby.ids("orders"), ["0", "1", "2"]);
    await standby.sql("SELECT pg_promote()");
    await assertRecovers(box, standby);
  });

  test("a server whose files were put back is noticed, though only a delete was undone", async (t) => {
    const server = await startPostgres(t);
    const box = await boxSendingTo(t, server.destination());
    await fill(box, "orders", 3);
    await box.drained("out");
    const putBack = await server.backUp();
    await box.delete("/v1/records/orders/0?erase=true");
    await server.untilEqual(box, "orders");
    await box.stop();
    await putBack();
    assert.deepEqual(await server.ids("orders"), ["0", "1", "2"]);
    await box.start();
    await assertRecovers(box, server);
  });

  test("TLS checks the authority and the name, and shows a client certificate", async (t) => {
    const [authority, stranger] = [await makeAuthority(t), await makeAuthority(t)];
    const [own, till] = [await authority.issue("DNS:localhost"), await authority.issue("DNS:till")];
    const [server, plain] = await Promise.all([
      startPostgres(t, { tls: { ...own, clientCaFile: authority.caFile } }),
      startPostgres(t),
    ]);
    const url = `postgres://till@localhost:${server.port}/shop?channel_binding=require`;
    const identity = { client_certificate: fileWith(t, till.cert), client_key: fileWith(t, till.key) };
    const anonymous = { client_certificate: null, client_key: null };
    const good = server.destination({ url, ...identity });
    const box = await boxSendingTo(t, good, { env: { SSL_CERT_FILE: authority.caFile } });
    for (const [change, complaint] of [
      [{ ca_file: stranger.caFile }, /certificate is not trusted/],
      [{ url: `${server.url}?sslmode=require` }, /not trusted for 127.0.0.1: IP address mismatch/],
      [{ url: `${server.url}?sslmode=disable`, ...anonymous }, /no encryption/],
      [{ url: plain.url }, /offers no TLS/],
      [{ ca_file: authority.caFile, ...anonymous }, /requires a valid client certificate/],
    ]) {
      const { verdict, error } = await box.tryOut({ ...good, ...change });
      assert.equal(verdict, "unreachable");
      assert.match(error, complaint);
    }
    assert.equal((await box.tryOut(good)).verdict, "delivered");
    await box.point({ ...good, ca_file: authority.caFile });
    await fill(box, "orders", 1000, (n) => ({ n, padding: "x".repeat(2000) }));
    await assertRecovers(box, server);
  });

  test("a server that never answers holds up neither a delete nor the box's end", async (t) => {
    const link = await linkTo(t, (await startPostgres(t)).port);
    link.isDeaf = true;
    const destination = { kind: "postgres", url: `postgres://till@127.0.0.1:${link.port}/shop`, timeout: "10m" };
    const box = await boxSendingTo(t, destination);
    await box.write({ a: {} });
    await until("a connection", () => link.connections > 0);
    await box.delete("/v1/destinations/out");
    const before = link.connections;
    await box.point(destination);
    await until("another connection", () => link.connections > before);
    box.program.child.kill("SIGTERM");
    await until("the box to end", () => box.program.ended);
    assert.equal(await box.program.exit, 0);
  });

  test("settings that cannot work are refused, and their passwords are not repeated", async (t) => {
    const box = await startBox(t);
    const at = "127.0.0.1:1";
    for (const [fields, cause] of [
      [{ url: "host=127.0.0.1 password=sesame" }, /must be a URL/],
      [{ url: `postgres://till:sesame@${at}` }, /must name a database/],
      [{ url: `postgres://${at}/shop` }, /username/],
      [{ url: `postgres://till@${at}/shop`, username: "ann" }, /in the url already/],
      [{ url: "postgres://till@/shop" }, /host/],
      [{ url: "postgres://till@127.0.0.1:70000/shop" }, /ports from/],
      [{ url: `postgres://till:ses@ame@${at}/shop` }, /percent-encoded/],
      [{ url: `postgres://till:sesame%zz@${at}/shop` }, /valid URL/],
      [{ url: `postgres://till@${at}/shop?password=sesame` }, /no parameters but/],
      [{ url: `postgres://till@${at}/shop?sslmode=prefer` }, /verify-full/],
      [{ url: `postgres://till@${at}/shop`, table_prefix: "public.x" }, /table_prefix/],
    ]) {
      const reply = await box.request("PUT", "/v1/destinations/out", { kind: "postgres", ...fields });
      assertProblem(reply, 422, "invalid_field", cause);
      assert.doesNotMatch(reply.text, /sesame/);
    }
  });
});
