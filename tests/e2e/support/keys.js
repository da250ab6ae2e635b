// Key files, made by the real command.
import assert from "node:assert/strict";
import path from "node:path";
import { outboxd } from "./box.js";
import { scratchFolder } from "./process.js";

/** Gives `{file, config, rotate}`, where `config` is the TOML that sets it. */
export async function makeKey(t) {
  const file = path.join(scratchFolder(t), "key");
  const run = async (...flags) => {
    const result = await outboxd(t, ["key", file, ...flags]);
    assert.equal(result.code, 0, result.stderr);
    return result.stdout;
  };
  await run();
  return { file, config: `[encryption]\nkey_file = "${file}"\n`, rotate: () => run("--rotate") };
}
