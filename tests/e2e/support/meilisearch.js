// The real Meilisearch on loopback, and a proxy in front of it for the faults that it can't be made to show.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { freePort, launch, scratchFolder, until } from "./process.js";
import { startReceiver } from "./receiver.js";
import { serviceProgram } from "./services.js";

export const masterKey = "a-master-key-that-only-tests-use";

/** `disk` is a `smallDisk` to keep its data on. */
export async function startMeilisearch(t, disk) {
  const server = new Meilisearch(t, await freePort(), disk);
  await server.start();
  return server;
}

class Meilisearch {
  constructor(t, port, disk) {
    this.t = t;
    this.wrapper = disk ? [...disk.wrapper, "env", "-C", disk.folder] : [];
    this.binary = serviceProgram(t, "meilisearch");
    this.address = `127.0.0.1:${port}`;
    this.url = `http://${this.address}`;
    this.folder = scratchFolder(t);
  }

  async start() {
    const flags = ["--no-analytics", "--master-key", masterKey, "--http-addr", this.address, "--log-level", "ERROR"];
    const [command, ...words] = [...this.wrapper, this.binary, ...flags, "--max-indexing-threads", "1"];
    this.program = launch(this.t, command, words, { cwd: this.folder });
    await until("Meilisearch to start", () => this.program.ended || this.request("GET", "/health").catch(() => false));
    assert.ok(!this.program.ended, `Meilisearch did not start: ${this.program.stderr}`);
  }

  kill = () => this.program.stop("SIGKILL");

  // These three only while it is stopped.
  wipe = () => fs.rmSync(path.join(this.folder, "data.ms"), { recursive: true });
  keepCopy = () => fs.cpSync(path.join(this.folder, "data.ms"), path.join(this.folder, "copy"), { recursive: true });
  rollBack = () => {
    this.wipe();
    fs.renameSync(path.join(this.folder, "copy"), path.join(this.folder, "data.ms"));
  };

  /** A destination that points here, and retries quickly. */
  destination = (fields) => ({
    kind: "meilisearch",
    url: this.url,
    api_key: masterKey,
    retry: { base: "20ms", cap: "100ms" },
    ...fields,
  });

  async request(method, target, body, authorization = `Bearer ${masterKey}`) {
    const headers = { authorization, "content-type": "application/json" };
    const reply = await fetch(this.url + target, {
      method,
      headers,
      body: typeof body === "object" ? JSON.stringify(body) : body || undefined,
    });
    return { status: reply.status, json: await reply.json() };
  }

  async get(target) {
    const { status, json } = await this.request("GET", target);
    assert.equal(status, 200, json.message);
    return json;
  }

  /** Enqueues a task and waits until it has succeeded. */
  async task(method, target, body) {
    const { taskUid } = (await this.request(method, target, body)).json;
    await until(`task ${taskUid}`, async () => {
      const task = await this.get(`/tasks/${taskUid}`);
      assert.equal(task.error, null);
      return task.status === "succeeded";
    });
  }

  async keyFor(actions) {
    return (await this.request("POST", "/keys", { actions, indexes: ["*"], expiresAt: null })).json.key;
  }

  /** The ids of the records that a search finds, best first. */
  async find(uid, words) {
    return (await this.get(`/indexes/${uid}/search?q=${encodeURIComponent(words)}`)).hits.map((hit) => hit._outboxd.id);
  }

  async documents(uid) {
    const { status, json } = await this.request("GET", `/indexes/${uid}/documents?limit=1000000`);
    return status === 404 ? [] : json.results;
  }

  /** The sorted ids of the records that the index holds. */
  async ids(uid) {
    return (await this.documents(uid)).map((document) => document._outboxd.id).sort();
  }

  /** The tasks that added documents. */
  async additions(uid) {
    return (await this.get(`/tasks?indexUids=${uid}&types=documentAdditionOrUpdate&limit=100000`)).results;
  }

  /** Reads both sides whole and compares them. */
  async assertEquals(box, collection, uid = collection) {
    const byId = (left, right) => (left.id < right.id ? -1 : 1);
    const records = (await box.list(`/v1/records/${collection}`)).map(({ id, seq, data }) => ({ id, seq, data }));
    const documents = (await this.documents(uid)).map(({ _outboxd: { id, seq }, _outboxd_key, ...data }) => ({
      id,
      seq,
      data,
    }));
    assert.deepEqual(documents.sort(byId), records.sort(byId));
  }
}

/**
 * Passes requests on to `server`. `proxy.meddle(request, pass)` gives `{status, json}`, or null to never answer;
 * `pass()` gives the server's own.
 */
export async function startProxy(t, server) {
  const proxy = await startReceiver(t, async (request) => {
    const pass = () => server.request(request.method, request.url, request.body, request.headers.authorization);
    const reply = await proxy.meddle(request, pass).catch(() => ({ status: 502, json: {} }));
    return reply && { status: reply.status, body: JSON.stringify(reply.json) };
  });
  proxy.meddle = (_request, pass) => pass();
  proxy.destination = (fields) => server.destination({ url: `http://127.0.0.1:${proxy.port}`, ...fields });
  proxy.additions = () => proxy.requests.filter(isAddition);
  return proxy;
}

export const isAddition = ({ method, url }) => method === "POST" && url.includes("/documents?");
