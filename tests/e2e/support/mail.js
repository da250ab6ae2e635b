// Mailpit on loopback, and a scripted SMTP server for the faults that Mailpit cannot make.
import assert from "node:assert/strict";
import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import readline from "node:readline";
import { defer, freePort, launch, scratchFolder, until } from "./process.js";
import { serviceProgram } from "./services.js";

const destinationFor = (url) => (fields) => ({
  kind: "mail",
  url,
  events: ["*"],
  from: "shop@example.test",
  to: "ann@example.test",
  subject: "{{subject}}",
  text: "{{data}}",
  ...fields,
});

export async function startMailpit(t, flags = [], env = {}) {
  const binary = serviceProgram(t, "mailpit");
  const [port, apiPort] = [await freePort(), await freePort()];
  const args = [
    ...["--smtp", `127.0.0.1:${port}`, "--listen", `127.0.0.1:${apiPort}`, "--max", "0"],
    ...["--database", path.join(scratchFolder(t), "mail.db"), "--disable-version-check", "--smtp-disable-rdns"],
    ...flags,
  ];
  const get = (target) => fetch(`http://127.0.0.1:${apiPort}${target}`, { headers: { connection: "close" } });
  const api = async (target) => (await get(`/api/v1/${target}`)).json();
  const accepts = (each) =>
    new Promise((answer) => {
      const socket = net.connect(each, "127.0.0.1", () => answer(socket.destroy())).on("error", () => answer(false));
    });
  let program;

  const mailpit = {
    port,
    destination: destinationFor(`smtp://127.0.0.1:${port}`),
    async start() {
      program = launch(t, binary, args, { env: { ...process.env, ...env } });
      await until("Mailpit", async () => program.ended || ((await accepts(apiPort)) && (await accepts(port))));
      assert.ok(!program.ended, program.stdout + program.stderr);
    },
    stop: () => program.stop("SIGKILL"),
    /** Summaries, oldest first. */
    list: async () => (await api("messages?limit=10000")).messages.reverse(),
    /** Waits for exactly `count` messages, and gives them decoded, each with its `raw` text. */
    async untilMessages(count) {
      await until(`${count} mails`, async () => (await mailpit.list()).length >= count);
      const summaries = await mailpit.list();
      assert.equal(summaries.length, count);
      return Promise.all(
        summaries.map(async ({ ID, Username }) => ({
          ...(await api(`message/${ID}`)),
          Username,
          raw: await (await get(`/api/v1/message/${ID}/raw`)).text(),
        })),
      );
    },
  };
  await mailpit.start();
  return mailpit;
}

/**
 * `answer(line, socket)` hears "HELLO" for a new connection, each command, and "." for the end of a message. It gives
 * a reply, null for silence, or nothing to agree. It may be async, and may be replaced later.
 */
export async function startScriptedSmtp(t, answer = () => undefined) {
  const port = await freePort();
  const sockets = new Set();
  const smtp = { answer, destination: destinationFor(`smtp://127.0.0.1:${port}`), commands: [], messages: [] };
  const agreement = { HELLO: "220 ready", DATA: "354 go on", QUIT: "221 bye" };

  const serve = async (socket) => {
    const lines = readline.createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY });
    const message = { to: [], text: "" };
    const reply = async (line) => {
      const given = await smtp.answer(line, socket);
      const text = given === undefined ? (agreement[line] ?? "250 fine") : given;
      if (text !== null) socket.write(`${text}\r\n`);
      return text ?? "";
    };
    let inMessage = false;
    reply("HELLO");
    for await (const line of lines) {
      if (inMessage && line !== ".") {
        message.text += `${line}\n`;
        continue;
      }
      smtp.commands.push(line);
      if (inMessage) smtp.messages.push(message);
      const said = await reply(line);
      if (line.startsWith("RCPT") && said.startsWith("250")) message.to.push(line.slice(9, -1));
      inMessage = said.startsWith("354");
    }
  };
  const server = net.createServer((socket) => {
    sockets.add(socket.on("error", () => {}));
    serve(socket).catch(() => {});
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return smtp;
}
