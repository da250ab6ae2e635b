// The real binary, serving a scratch folder.
import assert from "node:assert/strict";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { defer, freePort, launch, root, run, scratchFolder, until } from "./process.js";

export const binary = process.env.TEST_BINARY ?? path.join(root, "build/outboxd");

/** Runs one of the program's commands to its end. */
export const outboxd = (t, args, options) => run(t, binary, args, options);

/** Options: `config` (TOML text), `args`, `env`, `dataDir`, `wrapper` (a command that ends by running the binary). */
export async function startBox(t, options = {}) {
  const box = new Box(t, await freePort(), options);
  await box.start();
  return box;
}

export class Box {
  /** Sent with every request. */
  headers = {};

  constructor(t, port, options) {
    this.t = t;
    this.port = port;
    this.url = `http://127.0.0.1:${port}`;
    this.options = options;
    this.folder = scratchFolder(t);
    this.dataDir = options.dataDir ?? path.join(this.folder, "data");
    defer(t, () => this.agent?.destroy());
  }

  /** Starts it, or starts it again, with `changes` to its options. */
  async start(changes = {}) {
    const { config, args = [], env, wrapper = [] } = Object.assign(this.options, changes);
    const flags = ["serve", "--data-dir", this.dataDir, "--listen", `127.0.0.1:${this.port}`, ...args];
    if (config !== undefined) {
      flags.push("--config", path.join(this.folder, "outboxd.toml"));
      fs.writeFileSync(flags.at(-1), config);
    }
    this.agent?.destroy();
    this.agent = new http.Agent({ keepAlive: true });
    const [command, ...words] = [...wrapper, binary, ...flags];
    const program = launch(this.t, command, words, { env: { ...process.env, ...env } });
    this.program = program;
    await until("the box to start", () => program.ended || program.stdout.includes(`127.0.0.1:${this.port}`));
    assert.ok(!program.ended, `the box did not start: ${program.stderr}`);
  }

  async stop(signal = "SIGTERM") {
    const exit = await this.program.stop(signal);
    assert.equal(exit, signal === "SIGKILL" ? signal : 0, this.program.stderr);
  }

  async restart(signal, changes) {
    await this.stop(signal);
    await this.start(changes);
  }

  get log() {
    return this.program.stdout + this.program.stderr;
  }

  /** A string or Buffer body goes as it is, anything else as JSON. Gives `{status, headers, text, json}`. */
  request(method, target, body, headers = {}) {
    const bytes = body === undefined || typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body);
    const options = { host: "127.0.0.1", port: this.port, path: target, method, agent: this.agent };
    return new Promise((resolve, reject) => {
      const request = http.request({ ...options, headers: { ...this.headers, ...headers } }, (reply) => {
        const chunks = [];
        reply.on("data", (chunk) => chunks.push(chunk)).on("error", reject);
        reply.on("end", () => {
          const bytes = Buffer.concat(chunks);
          const text = bytes.toString();
          const isJson = /^application\/(problem\+)?json/.test(reply.headers["content-type"] ?? "") && text !== "";
          resolve({
            status: reply.statusCode,
            headers: reply.headers,
            bytes,
            text,
            json: isJson && !reply.headers["content-encoding"] ? JSON.parse(text) : null,
          });
        });
      });
      request.on("error", reject).end(bytes);
    });
  }

  /** Like `request`, but insists on success and gives the JSON. */
  async call(method, target, body, headers) {
    const reply = await this.request(method, target, body, headers);
    assert.ok(reply.status < 300, `${method} ${target}: ${reply.status} ${reply.text}`);
    return reply.json;
  }

  get = (target) => this.call("GET", target);
  put = (target, body, headers) => this.call("PUT", target, body, headers);
  post = (target, body, headers) => this.call("POST", target, body, headers);
  delete = (target) => this.call("DELETE", target);

  /** Every item of a list, over all its pages. */
  async list(target) {
    const items = [];
    for (let cursor = ""; cursor !== null; ) {
      const query = `limit=1000${cursor && `&cursor=${encodeURIComponent(cursor)}`}`;
      const page = await this.get(`${target}${target.includes("?") ? "&" : "?"}${query}`);
      items.push(...page.items);
      cursor = page.next_cursor;
    }
    return items;
  }

  /** One destination's row of the status. */
  async lane(name) {
    return (await this.get("/v1/status")).destinations.find((destination) => destination.name === name);
  }

  /** Waits until the destination's row satisfies `check`, and gives the row. */
  untilLane(name, check) {
    return until(`${name} to satisfy ${check}`, async () => {
      const status = await this.get("/v1/status");
      const lane = status.destinations.find((destination) => destination.name === name);
      return status.outbox.unfanned === 0 && check(lane) && lane;
    });
  }

  /** Waits until nothing is owed to the destination, and no backfill or reconcile is left. */
  drained(name) {
    return this.untilLane(name, (lane) => lane.pending === 0 && lane.backfill === null && !lane.reconciling);
  }
}
