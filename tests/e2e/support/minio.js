// MinIO on loopback, and a relay in front of it that is stricter, and makes faults.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import { defer, freePort, launch, run, scratchFolder, until } from "./process.js";
import { serviceProgram } from "./services.js";

export const accessKey = "till-access";
export const secretKey = "a/secret+of:the-tests";
export const bucket = "shops";
/** What a replica needs on a bucket without versions. */
export const plainRights = ["s3:ListBucket", "s3:GetObject", "s3:PutObject", "s3:DeleteObject"];

const textOf = (xml, element) => xml.match(new RegExp(`<${element}>(.*?)</${element}>`))[1];

/** With one empty bucket. It also answers at `BUCKET.localhost`, which libcurl takes for loopback by itself. */
export async function startMinio(t, region = "us-east-1") {
  const binary = serviceProgram(t, "minio");
  const port = await freePort();
  const endpoint = `http://127.0.0.1:${port}`;
  const folder = scratchFolder(t);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    MINIO_ROOT_USER: accessKey,
    MINIO_ROOT_PASSWORD: secretKey,
    MINIO_SITE_REGION: region,
    MINIO_DOMAIN: "localhost",
    MINIO_UPDATE: "off",
    MINIO_BROWSER: "off",
  };
  const program = launch(t, binary, ["server", "--quiet", "--address", `127.0.0.1:${port}`, `${folder}/data`], { env });

  const send = async (service, method, target, body) => {
    const digest = createHash("sha256").update(body).digest("hex");
    const { code, stdout } = await run(
      t,
      "curl",
      [
        ...[
          "-s",
          "--noproxy",
          "*",
          "-X",
          method,
          "-w",
          "\n%{http_code}",
          "--aws-sigv4",
          `aws:amz:${region}:${service}`,
        ],
        ...["-u", `${accessKey}:${secretKey}`, "-H", `x-amz-content-sha256: ${digest}`],
        ...(["PUT", "POST"].includes(method) ? ["--data-binary", "@-"] : []),
        endpoint + target,
      ],
      { input: body },
    );
    const end = stdout.lastIndexOf("\n");
    return { status: code === 0 ? Number(stdout.slice(end + 1)) : 0, text: stdout.slice(0, end) };
  };
  /** `target` is within the bucket, in canonical form. Gives `{status, text}`. */
  const call = (method, target, body = "") => send("s3", method, `/${bucket}${target}`, body);
  await until("MinIO", async () => program.ended || (await call("PUT", "")).status === 200);
  assert.ok(!program.ended, program.stdout + program.stderr);

  return {
    port,
    endpoint,
    call,
    /** Temporary credentials from its token service, as settings, that allow those actions alone. */
    async session(actions) {
      const Statement = [{ Effect: "Allow", Action: actions, Resource: ["arn:aws:s3:::*"] }];
      const Policy = JSON.stringify({ Version: "2012-10-17", Statement });
      const form = new URLSearchParams({ Action: "AssumeRole", Version: "2011-06-15", Policy });
      const { status, text } = await send("sts", "POST", "/", form.toString());
      assert.equal(status, 200, text);
      return {
        access_key: textOf(text, "AccessKeyId"),
        secret_key: textOf(text, "SecretAccessKey"),
        session_token: textOf(text, "SessionToken"),
      };
    },
    /** `status` is "Enabled" or "Suspended". */
    async setVersioning(status) {
      const body = `<VersioningConfiguration><Status>${status}</Status></VersioningConfiguration>`;
      assert.equal((await call("PUT", "?versioning=", body)).status, 200);
    },
    /** The first thousand versions and delete markers under `prefix`, as `{key, id, isMarker}`. */
    async versions(prefix) {
      const { status, text } = await call("GET", `?prefix=${encodeURIComponent(prefix)}&versions=`);
      assert.equal(status, 200, text);
      return [...text.matchAll(/<(Version|DeleteMarker)>.*?<\/\1>/g)].map(([entry, kind]) => ({
        key: textOf(entry, "Key"),
        id: textOf(entry, "VersionId"),
        isMarker: kind === "DeleteMarker",
      }));
    },
    /** The first thousand under `prefix`. */
    async keys(prefix) {
      const { text } = await call("GET", `?list-type=2&prefix=${encodeURIComponent(prefix)}`);
      return [...text.matchAll(/<Key>(.*?)<\/Key>/g)].map((match) => match[1]);
    },
  };
}

/** The TOML table of a replica on the server at `endpoint`. `fields` are added, replace, or if null remove. */
export function s3Replica(endpoint, prefix, fields = {}) {
  const all = { url: `s3://${bucket}/${prefix}`, endpoint, access_key: accessKey, secret_key: secretKey, ...fields };
  const lines = Object.entries(all)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => `${name} = ${JSON.stringify(value)}\n`);
  return `[replica]\n${lines.join("")}`;
}

export const s3Error = (status, code) => ({
  status,
  body: `<?xml version="1.0" encoding="UTF-8"?><Error><Code>${code}</Code><Message>Made up</Message></Error>`,
});

/** The rules of other servers that MinIO does not check. */
function strictRefusal({ query, headers, rawHeaders }) {
  const signed = headers.authorization?.match(/SignedHeaders=([^,]*)/)?.[1].split(";") ?? [];
  const sent = rawHeaders.filter((_, index) => index % 2 === 0).map((name) => name.toLowerCase());
  // Amazon refuses an unsigned Content-MD5 or x-amz- header, and Ceph an unsigned Content-Type.
  if (sent.sort().join() !== [...signed, "authorization"].sort().join()) return s3Error(403, "HeadersNotSigned");
  if (query.has("start-after") && query.has("continuation-token")) return s3Error(400, "InvalidArgument");
  return null;
}

/**
 * Passes requests on unchanged, and lists them in `requests`. It refuses one unless each header is sent once and
 * signed, and a listing goes on in one way only.
 * `fault(request)` may be replaced, and may give
 * `{status, body}` to answer in the server's place, "hang", "drop" to hang up at once, "lose" to hang up once the server
 * has answered, or `{cutAfter}` to hang up after so many bytes of the answer. `tls` is `{key, cert}`.
 */
export async function startRelay(t, minio, fault = () => null, tls = undefined) {
  const port = await freePort();
  const relay = { port, endpoint: `${tls ? "https" : "http"}://127.0.0.1:${port}`, fault, requests: [], bytesUp: 0 };
  const agent = new http.Agent({ keepAlive: true });
  const server = (tls ? https : http).createServer({ ...tls }, async (incoming, response) => {
    const { method, url, headers, rawHeaders } = incoming;
    const request = { method, url, query: new URLSearchParams(url.split("?")[1]), headers, rawHeaders };
    relay.requests.push(request);
    const made = strictRefusal(request) ?? (await relay.fault(request));
    if (made === "hang") return;
    if (made === "drop") return incoming.socket.destroy();
    if (made?.status) return incoming.resume().on("end", () => response.writeHead(made.status).end(made.body));
    const options = { host: "127.0.0.1", port: minio.port, method, path: url, headers: rawHeaders, agent };
    const onward = http.request(options, (reply) => {
      request.status = reply.statusCode;
      if (made === "lose") return reply.resume().on("end", () => incoming.socket.destroy());
      response.writeHead(reply.statusCode, reply.rawHeaders);
      if (made?.cutAfter === undefined || Number(reply.headers["content-length"]) <= made.cutAfter) {
        return reply.pipe(response);
      }
      const chunks = [];
      reply.on("data", (chunk) => chunks.push(chunk));
      reply.on("end", () =>
        response.write(Buffer.concat(chunks).subarray(0, made.cutAfter), () => incoming.socket.destroy()),
      );
    });
    incoming.on("error", () => onward.destroy()).pipe(onward.on("error", () => incoming.socket.destroy()));
  });
  server.keepAliveTimeout = 60_000;
  server.on("connection", (socket) =>
    socket.on("data", (bytes) => {
      relay.bytesUp += bytes.length;
    }),
  );
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(t, () => {
    server.close();
    server.closeAllConnections();
    agent.destroy();
  });
  return relay;
}
