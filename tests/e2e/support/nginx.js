// The real nginx, in front of a box.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { freePort, launch, root, scratchFolder, until } from "./process.js";

/** The manual's `location` block. */
export const [, recipe] = fs.readFileSync(path.join(root, "docs/security.md"), "utf8").match(/```nginx\n(.*?)```/s);

/** nginx with `directives`, which serve port 8470 under /outboxd/, in a site that compresses. Gives that address. */
export async function startNginx(t, box, directives = recipe) {
  const [folder, port] = [scratchFolder(t), await freePort()];
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((use) => `${use}_temp_path ${folder};`);
  const site = `server { listen 127.0.0.1:${port}; ${directives.replace(":8470", `:${box.port}`)} }`;
  const config = path.join(folder, "nginx.conf");
  fs.writeFileSync(
    config,
    `master_process off; daemon off; pid ${folder}/pid; events {}
     http { ${scratch.join("")} access_log off; gzip on; gzip_types *; gzip_min_length 1; ${site} }`,
  );
  const nginx = launch(t, path.join(root, ".deps/nginx/usr/sbin/nginx"), ["-e", "stderr", "-c", config]);
  const base = `http://127.0.0.1:${port}/outboxd`;
  await until("nginx", () => nginx.ended || fetch(`${base}/healthz`).catch(() => false));
  assert.ok(!nginx.ended, nginx.stderr);
  return base;
}
