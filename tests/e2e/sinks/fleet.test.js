import { describe, test } from "node:test";
import { runFleet } from "../support/fleet.js";
import { natsServers } from "../support/nats.js";

for (const server of natsServers) {
  describe(server, () => {
    test("three boxes feed a cluster through kills, and the stream has each event once and in order", (t) =>
      runFleet(t, { server, boxCount: 3, rounds: 1, writesPerStep: 60 }));
  });
}
