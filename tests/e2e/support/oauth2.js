// A real OAuth2 server on loopback, which gives tokens for client credentials.
import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import http from "node:http";
import Provider from "oidc-provider";
import { defer, freePort } from "./process.js";

export const clientSecret = "a secret+with/odd:signs%";

/**
 * `issued` lists its tokens, and `asked` counts the requests for one. `seconds` is the next token's life. The form field
 * `resource` names a token's audience. While `fault` is `{status, headers, body}`, that is answered in the server's
 * place.
 */
export async function startTokenServer(t) {
  const port = await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const tokens = { port, issued: [], asked: 0, seconds: 3600, fault: null };
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const stored = new Map();
  const provider = new Provider(origin, {
    adapter: class {
      upsert = async (id, token) => stored.set(id, token);
      find = async (id) => stored.get(id);
    },
    clients: [
      {
        client_id: "till-3",
        client_secret: clientSecret,
        grant_types: ["client_credentials"],
        response_types: [],
        id_token_signed_response_alg: "ES256",
        scope: "items.read items.write",
      },
    ],
    scopes: ["items.read", "items.write", "admin"],
    features: {
      clientCredentials: { enabled: true },
      devInteractions: { enabled: false },
      resourceIndicators: { getResourceServerInfo: (_context, audience) => ({ audience, scope: "items.write" }) },
    },
    ttl: { ClientCredentials: () => tokens.seconds },
    jwks: { keys: [privateKey.export({ format: "jwk" })] },
    cookies: { keys: ["unused"] },
  });
  provider.on("grant.success", ({ body }) => tokens.issued.push(body.access_token));

  const serve = provider.callback();
  const server = http.createServer((request, response) => {
    tokens.asked++;
    if (!tokens.fault) return serve(request, response);
    response.writeHead(tokens.fault.status, tokens.fault.headers).end(tokens.fault.body);
  });
  await once(server.listen(port, "127.0.0.1"), "listening");
  defer(t, () => server.close().closeAllConnections());

  /** What the server knows of a token that is still good, or nothing. */
  tokens.find = (token) => provider.ClientCredentials.find(token);
  tokens.revokeAll = () => stored.clear();
  /** A receiver's answer, which insists on a good token. */
  tokens.guard = async ({ headers }) => ((await tokens.find(headers.authorization?.slice(7))) ? 204 : 401);
  /** A destination's `oauth2`. */
  tokens.client = (fields) => ({
    token_url: `${origin}/token`,
    client_id: "till-3",
    client_secret: clientSecret,
    scope: "items.read items.write",
    ...fields,
  });
  return tokens;
}
