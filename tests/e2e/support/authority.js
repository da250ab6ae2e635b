// A private certificate authority, as a company would run for its own receivers.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { run, scratchFolder } from "./process.js";

/** Gives the authority's `caFile`, and `issue(names)`, which makes a server's `{key, cert}`. */
export async function makeAuthority(t) {
  const folder = scratchFolder(t);
  const make = async (name, ...flags) => {
    const args = [
      ...["req", "-x509", "-nodes", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"],
      ...["-subj", `/CN=${name}`, "-out", `${name}.pem`, "-keyout", `${name}.key`, ...flags],
    ];
    const { code, stderr } = await run(t, "openssl", args, { cwd: folder });
    assert.equal(code, 0, stderr);
    const read = (ending) => fs.readFileSync(path.join(folder, `${name}.${ending}`));
    return { key: read("key"), cert: read("pem") };
  };

  await make("authority");
  return {
    caFile: path.join(folder, "authority.pem"),
    issue: (names) =>
      make(
        "server",
        ...["-CA", "authority.pem", "-CAkey", "authority.key"],
        ...["-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=CA:FALSE"],
      ),
  };
}
