import { test } from "node:test";
import { runFleet } from "../support/fleet.js";

test("three boxes feed a cluster through kills, and the stream has each event once and in order", (t) =>
  runFleet(t, { boxCount: 3, rounds: 1, writesPerStep: 60 }));
