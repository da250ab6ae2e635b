import fs from "node:fs";
import path from "node:path";
import { until } from "./process.js";

export const wiped = (box, seconds) =>
  until("the erasures to end", async () => (await box.get("/v1/status")).erasures_pending === 0, seconds);

function holds(file, text) {
  const chunk = Buffer.alloc(16 << 20);
  const descriptor = fs.openSync(file, "r");
  try {
    for (let at = 0; ; at += chunk.length - text.length) {
      const size = fs.readSync(descriptor, chunk, 0, chunk.length, at);
      if (chunk.subarray(0, size).includes(text)) return true;
      if (size < chunk.length) return false;
    }
  } finally {
    fs.closeSync(descriptor);
  }
}

/** The files anywhere under the folder that hold the text. */
export function filesHolding(folder, text) {
  return fs.readdirSync(folder, { recursive: true }).filter((name) => {
    const file = path.join(folder, name);
    try {
      return fs.statSync(file).isFile() && holds(file, text);
    } catch (error) {
      if (error.code === "ENOENT") return false;
      throw error;
    }
  });
}
