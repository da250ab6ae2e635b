import { test } from "node:test";
import { runChain } from "../e2e/support/chain-seed.js";
import { range } from "../e2e/support/process.js";

for (const seed of range(6).map((n) => n + 2)) {
  test(`seed ${seed}: through cuts, kills, restores and erasures, every copy ends equal to its owner`, (t) =>
    runChain(t, seed, 150));
}
