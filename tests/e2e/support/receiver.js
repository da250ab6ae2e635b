// A webhook receiver on loopback that records what arrives.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { gunzipSync } from "node:zlib";
import { Webhook } from "standardwebhooks";
import { defer, freePort, until } from "./process.js";

export const secret = `whsec_${Buffer.from("a secret that only tests use").toString("base64")}`;

/** Throws unless the reference verifier accepts the request. */
export const verify = ({ body, headers, json }, key = secret) =>
  new Webhook(key).verify(body, headers, { jsonParse: json !== null });

/**
 * `answer(request, response)` gives a status, `{status, headers, body}`, or null if it deals with `response` itself.
 * It may be async, and may be replaced later. `tls` is `{key, cert}`.
 */
export async function startReceiver(t, answer = () => 204, tls = undefined) {
  const port = await freePort();
  const receiver = { answer, port, url: `${tls ? "https" : "http"}://127.0.0.1:${port}/hook`, requests: [] };

  const handle = (incoming, response) => {
    const chunks = [];
    incoming.on("data", (chunk) => chunks.push(chunk));
    incoming.on("end", async () => {
      const { method, url, headers } = incoming;
      const bytes = Buffer.concat(chunks);
      const body = (headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes).toString();
      const json = body && /json/.test(headers["content-type"]) ? JSON.parse(body) : null;
      const request = { method, url, headers, body, json, at: Date.now() };
      receiver.requests.push(request);
      const reply = await receiver.answer(request, response);
      if (reply === null) return;
      request.status = reply.status ?? reply;
      response.writeHead(request.status, reply.headers).end(reply.body);
    });
  };
  const server = tls ? https.createServer(tls, handle) : http.createServer(handle);

  receiver.server = server;
  receiver.start = () => once(server.listen(port, "127.0.0.1"), "listening");
  receiver.stop = () =>
    new Promise((closed) => {
      server.close(closed);
      server.closeAllConnections();
    });
  /** The events that were answered with success, batches unpacked. */
  receiver.events = () =>
    receiver.requests
      .filter((request) => request.status < 300)
      .flatMap(({ json }) => (json.type === "outboxd.batch" ? json.data : [json]));
  receiver.untilRequests = (count) => until(`${count} requests`, () => receiver.requests.length >= count);
  /** A destination that points here. */
  receiver.destination = (fields) => ({ kind: "webhook", url: receiver.url, secret, ...fields });

  await receiver.start();
  defer(t, receiver.stop);
  return receiver;
}
