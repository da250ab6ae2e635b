// Debian's PostgreSQL on loopback, read back by psql.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual } from "node:util";
import { outboxd } from "./box.js";
import { defer, freePort, launch, root, run, scratchFolder, until } from "./process.js";

export const password = "a-postgres-password";

function programs() {
  const version = fs
    .readdirSync(path.join(root, ".deps"))
    .map((name) => name.match(/^postgresql-(\d+)$/)?.[1])
    .findLast(Boolean);
  assert.ok(version, "PostgreSQL is missing; ./dev test unpacks it");
  const bin = `usr/lib/postgresql/${version}/bin`;
  return { server: path.join(root, ".deps", `postgresql-${version}`, bin), client: `/${bin}` };
}

/** One database. Its owner `till` is the boxes' user, and the tests come in as `admin` by the Unix socket. */
class Database {
  constructor(t, { port, folder }, name) {
    Object.assign(this, { t, port, folder, name });
    this.url = `postgres://till@127.0.0.1:${port}/${name}`;
  }

  destination = (fields) => ({ kind: "postgres", url: this.url, password, ...fields });

  #command(program, args) {
    const login = ["-h", this.folder, "-p", `${this.port}`, "-U", "admin", "-d", this.name];
    const env = { PGCLIENTENCODING: "UTF8", LC_ALL: "C" };
    return [path.join(programs().client, program), [...login, ...args], { env }];
  }

  async #run(program, args, input) {
    const [command, words, options] = this.#command(program, args);
    const { code, stdout, stderr } = await run(this.t, command, words, { ...options, input });
    assert.equal(code, 0, stderr);
    return stdout.trim();
  }

  /** Gives what psql prints: bare rows, with `|` between their columns. */
  sql = (script) => this.#run("psql", ["-XqAt", "-v", "ON_ERROR_STOP=1"], script);

  /** Gives a script that puts its tables back as they are now. */
  dump = () => this.#run("pg_dump", ["--clean", "--if-exists"]);

  /** Runs the script in a transaction that stays open, and gives what ends that. */
  async hold(script) {
    const session = launch(this.t, ...this.#command("psql", ["-XqAt", "-v", "ON_ERROR_STOP=1"]));
    session.child.stdin.write(`BEGIN; ${script}; SELECT 'held';\n`);
    await until("the transaction", () => session.ended || session.stdout.includes("held"));
    assert.ok(!session.ended, session.stderr);
    return () => {
      session.child.stdin.end("COMMIT;\n");
      return session.exit;
    };
  }

  /** In the order of `source` and `id`, with times as the box writes them. None if the table is missing. */
  async rows(table) {
    const text = await this.sql(`SELECT to_regclass('"${table}"') IS NOT NULL AS is_there \\gset
      \\if :is_there
        SELECT json_agg(t ORDER BY source, id) FROM "${table}" t;
      \\endif`);
    const iso = (time) => new Date(time).toISOString();
    return JSON.parse(text || "[]").map((row) => ({
      ...row,
      created_at: iso(row.created_at),
      updated_at: iso(row.updated_at),
    }));
  }

  ids = async (table) => (await this.rows(table)).map(({ id }) => id);

  /** Waits until the box's rows are its records that `belongs` picks, and fails with the difference if they never are. */
  async untilEqual(box, collection, { table = collection, belongs = () => true } = {}) {
    const { name: source } = await box.get("/v1/status");
    const byId = (items) =>
      Object.fromEntries(
        items.map(({ id, seq, created_at, updated_at, data }) => [id, { seq, created_at, updated_at, data }]),
      );
    const wanted = byId((await box.list(`/v1/records/${collection}`)).filter(belongs));
    const found = async () => byId((await this.rows(table)).filter((row) => row.source === source));
    await until(`${table} to equal the records`, async () => isDeepStrictEqual(await found(), wanted)).catch(
      async (error) => {
        assert.deepEqual(
          await found(),
          wanted,
          `${JSON.stringify((await box.get("/v1/status")).destinations)}\n${box.log}`,
        );
        throw error;
      },
    );
  }
}

/**
 * Gives its database `shop`, which also steers the server. Options: `tls` (`{key, cert, clientCaFile?}`), `disk` (a
 * `smallDisk` for its tables), `standbyOf` (a stopped server, of which it gets the files and no more), `syncs`.
 */
export async function startPostgres(t, { tls, disk, standbyOf, syncs = false } = {}) {
  const [folder, port] = [scratchFolder(t), await freePort()];
  const data = path.join(folder, "data");
  // It refuses to run as root, which in this namespace goes by another name.
  const asUser = process.getuid() === 0 || disk ? ["unshare", "--map-user=65534", "--map-group=65534"] : [];
  const launchProgram = (name, args) => {
    const [command, ...words] = [...(disk?.wrapper ?? []), ...asUser, path.join(programs().server, name), ...args];
    return launch(t, command, words, { cwd: folder, env: { PATH: process.env.PATH } });
  };
  const file = (name, content) => {
    fs.writeFileSync(path.join(folder, name), content, { mode: 0o600 });
    return path.join(folder, name);
  };

  if (standbyOf) {
    fs.cpSync(standbyOf.data, data, { recursive: true });
    fs.chmodSync(data, 0o700);
    file("data/standby.signal", "");
  } else {
    const initdb = launchProgram("initdb", ["-D", data, "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync"]);
    assert.equal(await initdb.exit, 0, initdb.stderr);
  }
  const login = tls?.clientCaFile ? "scram-sha-256 clientcert=verify-ca" : "scram-sha-256";
  const rules = ["local all admin trust", `${tls ? "hostssl" : "host"} all all 127.0.0.1/32 ${login}`];
  const settings = {
    port,
    listen_addresses: "127.0.0.1",
    unix_socket_directories: folder,
    hba_file: file("hba.conf", `${rules.join("\n")}\n`),
    // A kill would leave the usual kind behind in /dev/shm.
    dynamic_shared_memory_type: "mmap",
    fsync: syncs,
    ...(tls && { ssl: true, ssl_cert_file: file("cert.pem", tls.cert), ssl_key_file: file("key.pem", tls.key) }),
    ...(tls?.clientCaFile && { ssl_ca_file: tls.clientCaFile }),
  };

  const server = new Database(t, { port, folder }, "shop");
  const admin = new Database(t, server, "postgres");
  let program;
  let databases = 0;
  Object.assign(server, {
    data,
    async start() {
      const flags = Object.entries(settings).map(([name, value]) => `--${name}=${value}`);
      const started = launchProgram("postgres", ["-D", data, ...flags]);
      program = started;
      // So that it gives its shared memory back.
      defer(t, () => started.stop("SIGQUIT"));
      await until("PostgreSQL", () => started.ended || /ready to accept (read.only )?connections/.test(started.stderr));
      assert.ok(!started.ended, started.stderr);
    },
    log: () => program.stderr,
    stop: () => program.stop("SIGINT"),
    /** Kills each of its processes at once. */
    kill() {
      const { pid } = program.child;
      program.child.kill("SIGSTOP");
      for (const child of fs.readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").match(/\d+/g) ?? []) {
        try {
          process.kill(Number(child), "SIGKILL");
        } catch (error) {
          if (error.code !== "ESRCH") throw error;
        }
      }
      return program.stop("SIGKILL");
    },
    /** Copies its files, and gives what later puts the copy back. Each restarts it. */
    async backUp() {
      const copy = path.join(scratchFolder(t), "data");
      await server.stop();
      fs.cpSync(data, copy, { recursive: true });
      await server.start();
      return async () => {
        await server.stop();
        fs.rmSync(data, { recursive: true });
        fs.cpSync(copy, data, { recursive: true });
        fs.chmodSync(data, 0o700);
        await server.start();
      };
    },
    /** Another database, for the test `its` alone. */
    async addDatabase(its, options = "") {
      const name = `shop${++databases}`;
      await admin.sql(`CREATE DATABASE ${name} OWNER till ${options}`);
      return new Database(its, server, name);
    },
  });
  await server.start();
  if (standbyOf) return server;
  const place = disk ? `CREATE TABLESPACE small LOCATION '${disk.folder}';` : "";
  await admin.sql(`CREATE USER till PASSWORD '${password}'; ${place}
    CREATE DATABASE shop OWNER till ${disk ? "TABLESPACE small" : ""}`);
  return server;
}

/** Backs the box up, and gives what later restores it to that moment. */
export async function backUpBox(t, box) {
  const file = path.join(scratchFolder(t), "backup.db");
  const succeed = async (...args) => {
    const { code, stderr } = await outboxd(t, [...args, "--data-dir", box.dataDir]);
    assert.equal(code, 0, stderr);
  };
  await succeed("backup", file);
  return async () => {
    await box.stop("SIGKILL");
    await succeed("restore", file, "--force");
    await box.start();
  };
}
