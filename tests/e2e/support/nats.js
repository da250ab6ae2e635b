// nats-server on loopback, alone or as a cluster, and just enough of a client to manage and read a stream.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import tls from "node:tls";
import { freePort, launch, range, root, scratchFolder, until } from "./process.js";

/** The system's own, and one of the 2.10 series, whose clusters keep the id of a message that they failed to store. */
export const natsServers = ["nats-server", "nats-server-trixie"];

/** Gives `ask(subject, body, count)`, which gives up to `count` replies as `{subject, headers, payload}`, and `close`. */
export async function connectToNats(port, { login = {}, secure } = {}) {
  let socket = net.connect({ port, host: "127.0.0.1", noDelay: true });
  await once(socket, "data");
  if (secure) {
    socket = tls.connect({ socket, servername: "localhost", ...secure });
    await once(socket, "secureConnect");
  }
  const replies = new Map();
  let rest = "";
  // One character for each byte, since sizes are in bytes.
  socket.setEncoding("latin1").on("error", () => {});
  socket.on("data", (text) => {
    rest += text;
    for (let end = rest.indexOf("\r\n"); end >= 0; end = rest.indexOf("\r\n")) {
      const [verb, subject, id, ...more] = rest.slice(0, end).split(" ");
      const size = verb.endsWith("MSG") ? Number(more.at(-1)) + 2 : 0;
      if (rest.length < end + 2 + size) return;
      const content = rest.slice(end + 2, end + size);
      rest = rest.slice(end + 2 + size);
      if (verb === "PING") socket.write("PONG\r\n");
      if (size === 0) continue;
      const split = verb === "HMSG" ? Number(more.at(-2)) : 0;
      const utf8 = (bytes) => Buffer.from(bytes, "latin1").toString();
      replies
        .get(id)
        .push({ subject: utf8(subject), headers: content.slice(0, split), payload: utf8(content.slice(split)) });
    }
  });
  socket.write(`CONNECT ${JSON.stringify({ verbose: false, headers: true, no_responders: true, ...login })}\r\n`);

  const name = Math.random().toString(36).slice(2);
  return {
    close: () => socket.destroy(),
    async ask(subject, body, count = 1) {
      const [id, answers, text] = [`${replies.size}`, [], body ? JSON.stringify(body) : ""];
      replies.set(id, answers);
      const inbox = `_INBOX.${name}.${id}`;
      socket.write(`SUB ${inbox} ${id}\r\nPUB ${subject} ${inbox} ${Buffer.byteLength(text)}\r\n${text}\r\n`);
      await until(`an answer to ${subject}`, () => answers.length >= count, 5);
      return answers;
    },
  };
}

/**
 * Options: `nodes`, `config` (more text), `stream` (more of the configuration of the stream EVENTS; null for none, on one node),
 * `client` (what `connectToNats` needs to be let in), `server` (one of `natsServers`).
 */
export async function startNats(t, { nodes = 1, config = "", stream = {}, client, server = natsServers[0] } = {}) {
  const folder = scratchFolder(t);
  const members = [];
  for (const number of range(nodes)) {
    members.push({ name: `node${number}`, port: await freePort(), routePort: await freePort() });
  }
  const routes = members.map(({ routePort }) => `"nats://127.0.0.1:${routePort}"`);
  for (const member of members) {
    const file = path.join(folder, `${member.name}.conf`);
    const cluster = `cluster { name: fleet, listen: "127.0.0.1:${member.routePort}", routes: [${routes}] }`;
    fs.writeFileSync(
      file,
      `server_name: ${member.name}, listen: "127.0.0.1:${member.port}"
       jetstream { store_dir: ${JSON.stringify(path.join(folder, member.name))}, max_file: 4G }
       ${nodes > 1 ? cluster : ""}
       ${config}\n`,
    );
    member.start = async () => {
      const program = launch(t, path.join(root, ".deps", server, "usr/sbin/nats-server"), ["-c", file]);
      member.program = program;
      await until("nats-server", () => program.ended || program.stderr.includes("Server is ready"));
      assert.ok(!program.ended, program.stderr);
    };
    member.stop = (signal) => member.program.stop(signal);
  }

  async function withClient(work) {
    const connection = await connectToNats(members.find(({ program }) => !program.ended).port, client);
    return work(connection).finally(connection.close);
  }

  /** Asks until JetStream has a leader to answer. */
  function api(subject, body, seconds) {
    const tryOnce = async ({ ask }) => JSON.parse((await ask(`$JS.API.${subject}`, body))[0].payload);
    return until(
      subject,
      async () => {
        const answer = await withClient(tryOnce).catch(() => null);
        if (answer === null || answer.error?.code === 503 || answer.error?.err_code === 10005) return false;
        assert.equal(answer.error, undefined);
        return answer;
      },
      seconds,
    );
  }

  const streamOf = (more) => ({ name: "EVENTS", subjects: ["outboxd.>"], num_replicas: nodes, ...more });
  const nats = {
    members,
    port: members[0].port,
    api,
    destination: (fields) => ({
      kind: "nats",
      url: `nats://127.0.0.1:${members[0].port}`,
      subject: "outboxd.{{type}}",
      ...fields,
    }),
    start: () => Promise.all(members.map((member) => member.start())),
    stop: () => Promise.all(members.map((member) => member.stop())),
    addStream: (more) => api("STREAM.CREATE.EVENTS", streamOf(more)),
    changeStream: (more) => api("STREAM.UPDATE.EVENTS", streamOf(more)),
    /** The member that leads the stream, once every replica is current. */
    async leader() {
      const whenCurrent = async () => {
        const { cluster } = await api("STREAM.INFO.EVENTS", undefined, 20);
        return cluster.replicas?.filter(({ current, offline }) => current && !offline).length === nodes - 1 && cluster;
      };
      const { leader } = await withRestarts(() => until("every replica to be current", whenCurrent, 20));
      return members.find(({ name }) => name === leader);
    },
    /** Every message in the stream, in its order: `{subject, headers, payload, event}`. */
    async read() {
      const { state } = await api("STREAM.INFO.EVENTS");
      const name = `reader${Math.random().toString(36).slice(2)}`;
      const config = { durable_name: name, ack_policy: "explicit", max_ack_pending: -1, ack_wait: 3600e9 };
      await api(`CONSUMER.DURABLE.CREATE.EVENTS.${name}`, { stream_name: "EVENTS", config });
      const messages = [];
      await withClient(async ({ ask }) => {
        while (messages.length < state.messages) {
          const batch = Math.min(500, state.messages - messages.length);
          messages.push(...(await ask(`$JS.API.CONSUMER.MSG.NEXT.EVENTS.${name}`, { batch }, batch)));
        }
      });
      return messages.map((message) => ({ ...message, event: JSON.parse(message.payload) }));
    },
  };

  /** Nodes of 2.10 that start now and then fail to join their peers for good, until they are started again. */
  async function withRestarts(work, whileStopped = () => {}) {
    for (let tries = 1; ; tries++) {
      try {
        return await work();
      } catch (error) {
        if (tries === 5) throw error;
      }
      await Promise.all(members.map((member) => member.stop("SIGKILL")));
      whileStopped();
      await nats.start();
    }
  }

  async function formCluster() {
    // A request that comes earlier is never answered.
    await until("a leader", () => members.every(({ program }) => program.stderr.includes("metadata leader")), 8);
    await api("STREAM.CREATE.EVENTS", streamOf(stream), 8);
  }

  function clearStores() {
    for (const { name } of members) fs.rmSync(path.join(folder, name), { recursive: true, force: true });
  }

  await nats.start();
  if (nodes > 1) await withRestarts(formCluster, clearStores);
  else if (stream) await nats.addStream(stream);
  return nats;
}
