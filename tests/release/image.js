// IMAGE names an OCI archive, and EMULATOR the program that runs it if it is of another architecture. It takes root.
// `./dev release-test` runs this.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { makeAuthority } from "../e2e/support/authority.js";
import { freePort, launch, run, scratchFolder, until } from "../e2e/support/process.js";
import { startReceiver, verify } from "../e2e/support/receiver.js";

// What an engine does: a read-only root, a volume, /proc and /dev, and the image's user.
const enter = `root=$1 volume=$2 place=$3 user=$4 && shift 4 &&
  mount --bind -o ro "$root" "$root" && mount --bind "$volume" "$root$place" &&
  mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev" &&
  exec chroot --userspec="$user" "$root" "$@"`;

async function unpack(t) {
  const folder = scratchFolder(t);
  const succeed = async (command, ...words) => {
    const { code, stdout, stderr } = await run(t, command, words, { cwd: folder });
    assert.equal(code, 0, stderr);
    return stdout.trim();
  };
  await succeed("tar", "--one-top-level=layout", "-xf", path.resolve(process.env.IMAGE));
  await succeed("umoci", "unpack", "--image", `layout:${await succeed("umoci", "ls", "--layout", "layout")}`, "bundle");
  const { args, cwd, env, user } = JSON.parse(fs.readFileSync(path.join(folder, "bundle/config.json"))).process;
  const root = path.join(folder, "bundle/rootfs");
  await succeed("cp", "-a", root + cwd, "volume");
  const program = [args[0]];
  if (process.env.EMULATOR) {
    fs.copyFileSync(process.env.EMULATOR, path.join(root, "emulator"));
    program.unshift("/emulator");
  }
  const inside = [
    "--mount",
    "sh",
    "-c",
    enter,
    "sh",
    root,
    path.join(folder, "volume"),
    cwd,
    `${user.uid}:${user.gid}`,
  ];
  return {
    root,
    user,
    usual: args.slice(1),
    /** The arguments of `launch` or `run` for one of the program's commands. */
    command: (words, variables, options) => [
      "unshare",
      [...inside, ...program, ...words],
      {
        ...options,
        env: { ...Object.fromEntries(env.map((pair) => pair.split("="))), PATH: process.env.PATH, ...variables },
      },
    ],
  };
}

test("the image serves, delivers and restores as no root user, on a read-only root", async (t) => {
  const { root, user, usual, command } = await unpack(t);
  assert.notEqual(user.uid, 0);
  assert.match(fs.readFileSync(path.join(root, "etc/ssl/certs/ca-certificates.crt"), "utf8"), /BEGIN CERTIFICATE/);
  const { caFile, issue } = await makeAuthority(t);
  fs.writeFileSync(path.join(root, "etc/ssl/certs/ca-certificates.crt"), fs.readFileSync(caFile));
  const receiver = await startReceiver(t, undefined, await issue("IP:127.0.0.1"));
  const { url, secret } = receiver.destination();
  const address = `127.0.0.1:${await freePort()}`;
  const variables = {
    OUTBOXD_LISTEN: address,
    OUTBOXD_AUTH: "token",
    OUTBOXD_SERVICE_HOST: "10.0.0.11",
    OUTBOXD_PORT: "tcp://10.0.0.11:8470",
    OUTBOXD_CONFIG_TOML: `time_zone = "Europe/Berlin"\n[destinations.erp]\nkind = "webhook"\nurl = "${url}"\nsecret = "${secret}"`,
  };
  const succeed = async (...words) => {
    const { code, stdout, stderr } = await run(t, ...command(words, variables));
    assert.equal(code, 0, stderr);
    return stdout.trim();
  };
  const serve = async () => {
    const server = launch(t, ...command(usual, variables));
    await until("the start", () => server.ended || server.stdout.includes(address));
    assert.ok(!server.ended, server.stderr);
    return server;
  };

  const headers = { authorization: `Bearer ${await succeed("token", "create", "till", "--scope", "admin")}` };
  const request = (target, options) => fetch(`http://${address}${target}`, { headers, ...options });
  const first = await serve();
  assert.equal((await request("/v1/records/orders/1", { method: "PUT", body: '{"total":5}' })).status, 201);
  const sent = await until("the delivery", () => receiver.requests.find(({ json }) => json.record_id === "1"));
  verify(sent);
  const backup = Buffer.from(await (await request("/v1/backup")).arrayBuffer());
  assert.equal(await first.stop("SIGTERM"), 0);

  const restore = await run(t, ...command(["restore", "-", "--force"], variables, { input: backup }));
  assert.equal(restore.code, 0, restore.stderr);
  await serve();
  assert.deepEqual(await (await request("/v1/records/orders/1")).json(), { total: 5 });
});
