import { test } from "node:test";
import { runFleet } from "../e2e/support/fleet.js";

test("twenty boxes feed a cluster through kills, and the stream has each event once and in order", (t) =>
  runFleet(t, { boxCount: 20, rounds: 4, writesPerStep: 2000 }));
