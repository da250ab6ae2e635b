// A calendar that the test sets, by libfaketime.
import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "./process.js";

/** A box that is started with `env` runs `setDays(n)` days ahead of the real calendar. */
export function settableClock(t) {
  const file = path.join(scratchFolder(t), "offset");
  const setDays = (days) => {
    fs.writeFileSync(`${file}.new`, `${days < 0 ? "" : "+"}${days}d`);
    fs.renameSync(`${file}.new`, file);
  };
  setDays(0);
  const env = {
    LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    // Setting a machine's clock leaves its steady clock alone.
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
  };
  return { env, setDays };
}
