// A replica in a scratch folder, and boxes that write to it.
import fs from "node:fs";
import path from "node:path";
import { outboxd } from "./box.js";
import { makeKey } from "./keys.js";
import { scratchFolder, until } from "./process.js";

/** `settings` are more lines for `[replica]`. `file` holds `config`. */
export async function folderReplica(t, settings = 'every = "100ms"') {
  const home = scratchFolder(t);
  const [folder, file] = ["replica", "outboxd.toml"].map((name) => path.join(home, name));
  fs.mkdirSync(folder);
  const key = await makeKey(t);
  const url = `file://${folder}`;
  const config = `${key.config}[replica]\nurl = "${url}"\n${settings}\n`;
  fs.writeFileSync(file, config);
  return {
    folder,
    url,
    key,
    config,
    file,
    objects: () =>
      fs
        .readdirSync(folder, { recursive: true })
        .filter((name) => /\/\d{12}-[^.]*$/.test(name))
        .sort()
        .map((name) => path.join(folder, name)),
    restore: (dataDir, ...flags) => outboxd(t, ["restore", url, "--data-dir", dataDir, "--config", file, ...flags]),
  };
}

/** Waits until the replica has all that the box has acknowledged, and gives its status. */
export function replicated(box) {
  return until("the replica to catch up", async () => {
    const { replica } = await box.get("/v1/status");
    return replica.state === "ok" && replica.lag_seconds === 0 && replica;
  });
}

export const untilAlert = (box, name, holds = true) =>
  until(`${name} to be ${holds}`, async () => {
    const alert = (await box.get("/v1/status")).alerts.find((each) => each.name === name);
    return holds ? alert : !alert;
  });
