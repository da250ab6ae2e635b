// What holds only for the released binary. `./dev release-test` runs this.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../e2e/support/authority.js";
import { binary, startBox } from "../e2e/support/box.js";
import { warnsOfScram } from "../e2e/support/kafka.js";
import { run, scratchFolder } from "../e2e/support/process.js";
import { startReceiver } from "../e2e/support/receiver.js";

test("the binary needs only glibc", async (t) => {
  const { stdout } = await run(t, "ldd", [binary]);
  assert.deepEqual(stdout.match(/\blib[\w+-]+(?=\.so\S* =>)/g).sort(), ["libc", "libm"]);
});

test("a configuration meant for the machine's own OpenSSL does not affect it", async (t) => {
  const config = path.join(scratchFolder(t), "openssl.cnf");
  const lines = ["openssl_conf = init", "[init]", "alg_section = algorithms", "[algorithms]"];
  fs.writeFileSync(config, [...lines, "default_properties = fips=yes\n"].join("\n"));
  const { caFile, issue } = await makeAuthority(t);
  const receiver = await startReceiver(t, undefined, await issue("IP:127.0.0.1"));
  const box = await startBox(t, { env: { OPENSSL_CONF: config } });
  await box.put("/v1/destinations/hook", receiver.destination({ ca_file: caFile }));
  await box.put("/v1/records/orders/1", {});
  await box.untilLane("hook", (lane) => lane.delivered === 1);
});

test("its SCRAM login is one that Kafka 4 takes", async (t) => {
  assert.equal(await warnsOfScram(await startBox(t)), false);
});
