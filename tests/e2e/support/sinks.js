// Every kind of destination behind one face, for the tests that all of them must pass.
import assert from "node:assert/strict";
import path from "node:path";
import { find } from "./indexes.js";
import { startKafka } from "./kafka.js";
import { startMailpit } from "./mail.js";
import { masterKey, startMeilisearch } from "./meilisearch.js";
import { startMosquitto } from "./mosquitto.js";
import { startNats } from "./nats.js";
import { password, startPostgres } from "./postgres.js";
import { launch, until } from "./process.js";
import { secret, startReceiver, verify } from "./receiver.js";
import { startRestApi } from "./rest-api.js";

/**
 * Each entry starts the real thing for a box, and gives:
 *   destination   fields that point at it
 *   secrets       the values among those that must never be shown
 *   badField      `[name, value]` for a field that must be refused
 *   ids()         the ids of the records of the collection `orders` that have arrived
 *   stop, start   make it unreachable, and bring it back with what it held
 */
export const sinks = {
  async webhook(t) {
    const receiver = await startReceiver(t, (request) => {
      verify(request);
      return request.headers.authorization === "Bearer a-webhook-token" ? 204 : 401;
    });
    return {
      destination: receiver.destination({ headers: { authorization: "Bearer a-webhook-token" } }),
      secrets: [secret, "a-webhook-token"],
      badField: ["url", "nowhere"],
      ids: () => receiver.events().flatMap((event) => event.record_id ?? []),
      stop: receiver.stop,
      start: receiver.start,
    };
  },

  async index(t, box) {
    await box.delete("/v1/destinations/search");
    let locker;
    return {
      destination: { kind: "index" },
      secrets: [],
      badField: ["collections", "orders"],
      ids: () => find(box, "crate"),
      /** Another program takes the file's write lock. */
      async stop() {
        locker = launch(t, "sqlite3", ["-bail", path.join(box.dataDir, "search.db")]);
        locker.child.stdin.write(".timeout 60000\nBEGIN IMMEDIATE;\nSELECT 'locked';\n");
        await until("the lock", () => locker.ended || locker.stdout.includes("locked"));
        assert.ok(!locker.ended, locker.stderr);
      },
      start: () => locker.stop(),
    };
  },

  async meilisearch(t) {
    const server = await startMeilisearch(t);
    return {
      destination: server.destination(),
      secrets: [masterKey],
      badField: ["index_prefix", "a b"],
      ids: () => server.ids("orders"),
      stop: server.kill,
      start: () => server.start(),
    };
  },

  async postgres(t) {
    const server = await startPostgres(t);
    return {
      destination: server.destination(),
      secrets: [password],
      badField: ["table_prefix", "a b"],
      ids: () => server.ids("orders"),
      stop: server.kill,
      start: server.start,
    };
  },

  async mail(t) {
    const mailpit = await startMailpit(t, ["--smtp-auth-allow-insecure"], { MP_SMTP_AUTH: "shop:a-mail-password" });
    return {
      destination: mailpit.destination({ username: "shop", password: "a-mail-password", subject: "{{record_id}}" }),
      secrets: ["a-mail-password"],
      badField: ["from", "nobody"],
      ids: async () => (await mailpit.list()).map(({ Subject }) => Subject).filter(Boolean),
      stop: mailpit.stop,
      start: mailpit.start,
    };
  },

  async kafka(t) {
    const kafka = await startKafka(t, 2, { secure: true });
    const destination = kafka.destination(kafka.loggingIn("PLAIN"));
    return {
      destination,
      secrets: [destination.properties["sasl.password"]],
      badField: ["topic", "a b"],
      ids: async () => (await kafka.read()).flatMap(({ event }) => event.record_id ?? []),
      stop: kafka.stop,
      start: kafka.start,
    };
  },

  async mqtt(t) {
    const broker = await startMosquitto(t, { login: ["till", "an-mqtt-password"] });
    return {
      destination: broker.destination(),
      secrets: ["an-mqtt-password"],
      badField: ["topic", "shop/#"],
      ids: async () => (await broker.read()).flatMap(({ event }) => event.record_id ?? []),
      stop: broker.stop,
      start: broker.start,
    };
  },

  async nats(t) {
    const token = "a-nats-token";
    const nats = await startNats(t, {
      config: `authorization { token: ${token} }`,
      client: { login: { auth_token: token } },
    });
    return {
      destination: nats.destination({ token }),
      secrets: [token],
      badField: ["subject", "outboxd.>"],
      ids: async () => (await nats.read()).flatMap(({ event }) => event.record_id ?? []),
      stop: nats.stop,
      start: nats.start,
    };
  },

  async rest(t) {
    const api = await startRestApi(t, ({ headers }) => (headers["x-key"] === "a-rest-key" ? undefined : 401));
    return {
      destination: api.destination({ headers: { "x-key": "a-rest-key" } }),
      secrets: ["a-rest-key"],
      badField: ["url", "http://127.0.0.1:1/orders"],
      ids: () => Object.keys(api.items).map((subject) => subject.replace("orders/", "")),
      stop: api.stop,
      start: api.start,
    };
  },
};
