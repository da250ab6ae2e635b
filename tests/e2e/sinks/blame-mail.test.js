// A mail server's own trouble makes no dead letter.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import tls from "node:tls";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { deliveryOf, putOrders, quickly } from "../support/hook.js";
import { startScriptedSmtp } from "../support/mail.js";
import { range, until } from "../support/process.js";
import { listenOnLoopback, startWire } from "../support/wire.js";

const login = { username: "shop", password: "a-password" };

async function boxWith(t, destination, options) {
  const box = await startBox(t, options);
  await box.put("/v1/destinations/mail", destination);
  return box;
}

describe("blame over SMTP", { concurrency: 4 }, () => {
  for (const [command, reply] of [
    ["MAIL", "550 5.4.5 Daily user sending quota exceeded"],
    ["RCPT", "554 5.7.1 Relay access denied"],
    [".", "554 Transaction failed"],
  ]) {
    test(`${reply} at ${command} holds the mail until it ends`, async (t) => {
      const smtp = await startScriptedSmtp(t, (line) => (line.startsWith(command) ? reply : undefined));
      const box = await boxWith(t, smtp.destination({ retry: quickly(10_000) }));
      await putOrders(box, range(6));
      const lane = await box.untilLane("mail", ({ state }) => state === "failing");
      assert.ok(lane.last_error.includes(reply), lane.last_error);
      smtp.answer = () => undefined;
      assert.equal((await box.drained("mail")).delivered, 6);
    });
  }

  test("a login that the server does not offer is named, and nothing is sent without it", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const { url } = smtp.destination();
    for (const fields of [login, { url: url.replace("//", "//shop:a-password@") }]) {
      const box = await boxWith(t, smtp.destination({ ...fields, retry: quickly(1) }));
      await putOrders(box, [1]);
      const lane = await box.untilLane("mail", ({ state }) => state === "failing");
      assert.match(lane.last_error, /A login is set, but the server offers none/);
      assert.equal(lane.dead, 0);
    }
    assert.ok(!smtp.commands.some((line) => line.startsWith("MAIL")));
  });

  for (const [offered, works, tried] of [
    ["CRAM-MD5 PLAIN", "PLAIN", ["PLAIN", "PLAIN"]],
    ["CRAM-MD5 PLAIN", "CRAM-MD5", ["PLAIN", "CRAM-MD5", "CRAM-MD5"]],
    ["CRAM-MD5", "CRAM-MD5", ["CRAM-MD5", "CRAM-MD5"]],
  ]) {
    test(`of ${offered}, the login finds ${works} and keeps to it`, async (t) => {
      const smtp = await startScriptedSmtp(t, (line) => {
        if (line.startsWith("EHLO")) return `250-hello\r\n250 AUTH ${offered}`;
        if (line.startsWith("AUTH")) return `334 ${line === "AUTH PLAIN" ? "" : btoa("<1@x>")}`;
        const before = smtp.commands.at(-2);
        if (line !== "HELLO" && before?.startsWith("AUTH")) return before === `AUTH ${works}` ? "235 in" : "535 no";
      });
      const box = await boxWith(t, smtp.destination({ ...login, ordering: "strict", retry: quickly(1) }));
      await putOrders(box, [1, 2]);
      assert.equal((await box.drained("mail")).delivered, 2);
      assert.deepEqual(
        smtp.commands.filter((line) => line.startsWith("AUTH")).map((line) => line.slice(5)),
        tried,
      );
    });
  }

  test("recipients beyond the server's limit follow at once, and cost no attempt", async (t) => {
    const counts = new Map();
    const smtp = await startScriptedSmtp(t, (line, socket) => {
      if (!line.startsWith("RCPT")) return undefined;
      counts.set(socket, (counts.get(socket) ?? 0) + 1);
      return counts.get(socket) > 2 ? "552 Too many recipients" : undefined;
    });
    const to = range(7).map((n) => `a${n}@example.test`);
    const box = await boxWith(t, smtp.destination({ to, retry: { base: "1h", max_attempts: 1 } }));
    await putOrders(box, [1]);
    assert.equal((await box.drained("mail")).delivered, 1);
    assert.deepEqual(
      smtp.messages.flatMap((message) => message.to),
      to,
    );
  });

  test("a server without SMTPUTF8 hears only ASCII, and the address that it can't take is named", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await boxWith(t, smtp.destination({ to: "josé@example.test, ann@example.test" }));
    await putOrders(box, [1]);
    await box.drained("mail");
    assert.match((await box.list("/v1/dead-letters"))[0].last_error, /Sent to 1, but not to josé@.*SMTPUTF8/);

    await box.put("/v1/destinations/mail", smtp.destination({ from: "lädchen@example.test", retry: quickly(1) }));
    await putOrders(box, [2]);
    assert.match((await box.untilLane("mail", ({ state }) => state === "failing")).last_error, /from.*SMTPUTF8/);
    assert.deepEqual(smtp.messages[0].to, ["ann@example.test"]);
    assert.match(JSON.stringify([smtp.commands, smtp.messages]), /^[ -~]+$/);
  });

  test("the reply to the message is waited for well past the default timeout", async (t) => {
    // To the box, the timeout passes in three seconds.
    const env = { LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1", FAKETIME: "+0 x5" };
    const boxTime = async () => {
      const { event_id } = await box.post("/v1/events", { type: "tick", data: {} });
      return Date.parse((await box.get(`/v1/events/${event_id}`)).timestamp);
    };
    const smtp = await startScriptedSmtp(t, async (line) => {
      if (line !== ".") return;
      const start = await boxTime();
      await until("20 s on the box", async () => (await boxTime()) > start + 20_000);
    });
    const box = await boxWith(t, smtp.destination({ events: ["orders.*"], retry: quickly(10_000) }), { env });
    await putOrders(box, [1]);
    assert.equal((await box.drained("mail")).delivered, 1);
    assert.equal(smtp.messages.length, 1);
  });

  test("TLS that breaks in mid-mail costs no attempt", async (t) => {
    const { caFile, issue } = await makeAuthority(t);
    const pair = await issue("IP:127.0.0.1");
    let connections = 0;
    const port = await listenOnLoopback(t, (plain) => {
      wire.damages = false;
      const first = ++connections === 1;
      const socket = new tls.TLSSocket(plain, { isServer: true, ...pair }).on("error", () => {});
      socket.write("220 ready\r\n");
      socket.setEncoding("utf8").on("data", (text) => {
        if (first && text.startsWith("RCPT")) wire.damages = true;
        socket.write(text.startsWith("DATA") ? "354 go on\r\n" : "250 fine\r\n");
      });
    });
    const wire = await startWire(t, port);
    const { destination } = await startScriptedSmtp(t);
    const box = await boxWith(
      t,
      destination({ url: `smtps://127.0.0.1:${wire.port}`, ca_file: caFile, retry: quickly(1) }),
    );
    const [receipt] = await putOrders(box, [1]);
    await box.drained("mail");
    assert.deepEqual(
      (await deliveryOf(box, receipt, "mail")).attempts.map(({ verdict }) => verdict),
      ["unreachable", "delivered"],
    );
  });
});
