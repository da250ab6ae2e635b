// The servers that come from conda-forge, which a machine with no conda client lacks.
import fs from "node:fs";
import path from "node:path";
import { defer, root } from "./process.js";

export const leftOutMark = "left out for want of ";

export const serviceProgram = (t, folder, name = folder) => serviceFile(t, folder, "bin", name);

/** The path of a file in `.deps/FOLDER`. Without it the test ends here: left out, or in CI as a failure. */
export function serviceFile(t, folder, subfolder, name) {
  const file = path.join(root, ".deps", folder, subfolder, name);
  if (fs.existsSync(file)) return file;
  // So that servers which are starting beside this one learn that the test has ended.
  defer(t, () => {});
  // The one way to end a running test without failing it or its parent. The reporter tells these from real ones.
  if (!process.env.CI) t.todo(leftOutMark + name);
  throw new Error(`${file} is missing; ./dev test installs it with a conda client`);
}
