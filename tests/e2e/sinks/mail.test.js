import assert from "node:assert/strict";
import fs from "node:fs";
import { describe, test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { startMailpit, startScriptedSmtp } from "../support/mail.js";
import { freePort, range, until } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const quickRetry = { base: "20ms", cap: "50ms" };
const addresses = (list) => (list ?? []).map(({ Address }) => Address);

async function boxWith(t, destination) {
  const box = await startBox(t);
  await box.put("/v1/destinations/mail", destination);
  return box;
}

/** The tries of an event's delivery to `mail`. */
async function attemptsOf(box, { event_id }) {
  const { deliveries } = await box.get(`/v1/events/${event_id}`);
  return deliveries.find(({ destination }) => destination === "mail").attempts;
}

describe("mail", { concurrency: 4 }, () => {
  test("templates fill every part, and only html is escaped", async (t) => {
    const mailpit = await startMailpit(t);
    const box = await boxWith(
      t,
      mailpit.destination({
        from: "Lädchen 箱 <shop@example.test>",
        to: ["{{data.name}} <{{data.email}}>", "josé@example.test"],
        subject: "Order {{record_id}} for {{data.name}}",
        text: "{{data.name}}\n{{#data.lines}}\n{{price}} {{paid}}\n{{/data.lines}}",
        html: "<b>{{data.name}}</b>",
      }),
    );
    const lines = '[{"price":12.50,"paid":true},{"price":18446744073709551617,"paid":false}]';
    const record = `{"name":"Lee, \\"A\\" <&>","email":"ann@example.test","lines":${lines}}`;
    const { event_id } = await box.put("/v1/records/orders/7", record);

    const [mail] = await mailpit.untilMessages(1);
    assert.deepEqual(mail.From, { Name: "Lädchen 箱", Address: "shop@example.test" });
    assert.deepEqual(mail.To, [
      { Name: 'Lee, "A" <&>', Address: "ann@example.test" },
      { Name: "", Address: "josé@example.test" },
    ]);
    assert.equal(mail.Subject, 'Order 7 for Lee, "A" <&>');
    assert.equal(mail.Text, 'Lee, "A" <&>\r\n12.50 true\r\n18446744073709551617 false\r\n');
    assert.equal(mail.HTML, "<b>Lee, &quot;A&quot; &lt;&amp;&gt;</b>");
    assert.equal(mail.MessageID, `${event_id}.mail@example.test`);
  });

  test("long subjects, long lines and lone dots decode to the original", async (t) => {
    const mailpit = await startMailpit(t);
    const fields = { subject: "{{data.subject}}", text: "{{data.text}}", ordering: "strict" };
    const box = await boxWith(t, mailpit.destination(fields));
    const records = [
      {
        subject: "Größe 箱".repeat(40),
        text: `${"x".repeat(3000)}\r\n.\r\n..\r\nends in a space \r\n${"箱".repeat(3000)}`,
      },
      { subject: "=?UTF-8?B?eA==?= stays as typed", text: "." },
      { subject: "long".repeat(300), text: `${".".repeat(200)}\r\n${"é".repeat(2000)}\r\n` },
    ];
    for (const [id, record] of records.entries()) await box.put(`/v1/records/notes/${id}`, record);

    const mails = await mailpit.untilMessages(3);
    for (const { subject, text } of records) {
      const mail = mails.find(({ Subject }) => Subject === subject);
      assert.ok(mail?.Text === text, subject);
      assert.ok(mail.raw.split("\r\n").every((line) => /^[\t -~]{0,998}$/.test(line)));
    }
  });

  test("a mail larger than the socket's buffers goes whole, and one over the limit is a dead letter", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await boxWith(t, smtp.destination({ text: "{{#data.copies}}{{data.text}}{{/data.copies}}" }));
    for (const copies of [4, 5])
      await box.post("/v1/records/notes", { copies: range(copies), text: "é".repeat(500_000) });
    const lane = await box.drained("mail");
    assert.deepEqual([lane.delivered, lane.dead], [1, 1]);
    assert.ok(smtp.messages[0].text.replaceAll("=\n", "").endsWith(`\n\n${"=C3=A9".repeat(2_000_000)}`));
    assert.match((await box.list("/v1/dead-letters"))[0].last_error, /over 4MiB/);
  });

  test("a value adds no recipient and no header", async (t) => {
    const mailpit = await startMailpit(t);
    const box = await boxWith(t, mailpit.destination({ to: "{{{data.to}}}", subject: "{{{data.subject}}}" }));
    const bad = ["ann@example.test, eve@example.test", "ann@example.test\r\nBcc: eve@example.test", "nobody", null];
    for (const to of bad) await box.post("/v1/records/notes", { to });
    await box.post("/v1/records/notes", { to: "ann@example.test", subject: "Hi\r\nBcc: eve@example.test\r\n\r\nText" });

    assert.equal((await box.drained("mail")).dead, bad.length);
    for (const letter of await box.list("/v1/dead-letters")) assert.match(letter.last_error, /valid address/);
    const [mail] = await mailpit.untilMessages(1);
    assert.deepEqual([...addresses(mail.To), ...addresses(mail.Bcc)], ["ann@example.test"]);
    assert.match(mail.Subject, /^Hi +Bcc: eve@example.test +Text$/);
  });

  test("a broken template or address is refused when the destination is saved", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await startBox(t);
    for (const [field, value, complaint] of [
      ["subject", "{{type", /Unclosed tag/],
      ["text", "{{#data.lines}}", /Unclosed section/],
      ["html", "{{total}}", /under data/],
      ["to", "ann", /no address/],
      ["to", range(51).map((n) => `a${n}@example.test`), /more than 50/],
      ["from", "a@example.test, b@example.test", /one address/],
      ["url", "http://127.0.0.1", /smtp:/],
      ["events", undefined, /required/],
      ["recipient_limit", "often", /rate/],
    ]) {
      const { status, json } = await box.request("PUT", "/v1/destinations/mail", smtp.destination({ [field]: value }));
      assert.equal(status, 422);
      assert.ok(json.detail.startsWith(field), json.detail);
      assert.match(json.detail, complaint);
    }
  });

  for (const [scheme, flag] of [
    ["smtp", "--smtp-require-starttls"],
    ["smtps", "--smtp-require-tls"],
  ]) {
    test(`${scheme} with TLS checks the certificate and logs in`, async (t) => {
      const { caFile, issue } = await makeAuthority(t);
      const { cert, key } = await issue("IP:127.0.0.1");
      const [certFile, keyFile] = [`${caFile}.server-cert`, `${caFile}.server-key`];
      fs.writeFileSync(certFile, cert);
      fs.writeFileSync(keyFile, key);
      const flags = ["--smtp-tls-cert", certFile, "--smtp-tls-key", keyFile, flag];
      const mailpit = await startMailpit(t, flags, { MP_SMTP_AUTH: "shop:right-password" });
      const url = `${scheme}://127.0.0.1:${mailpit.port}`;
      const fields = { url, starttls: true, username: "shop", password: "right-password", retry: quickRetry };
      const box = await boxWith(t, mailpit.destination(fields));
      const failsWith = (pattern) => box.untilLane("mail", (lane) => pattern.test(lane.last_error));

      await box.put("/v1/records/notes/1", { text: "é".repeat(50_000) });
      await failsWith(/certificate/);
      await box.put("/v1/destinations/mail", mailpit.destination({ ...fields, ca_file: caFile, password: "wrong" }));
      await failsWith(/SMTP 535/);
      await box.put("/v1/destinations/mail", mailpit.destination({ ...fields, ca_file: caFile }));
      const [mail] = await mailpit.untilMessages(1);
      assert.equal(mail.Username, "shop");
      assert.equal(JSON.parse(mail.Text).text.length, 50_000);
    });
  }

  test("nothing is said in the clear to a server that should offer STARTTLS and does not", async (t) => {
    const smtp = await startScriptedSmtp(t, (line) =>
      line.startsWith("EHLO") ? "250-hello\r\n250 AUTH PLAIN" : undefined,
    );
    const box = await boxWith(t, smtp.destination({ starttls: true, username: "shop", password: "a-password" }));
    await box.put("/v1/records/notes/1", {});
    const lane = await box.untilLane("mail", ({ state }) => state === "failing");
    assert.match(lane.last_error, /STARTTLS/);
    assert.deepEqual(
      smtp.commands.filter((line) => !line.startsWith("EHLO")),
      [],
    );
  });

  test("the test only logs in where the test event has no address", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await boxWith(t, smtp.destination({ to: "{{data.email}}" }));
    assert.match(JSON.stringify(await box.post("/v1/destinations/mail/test")), /None was sent/);
    assert.deepEqual(smtp.messages, []);
  });

  test("one refusal neither stops the other recipients nor makes them get it twice", async (t) => {
    const refusals = { "RCPT TO:<gone@example.test>": "550 no such user", "RCPT TO:<busy@example.test>": "451 later" };
    const smtp = await startScriptedSmtp(t, (line) => refusals[line]);
    const to = "gone@example.test, ann@example.test, busy@example.test";
    const box = await boxWith(t, smtp.destination({ to, retry: { base: "1h" } }));
    const receipt = await box.put("/v1/records/notes/1", {});
    await until("the first try", async () => (await attemptsOf(box, receipt)).length === 1);

    await box.restart();
    delete refusals["RCPT TO:<busy@example.test>"];
    await box.post("/v1/destinations/mail/retry");
    const [letter] = await until("a dead letter", async () => {
      const letters = await box.list("/v1/dead-letters");
      return letters.length > 0 && letters;
    });
    assert.match(letter.last_error, /Sent to 2, but not to gone@example.test: SMTP 550 no such user/);

    smtp.answer = () => undefined;
    await box.post("/v1/dead-letters/redrive");
    await box.untilLane("mail", (lane) => lane.delivered === 1);
    assert.deepEqual(
      smtp.messages.map((message) => message.to),
      [["ann@example.test"], ["busy@example.test"], ["gone@example.test"]],
    );
    assert.equal(new Set(smtp.messages.map(({ text }) => text)).size, 1);
  });

  test("a mail is sent once when the server drops the line at QUIT, or never answers it", async (t) => {
    const smtp = await startScriptedSmtp(t, (line, socket) => {
      if (line !== "QUIT") return undefined;
      if (smtp.messages.length === 1) socket.resetAndDestroy();
      return null;
    });
    const box = await boxWith(t, smtp.destination({ retry: quickRetry }));
    for (const version of range(3)) await box.put("/v1/records/notes/1", { version });
    assert.equal((await box.drained("mail")).delivered, 3);
    assert.equal(smtp.messages.length, 3);
  });

  test("a message that is never answered is retried a bounded number of times, with one Message-ID", async (t) => {
    const smtp = await startScriptedSmtp(t, (line, socket) => {
      if (line !== ".") return undefined;
      if (smtp.messages.length === 1) socket.destroy();
      return null;
    });
    const box = await boxWith(t, smtp.destination({ timeout: "500ms", retry: { ...quickRetry, max_attempts: 2 } }));
    // Enough of them to make the destination failing, where most timeouts spend no attempt.
    for (const id of range(5)) await box.put(`/v1/records/notes/${id}`, {});
    const lane = await box.untilLane("mail", ({ dead }) => dead === 5);
    assert.match(lane.last_error, /Timed out after 500ms/);
    assert.ok(smtp.messages.length <= 10);
    assert.equal(new Set(smtp.messages.map(({ text }) => text.match(/^Message-ID: .+$/m)[0])).size, 5);
  });

  test("a server that is slow to answer a message holds up no webhook", async (t) => {
    const receiver = await startReceiver(t);
    const smtp = await startScriptedSmtp(t, async (line) => {
      if (line !== ".") return;
      await box.put("/v1/records/later/1", {});
      await receiver.untilRequests(1);
    });
    const box = await boxWith(t, smtp.destination({ events: ["notes.*"], timeout: "10m" }));
    await box.put("/v1/destinations/hook", receiver.destination({ events: ["later.*"] }));
    await box.put("/v1/records/notes/1", {});
    await box.untilLane("mail", (lane) => lane.delivered === 1);
    assert.equal(smtp.messages.length, 1);
  });

  test("the reply's status decides between a retry and a dead letter", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await boxWith(t, smtp.destination({ retry: quickRetry }));
    for (const [command, reply, state] of [
      ["HELLO", "554 not now", "delivered"],
      ["MAIL", "530 log in first", "delivered"],
      ["RCPT", "421 closing down", "delivered"],
      [".", "452 out of space", "delivered"],
      ["DATA", "554 no", "dead"],
      [".", "552 too large", "dead"],
    ]) {
      const replies = [reply];
      smtp.answer = (line) => (line.startsWith(command) ? replies.pop() : undefined);
      const { event_id } = await box.post("/v1/events", { type: "note", data: {} });
      await box.drained("mail");
      const [delivery] = (await box.get(`/v1/events/${event_id}`)).deliveries;
      assert.equal(delivery.state, state, reply);
      assert.ok(JSON.stringify(delivery.attempts[0]).includes(reply), reply);
    }
  });

  test("saturation: our mail throttle", async (t) => {
    const mailpit = await startMailpit(t);
    const limited = (recipient_limit) =>
      mailpit.destination({
        to: "{{#data.to}}{{.}}@example.test,{{/data.to}}",
        recipient_limit,
        retry: { max_attempts: 1 },
      });
    const box = await boxWith(t, limited("2/h"));
    const subjects = async () => (await mailpit.list()).map(({ Subject }) => Subject).sort();

    for (const id of range(6)) await box.put(`/v1/records/ann/${id}`, { to: [id % 2 ? "ann" : "ANN"] });
    await box.untilLane("mail", (lane) => lane.delivered === 2 && lane.in_flight === 0);
    await box.restart();
    await box.post("/v1/destinations/mail/retry");
    await box.put("/v1/records/both/1", { to: ["ann", "bob"] });
    await box.put("/v1/records/cat/1", { to: ["cat"] });
    await mailpit.untilMessages(4);
    const lane = await box.untilLane("mail", ({ delivered, in_flight }) => delivered === 3 && in_flight === 0);
    assert.deepEqual([lane.state, lane.pending, lane.dead], ["ok", 5, 0]);
    assert.deepEqual((await subjects()).slice(2), ["both/1", "cat/1"]);

    // Windows short enough to wait out.
    await box.put("/v1/destinations/mail", limited("2/300ms"));
    assert.equal((await box.drained("mail")).delivered, 8);
    assert.deepEqual(await subjects(), [...range(6).map((id) => `ann/${id}`), "both/1", "both/1", "cat/1"]);
  });

  test("after a mended port the limit is the reason for a wait, and raising it frees the mails", async (t) => {
    const mailpit = await startMailpit(t);
    const fields = { recipient_limit: "2/h" };
    const box = await boxWith(t, mailpit.destination({ ...fields, url: `smtp://127.0.0.1:${await freePort()}` }));
    for (const id of range(7)) await box.put(`/v1/records/orders/${id}`, {});
    await box.untilLane("mail", (lane) => lane.last_error);
    await box.put("/v1/destinations/mail", mailpit.destination(fields));
    const held = await until("five mails to wait for the window", async () => {
      const later = ({ next_attempt_at }) => Date.parse(next_attempt_at) > Date.now() + 30 * 60_000;
      const waiting = (await box.list("/v1/deliveries?destination=mail")).filter(later);
      return waiting.length === 5 && box.lane("mail");
    });
    await mailpit.untilMessages(2);

    await box.put("/v1/destinations/mail", mailpit.destination({ recipient_limit: "30/h" }));
    await mailpit.untilMessages(7);
    assert.deepEqual([held.reason, held.last_error], ["ann@example.test is over recipient_limit", null]);
  });

  test("html that is added to a destination with no text goes alone", async (t) => {
    const mailpit = await startMailpit(t);
    const box = await boxWith(t, mailpit.destination({ text: undefined }));
    await box.put("/v1/records/orders/1", { total: 7, cost: "ours" });
    assert.match((await mailpit.untilMessages(1))[0].Text, /"cost":"ours"/);

    const stored = await box.get("/v1/destinations/mail");
    await box.put("/v1/destinations/mail", { ...stored, html: "<p>Pay {{data.total}}</p>" });
    await box.put("/v1/records/orders/2", { total: 8, cost: "ours" });
    const letter = (await mailpit.untilMessages(2)).find(({ Subject }) => Subject === "orders/2");
    assert.match(letter.HTML, /<p>Pay 8<\/p>/);
    assert.doesNotMatch(letter.raw + letter.Text, /cost|text\/plain/);
  });

  test("mail that waits for one recipient uses up none of the rate_limit", async (t) => {
    const smtp = await startScriptedSmtp(t);
    const box = await boxWith(t, smtp.destination({ to: "{{data.to}}", rate_limit: "2/h", recipient_limit: "1/h" }));
    for (const id of range(5)) await box.put(`/v1/records/ann/${id}`, { to: "ann@example.test" });
    await box.put("/v1/records/bob/1", { to: "bob@example.test" });
    await box.untilLane("mail", (lane) => lane.delivered === 2);
    assert.deepEqual(smtp.messages.flatMap(({ to }) => to).sort(), ["ann@example.test", "bob@example.test"]);
  });

  test("rate_limit snoozes mail and drops none, and an outage uses up no recipient's share", async (t) => {
    const smtp = await startScriptedSmtp(t, (line) => (line === "HELLO" && ++greetings <= 6 ? "421 busy" : undefined));
    let greetings = 0;
    const box = await boxWith(
      t,
      smtp.destination({ rate_limit: "2/100ms", recipient_limit: "5/h", retry: quickRetry }),
    );
    for (const id of range(5)) await box.put(`/v1/records/notes/${id}`, {});
    assert.equal((await box.drained("mail")).delivered, 5);
    assert.equal(smtp.messages.length, 5);
  });
});
