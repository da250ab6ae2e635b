import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { MiB, smallDisk } from "../support/disk.js";
import { range, scratchFolder, until } from "../support/process.js";
import { bearer, createToken, startGuardedBox } from "../support/tokens.js";

const command = (t, dataDir, ...args) => outboxd(t, ["token", ...args, "--data-dir", dataDir]);
const statusWith = async (box, token) => (await box.request("GET", "/v1/status", undefined, bearer(token))).status;
const listed = async (t, dataDir) => JSON.parse((await command(t, dataDir, "list", "--json")).stdout).items;

test("a server with no tokens says which command makes one, and takes it without a restart", async (t) => {
  const box = await startBox(t, { args: ["--auth", "token"] });
  await until("the advice", () =>
    box.log.includes(`outboxd token create NAME --scope admin --data-dir ${box.dataDir}`),
  );
  const refusal = await box.request("GET", "/v1/status");
  assert.equal(refusal.json.code, "missing_token");
  assert.match(refusal.json.hint, /no tokens yet.*outboxd token create/);
  assert.match(refusal.headers["www-authenticate"], /^Bearer/);

  const token = await createToken(t, box.dataDir, "me", "read");
  for (const [authorization, code] of [
    [`Bearer ${token}`, undefined],
    [`bearer  ${token}`, undefined],
    [token, "missing_token"],
    [`Basic ${token}`, "missing_token"],
    ["Bearer", "missing_token"],
    [`Bearer ${token.slice(0, -1)}`, "invalid_token"],
    [`Bearer ${token}0`, "invalid_token"],
  ]) {
    assert.equal((await box.request("GET", "/v1/status", undefined, { authorization })).json.code, code, authorization);
  }
  assert.equal((await box.request("GET", "/no/such/route")).status, 401);
  assert.equal((await box.request("POST", "/tokens", { name: "x", scope: "admin" }, bearer(token))).status, 404);
});

test("a token made before the first start works, and the box starts as new", async (t) => {
  const dataDir = path.join(scratchFolder(t), "data");
  const token = await createToken(t, dataDir, "till", "write");
  const box = await startBox(t, { dataDir, args: ["--auth", "token"] });
  assert.equal((await box.put("/v1/records/orders/1", {}, bearer(token))).seq, 1);
  assert.doesNotMatch(box.log, /rebuilding|there is none/);
});

test("a token is in no file, list or log", async (t) => {
  const box = await startGuardedBox(t, { args: ["--log-level", "debug"] });
  await box.request("PUT", "/v1/records/orders/1", {}, bearer(box.tokens.read));
  const table = (await command(t, box.dataDir, "list")).stdout;
  assert.match(table, /^NAME +SCOPE +CREATED\nadmin +admin +\d{4}-.*\nread .*\nwrite .*\n$/);
  assert.deepEqual(Object.keys((await listed(t, box.dataDir))[0]), ["name", "scope", "created_at"]);
  await box.stop();

  const files = ["outboxd.db", "outboxd.db-wal"].map((name) => fs.readFileSync(path.join(box.dataDir, name)));
  const everything = Buffer.concat([...files, Buffer.from(table + box.log)]);
  for (const token of Object.values(box.tokens)) {
    assert.ok(!everything.includes(token.slice(4)));
    assert.ok(!everything.includes(Buffer.from(token.slice(4), "hex")));
  }
});

test("revoking refuses the token at once, cuts only its streams, and lasts", async (t) => {
  const box = await startGuardedBox(t);
  const follow = async (token) => {
    const [reply] = await once(http.get(`${box.url}/v1/events/stream`, { headers: bearer(token) }), "response");
    const stream = { text: "", cut: false };
    reply.on("data", (chunk) => Object.assign(stream, { text: stream.text + chunk }));
    reply.on("error", () => Object.assign(stream, { cut: true }));
    return stream;
  };
  const [revoked, kept] = [await follow(box.tokens.read), await follow(box.tokens.write)];

  assert.equal((await command(t, box.dataDir, "revoke", "read")).code, 0);
  assert.equal(await statusWith(box, box.tokens.read), 401);
  await box.put("/v1/records/orders/later", {}, bearer(box.tokens.write));
  await until("one stream to end and the other to go on", () => revoked.cut && kept.text.includes("orders/later"));
  assert.doesNotMatch(revoked.text, /orders/);

  const namesake = await createToken(t, box.dataDir, "read", "read");
  await box.restart("SIGKILL");
  assert.deepEqual([await statusWith(box, box.tokens.read), await statusWith(box, namesake)], [401, 200]);
});

test("commands work beside a killed server's socket, and in a folder with a long path", async (t) => {
  const dataDir = path.join(scratchFolder(t), "deep".repeat(40), "data");
  const socket = path.join(dataDir, "control.sock");
  const box = await startGuardedBox(t, { dataDir });
  assert.equal(fs.statSync(socket).mode & 0o777, 0o600);
  await box.stop("SIGKILL");
  assert.ok(fs.existsSync(socket));

  assert.equal((await command(t, dataDir, "revoke", "write")).code, 0);
  const offline = await createToken(t, dataDir, "offline", "read");
  await box.start();
  const online = await createToken(t, dataDir, "online", "read");
  assert.equal(await statusWith(box, box.tokens.write), 401);
  assert.deepEqual([await statusWith(box, offline), await statusWith(box, online)], [200, 200]);
  await box.stop();
  assert.ok(!fs.existsSync(socket));
});

test("commands that run at once all succeed", async (t) => {
  const dataDir = path.join(scratchFolder(t), "data");
  const tokens = await Promise.all(range(4).map((n) => createToken(t, dataDir, `t${n}`, "read")));
  assert.equal(new Set(tokens).size, 4);
  assert.equal((await listed(t, dataDir)).length, 4);
});

test("tokens are made and revoked while the disk is too full for writes", async (t) => {
  const box = await startGuardedBox(t, { env: { OUTBOXD_DISK_FLOOR: "900000GiB" } });
  assert.equal((await box.request("PUT", "/v1/records/a/1", {}, bearer(box.tokens.write))).status, 507);
  assert.equal((await command(t, box.dataDir, "revoke", "write")).code, 0);
  assert.equal(await statusWith(box, box.tokens.write), 401);
});

test("a revocation that a full disk cannot keep says so, and holds meanwhile", async (t) => {
  const disk = await smallDisk(t, 16 * MiB);
  const env = { OUTBOXD_DISK_FLOOR: "0B", OUTBOXD_DISK_BALLAST: "0B" };
  const box = await startBox(t, { wrapper: disk.wrapper, dataDir: disk.folder, env, args: ["--auth", "token"] });
  const token = await createToken(t, disk.fromOutside, "leaked", "admin");
  const revoke = () => command(t, disk.fromOutside, "revoke", "leaked");

  // The log may still have room for a few commits.
  disk.fill();
  let made = 0;
  const create = () => command(t, disk.fromOutside, "create", `t${made++}`, "--scope", "read");
  await until("the log to be full", async () => (await create()).code === 1);
  const failed = await revoke();
  assert.equal(failed.code, 1);
  assert.match(failed.stderr, /full.*\n.*revoke it again/);
  assert.equal(await statusWith(box, token), 401);

  disk.free();
  assert.equal((await revoke()).code, 0);
  await box.restart("SIGKILL");
  assert.equal(await statusWith(box, token), 401);
});

test("mistakes are named, alike with and without a server", async (t) => {
  const box = await startGuardedBox(t);
  const tryAll = async () => {
    for (const [args, code, message] of [
      [["create", "read", "--scope", "admin"], 1, /already a token named "read"/],
      [["create", "a b", "--scope", "read"], 2, /not a valid token name/],
      [["create", "x", "--scope", "open"], 2, /--scope must be read, write or admin/],
      [["create", "x"], 2, /--scope is required/],
      [["revoke", "nobody"], 1, /no token named "nobody"/],
    ]) {
      const result = await command(t, box.dataDir, ...args);
      assert.deepEqual([result.code, result.stdout], [code, ""], args.join(" "));
      assert.match(result.stderr, message);
    }
  };
  await tryAll();
  await box.stop();
  await tryAll();

  const typo = path.join(box.folder, "typo");
  for (const args of [["list"], ["revoke", "read"]])
    assert.match((await command(t, typo, ...args)).stderr, /--data-dir/);
  assert.ok(!fs.existsSync(typo));
});

test("auth none is refused beyond loopback, before anything is opened", async (t) => {
  const dataDir = path.join(scratchFolder(t), "data");
  for (const listen of ["0.0.0.0:8470", "[::]:8470", "192.0.2.1:8470", "localhost.example:8470"]) {
    const { code, stderr } = await outboxd(t, ["serve", "--data-dir", dataDir, "--listen", listen, "--auth", "none"]);
    assert.equal(code, 1);
    assert.match(stderr, /auth can be none only on a loopback address/);
  }
  assert.ok(!fs.existsSync(dataDir));
});

test("without tokens, a foreign Host or Origin is refused and writes nothing", async (t) => {
  const box = await startBox(t);
  const { port } = box;
  const cases = [
    [{}, undefined],
    [{ host: `localhost:${port}` }, undefined],
    [{ host: "LOCALHOST" }, undefined],
    [{ host: `[::1]:${port}`, origin: `http://[::1]:${port}` }, undefined],
    [{ host: "localhost:9000", origin: "http://localhost:9000" }, undefined],
    [{ origin: box.url }, undefined],
    [{ origin: `http://localhost:${port}` }, undefined],
    [{ host: `shop.example:${port}` }, "foreign_host"],
    [{ host: `shop.example:${port}`, origin: `http://shop.example:${port}` }, "foreign_host"],
    [{ host: "localhost.shop.example" }, "foreign_host"],
    [{ host: "127.0.0.1.shop.example" }, "foreign_host"],
    [{ origin: `http://shop.example:${port}` }, "foreign_origin"],
    [{ origin: `http://127.0.0.1:${port + 1}` }, "foreign_origin"],
    [{ origin: `${box.url}.shop.example` }, "foreign_origin"],
    [{ origin: "null" }, "foreign_origin"],
  ];
  for (const [headers, code] of cases) {
    for (const request of [
      ["POST", "/v1/records/orders", {}],
      ["GET", "/", undefined],
    ]) {
      const reply = await box.request(...request, headers);
      assert.deepEqual([reply.status === 403, reply.json?.code], [Boolean(code), code], JSON.stringify(headers));
    }
  }
  assert.equal((await box.list("/v1/records/orders")).length, cases.filter(([, code]) => !code).length);
});

test("with tokens, the box answers under any name, and gives other origins no leave to read", async (t) => {
  const box = await startGuardedBox(t);
  const headers = { host: "box.example", origin: "https://box.example" };
  assert.equal((await box.request("GET", "/", undefined, headers)).status, 200);
  const reply = await box.request("PUT", "/v1/records/a/1", {}, { ...headers, ...bearer(box.tokens.write) });
  assert.equal(reply.status, 201);
  assert.equal(reply.headers["access-control-allow-origin"], undefined);
});

test("auth defaults to token beyond loopback", async (t) => {
  const cwd = scratchFolder(t);
  // The same setting is refused as `none`, so it passes only as `token`. Checking binds nothing.
  const env = { ...process.env, OUTBOXD_LISTEN: "0.0.0.0:8470" };
  assert.equal((await outboxd(t, ["check"], { cwd, env })).code, 0);
  assert.equal((await outboxd(t, ["check"], { cwd, env: { ...env, OUTBOXD_AUTH: "none" } })).code, 1);
});
