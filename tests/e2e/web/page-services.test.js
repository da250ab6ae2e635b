// The overview and an event's trace, while a real service first fails and then works.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { makeAuthority } from "../support/authority.js";
import { startBox } from "../support/box.js";
import { openPage, startBrowser } from "../support/browser.js";
import { startMailpit } from "../support/mail.js";
import { startMeilisearch } from "../support/meilisearch.js";
import { startMosquitto } from "../support/mosquitto.js";
import { startNats } from "../support/nats.js";
import { startReceiver, verify } from "../support/receiver.js";

/** Each gives a destination that works, the fields that break it, what is said then, and the ids that have arrived. */
const services = {
  async mail(t, { caFile, tls }) {
    const [certFile, keyFile] = [`${caFile}.server-cert`, `${caFile}.server-key`];
    fs.writeFileSync(certFile, tls.cert);
    fs.writeFileSync(keyFile, tls.key);
    const flags = ["--smtp-tls-cert", certFile, "--smtp-tls-key", keyFile, "--smtp-require-starttls"];
    const mailpit = await startMailpit(t, flags, { MP_SMTP_AUTH: "shop:right-password" });
    const login = { starttls: true, ca_file: caFile, username: "shop", password: "right-password" };
    return {
      sound: mailpit.destination({ ...login, subject: "{{record_id}}" }),
      broken: { password: "wrong-password" },
      cause: /SMTP 535/,
      arrived: async () => (await mailpit.untilMessages(1)).map((mail) => mail.Username === "shop" && mail.Subject),
    };
  },

  async meili(t) {
    const meili = await startMeilisearch(t);
    return {
      sound: meili.destination({ retry: {} }),
      broken: { api_key: "a-key-that-it-does-not-know" },
      cause: /API key is invalid/,
      arrived: async () => (await meili.documents("orders")).map((document) => document._outboxd.id),
    };
  },

  async broker(t) {
    const mosquitto = await startMosquitto(t, { login: ["till", "right-password"] });
    return {
      sound: mosquitto.destination(),
      broken: { password: "wrong-password" },
      cause: /not authori[sz]ed/i,
      arrived: async () => (await mosquitto.read()).map(({ event }) => event.record_id),
    };
  },

  async erp(t, { caFile, tls }) {
    const receiver = await startReceiver(t, undefined, tls);
    return {
      sound: receiver.destination({ ca_file: caFile }),
      broken: { ca_file: null },
      cause: /certificate/,
      arrived: () => receiver.requests.map((request) => verify(request).record_id),
    };
  },
};

test("the overview and the trace follow real services", async (t) => {
  const { caFile, issue } = await makeAuthority(t);
  const authority = { caFile, tls: await issue("IP:127.0.0.1") };
  const started = await Promise.all(
    Object.entries(services).map(async ([name, start]) => ({ name, ...(await start(t, authority)) })),
  );
  const box = await startBox(t);
  for (const { name, sound, broken } of started) await box.put(`/v1/destinations/${name}`, { ...sound, ...broken });
  const { event_id } = await box.put("/v1/records/orders/1001", { total: 12950 });
  const tab = await openPage(t, await startBrowser(t), box);
  const findingOf = (name) =>
    tab.page
      .getByLabel("Health")
      .getByRole("listitem")
      .filter({ hasText: `${name} is ` });
  const traceOf = (name) => tab.page.locator(".card", { has: tab.page.getByRole("heading", { name, exact: true }) });

  for (const { name, cause } of started) await findingOf(name).getByText(cause).waitFor();
  await tab.see("Not everything is getting through");
  await tab.visit(`events/${event_id}`);
  for (const { name, cause } of started) {
    await traceOf(name).getByText(cause).first().waitFor();
    await traceOf(name)
      .getByText(/^Waiting/)
      .waitFor();
  }
  await tab.assertAccessible();
  assert.doesNotMatch(await tab.page.locator("main").textContent(), /wrong-password|does-not-know/);

  for (const { name, sound } of started) await box.put(`/v1/destinations/${name}`, sound);
  for (const { name, cause, arrived } of started) {
    await traceOf(name).locator("header").getByText("Delivered").waitFor();
    await traceOf(name).getByText(cause).first().waitFor();
    assert.deepEqual(await arrived(), ["1001"], name);
  }
  await tab.follow("Overview");
  await tab.see(/^Everything is getting through/);
});

test("TLS to a plain port is explained in words", async (t) => {
  const box = await startBox(t);
  const [receiver, mailpit, mosquitto, nats] = await Promise.all([
    startReceiver(t),
    startMailpit(t),
    startMosquitto(t),
    startNats(t),
  ]);
  const secured = (destination, scheme) => ({ ...destination, url: destination.url.replace(/^\w+/, scheme) });
  const destinations = {
    erp: secured(receiver.destination(), "https"),
    meili: { kind: "meilisearch", url: `https://127.0.0.1:${receiver.port}` },
    mail: secured(mailpit.destination(), "smtps"),
    mqtt: secured(mosquitto.destination(), "mqtts"),
    nats: secured(nats.destination(), "tls"),
  };
  for (const [name, destination] of Object.entries(destinations)) {
    await box.put(`/v1/destinations/${name}`, destination);
    assert.match((await box.post(`/v1/destinations/${name}/test`)).error, /does not speak TLS|offers no TLS/, name);
  }

  const tab = await openPage(t, await startBrowser(t), box, "destinations/erp");
  await tab.press("Test");
  await tab.see("This port does not speak TLS");
});
