// A calendar that the test sets, by libfaketime.
import fs from "node:fs";
import path from "node:path";
import { scratchFolder } from "./process.js";

/**
 * A box that is started with `env` runs `setDays(n)` days ahead of the real calendar, or on from `setTo(time)`. Its
 * clock settles in a moment, and with `patientEnv` in the default time.
 */
export function settableClock(t) {
  const file = path.join(scratchFolder(t), "offset");
  const setSeconds = (seconds) => {
    fs.writeFileSync(`${file}.new`, `${seconds < 0 ? "" : "+"}${Math.round(seconds)}`);
    fs.renameSync(`${file}.new`, file);
  };
  setSeconds(0);
  const patientEnv = {
    // It lets libfaketime come ahead of the sanitizer, also in a command that gets no other variables.
    ASAN_OPTIONS: process.env.ASAN_OPTIONS,
    LD_PRELOAD: "/usr/$LIB/faketime/libfaketimeMT.so.1",
    FAKETIME_TIMESTAMP_FILE: file,
    FAKETIME_NO_CACHE: "1",
    // Setting a machine's clock leaves its steady clock alone.
    FAKETIME_DONT_FAKE_MONOTONIC: "1",
    FAKETIME_FORCE_MONOTONIC_FIX: "0",
  };
  return {
    env: { ...patientEnv, OUTBOXD_CLOCK_SETTLE: "300ms" },
    patientEnv,
    setDays: (days) => setSeconds(days * 86_400),
    setTo: (time) => setSeconds((Date.parse(time) - Date.now()) / 1000),
  };
}
