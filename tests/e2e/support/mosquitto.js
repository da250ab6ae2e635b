// Mosquitto on loopback, read back by its own command-line clients.
import assert from "node:assert/strict";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { freePort, launch, root, run, scratchFolder, until } from "./process.js";
import { listenOnLoopback } from "./wire.js";

const installed = (name) => path.join(root, ".deps/mosquitto/usr", name);

/**
 * Options: `login` (`[name, password]`, which the box's port then insists on), `acl` (rules for that user), `tls`
 * (`{key, cert, clientCaFile?}`), `config` (more lines), `reads` (false for a broker that nobody listens to).
 * The reader has a port of its own, and a session that outlasts a restart.
 */
export async function startMosquitto(t, { login, acl, tls, config = "", reads = true } = {}) {
  const [folder, port, readerPort] = [scratchFolder(t), await freePort(), await freePort()];
  const file = (name, content) => {
    fs.writeFileSync(path.join(folder, name), content);
    return path.join(folder, name);
  };
  const lines = [
    // With 0, for no limit, Debian's Mosquitto hangs up after each message that it refuses.
    ...["per_listener_settings true", "user root", "max_queued_messages 100000000"],
    ...[`persistence ${reads}`, `persistence_location ${folder}/`, config],
    ...[`listener ${readerPort} 127.0.0.1`, "allow_anonymous true"],
    ...[`listener ${port} 127.0.0.1`, `allow_anonymous ${!login}`],
  ];
  if (login) {
    const passwords = file("passwords", "");
    assert.equal((await run(t, installed("bin/mosquitto_passwd"), ["-b", passwords, ...login])).code, 0);
    lines.push(`password_file ${passwords}`);
  }
  if (acl) lines.push(`acl_file ${file("acl", `user ${login[0]}\n${acl}\n`)}`);
  if (tls) lines.push(`certfile ${file("cert.pem", tls.cert)}`, `keyfile ${file("key.pem", tls.key)}`);
  if (tls?.clientCaFile)
    lines.push(`cafile ${tls.clientCaFile}`, "require_certificate true", "use_identity_as_username true");
  const configFile = file("mosquitto.conf", `${lines.join("\n")}\n`);

  const client = ["-h", "127.0.0.1", "-p", `${readerPort}`, "-V", "5", "-q", "1", "--nodelay"];
  const format = ["-F", "%t\t%r\t%P\t%p"];
  const session = [...client, ...format, "-t", "#", "-c", "-i", "reader", "-x", "3600"];
  const readers = [];
  let marks = 0;
  const parse = (text) =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split("\t"))
      .filter(([topic]) => topic !== "mark")
      .map(([topic, retained, properties, payload]) => ({ topic, retained: retained === "1", properties, payload }))
      .map((message) => ({ ...message, event: JSON.parse(message.payload) }));

  const broker = {
    port,
    destination: (fields) => ({
      kind: "mqtt",
      url: tls ? `mqtts://localhost:${port}` : `mqtt://127.0.0.1:${port}`,
      topic: "shop/{{collection}}/{{record_id}}",
      ...(login && { username: login[0], password: login[1] }),
      ...fields,
    }),
    source: (fields) => broker.destination({ topic: "sensors/+", collection: "readings", ...fields }),
    /** Returns once the broker has taken it. `flags` are those of mosquitto_pub: with `-l`, each line is a message. */
    async publish(topic, input, ...flags) {
      const words = [...client, "-t", topic, ...flags, ...(flags.includes("-l") ? [] : ["-s"])];
      const { code, stderr } = await run(t, "mosquitto_pub", words, { input });
      assert.equal(code, 0, stderr);
    },
    async start() {
      const program = launch(t, installed("sbin/mosquitto"), ["-c", configFile]);
      broker.program = program;
      await until("Mosquitto", () => program.ended || / running\n/.test(program.stderr));
      assert.ok(!program.ended, program.stderr);
      if (!reads) return;
      if (readers.length === 0) assert.equal((await run(t, "mosquitto_sub", [...session, "-E"])).code, 0);
      readers.push(launch(t, "mosquitto_sub", session));
    },
    async stop() {
      await broker.read();
      await readers.at(-1).stop();
      await broker.program.stop();
    },
    /** From now on the broker holds what comes, for a reader that is away. */
    sendReaderAway: () => readers.at(-1).stop(),
    /** Every message so far, in order: `{topic, properties, payload, event}`. */
    async read() {
      const mark = `mark ${++marks}.`;
      assert.equal((await run(t, "mosquitto_pub", [...client, "-t", "mark", "-m", mark])).code, 0);
      await until("the reader", () => readers.at(-1).stdout.includes(mark));
      return readers.flatMap((reader) => parse(reader.stdout));
    },
    /** What a subscriber that comes only now is given. */
    async retained() {
      assert.equal((await run(t, "mosquitto_pub", [...client, "-t", "mark", "-m", "last", "-r"])).code, 0);
      const reader = launch(t, "mosquitto_sub", [...client, ...format, "-t", "shop/#", "-t", "mark"]);
      await until("the retained messages", () => reader.stdout.includes("\tlast\n"));
      return parse(reader.stdout);
    },
  };
  await broker.start();
  return broker;
}

/** The whole MQTT packet at the start of `bytes`, and where its body starts; or null if more must come. */
function firstPacket(bytes) {
  let length = 0;
  for (let at = 1; at < bytes.length; at++) {
    length += (bytes[at] & 127) << (7 * (at - 1));
    if (bytes[at] > 127) continue;
    return at + length < bytes.length ? { packet: bytes.subarray(0, at + 1 + length), body: at + 1 } : null;
  }
  return null;
}

/**
 * Puts a quota, which Mosquitto lacks, in front of `port`. After each `allowed` messages, all are refused for most of a
 * second: as over a quota, or with `hangsUp` by ending the connection as too fast. `refused` counts them.
 */
export async function quotaBefore(t, port, { allowed, hangsUp }) {
  const quota = { refused: 0 };
  let [left, renewedAt] = [allowed, null];
  function takes() {
    if (left === 0) renewedAt ??= performance.now() + 900;
    if (left === 0 && performance.now() >= renewedAt) [left, renewedAt] = [allowed, null];
    return left > 0 && left-- > 0;
  }
  quota.port = await listenOnLoopback(t, (near) => {
    const far = net.connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});
    far.on("data", (bytes) => near.writableEnded || near.write(bytes));
    near.on("close", () => far.destroy());
    let rest = Buffer.alloc(0);
    near.on("data", (bytes) => {
      if (near.writableEnded) return;
      rest = Buffer.concat([rest, bytes]);
      for (let next = firstPacket(rest); next; next = firstPacket(rest)) {
        const { packet, body } = next;
        rest = rest.subarray(packet.length);
        const isPublish = packet[0] >> 4 === 3;
        if (!isPublish || takes()) {
          far.write(packet);
          continue;
        }
        quota.refused++;
        if (hangsUp) return near.end(Buffer.from([0xe0, 2, 0x96, 0]));
        const id = body + 2 + packet.readUInt16BE(body);
        near.write(Buffer.from([0x40, 4, packet[id], packet[id + 1], 0x97, 0]));
      }
    });
  });
  return quota;
}
