// A NATS operator with one account and its users, as `nsc` would make them.
import crypto from "node:crypto";

const prefixes = { operator: 14, account: 0, user: 20, seed: 18 };

/** Base 32 of the bytes and their CRC-16. */
function nkeyOf(...bytes) {
  let crc = 0;
  for (const byte of bytes) {
    crc ^= byte << 8;
    for (let bit = 0; bit < 8; bit++) crc = ((crc << 1) ^ (crc & 0x8000 ? 0x1021 : 0)) & 0xffff;
  }
  const bits = [...bytes, crc & 0xff, crc >> 8].map((byte) => byte.toString(2).padStart(8, "0")).join("");
  return bits.replaceAll(/.{1,5}/g, (group) => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"[parseInt(group.padEnd(5, "0"), 2)]);
}

function makeIdentity(type, issuer, claims) {
  const { privateKey } = crypto.generateKeyPairSync("ed25519");
  const { d, x } = privateKey.export({ format: "jwk" });
  const identity = {
    privateKey,
    id: nkeyOf(prefixes[type] << 3, ...Buffer.from(x, "base64url")),
    seed: nkeyOf(
      (prefixes.seed << 3) | (prefixes[type] >> 2),
      (prefixes[type] & 3) << 6,
      ...Buffer.from(d, "base64url"),
    ),
  };
  const signer = issuer ?? identity;
  const body = { jti: identity.id, iat: 1, iss: signer.id, sub: identity.id, nats: { type, version: 2, ...claims } };
  const signed = [{ typ: "JWT", alg: "ed25519-nkey" }, body]
    .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
    .join(".");
  return {
    ...identity,
    jwt: `${signed}.${crypto.sign(null, Buffer.from(signed), signer.privateKey).toString("base64url")}`,
  };
}

/** Gives the server's `config`, a user's `credentials` as in a .creds file, and a `login` that needs no signature. */
export function makeOperator() {
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, imports: -1, exports: -1, wildcards: true };
  const operator = makeIdentity("operator");
  const system = makeIdentity("account", operator, { limits });
  const storage = { mem_storage: -1, disk_storage: -1, streams: -1, consumer: -1 };
  const account = makeIdentity("account", operator, { limits: { ...limits, ...storage } });
  const user = makeIdentity("user", account, unlimited);
  const block = (title, text) => `-----BEGIN ${title}-----\n${text}\n------END ${title}------\n`;
  return {
    config: `operator: ${operator.jwt}\nsystem_account: ${system.id}\nresolver: MEMORY
             resolver_preload { ${system.id}: ${system.jwt}, ${account.id}: ${account.jwt} }`,
    credentials: `${block("NATS USER JWT", user.jwt)}\n${block("USER NKEY SEED", user.seed)}`,
    login: { jwt: makeIdentity("user", account, { ...unlimited, bearer_token: true }).jwt },
  };
}
