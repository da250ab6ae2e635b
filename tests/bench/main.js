// Usage: main.js [--runs N] [SCENARIO...]. Prints the median of each figure.
import { parseArgs } from "node:util";
import { actionScenarios } from "./actions.js";
import { brokerScenarios } from "./brokers.js";
import { chainScenarios } from "./chain.js";
import { fetchingScenarios } from "./fetching.js";
import { forgettingScenarios } from "./forgetting.js";
import { importScenarios } from "./importing.js";
import { inboxScenarios } from "./inbox.js";
import { laterScenarios } from "./later.js";
import { metered } from "./metered.js";
import { postgresScenarios } from "./postgres.js";
import { pullScenarios } from "./pull.js";
import { replicaScenarios } from "./replica.js";
import { scenarios as boxScenarios } from "./scenarios.js";
import { percentile } from "./tools.js";
import { wearScenarios } from "./wear.js";

const scenarios = {
  ...boxScenarios,
  ...actionScenarios,
  ...brokerScenarios,
  ...postgresScenarios,
  ...pullScenarios,
  ...wearScenarios,
  ...importScenarios,
  ...inboxScenarios,
  ...laterScenarios,
  ...forgettingScenarios,
  ...fetchingScenarios,
  ...replicaScenarios,
  ...chainScenarios,
  metered,
};
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { runs: { type: "string", default: "3" } },
});

/** Runs a scenario in place of a test, whose support it borrows. */
async function measure(scenario) {
  const cleanups = [];
  try {
    return await scenario({ after: (cleanup) => cleanups.push(cleanup) });
  } finally {
    for (const cleanup of cleanups) await cleanup();
  }
}

const names = positionals.length > 0 ? positionals : Object.keys(scenarios);
const unknown = names.find((name) => !scenarios[name]);
if (unknown) throw new Error(`${unknown} is none of: ${Object.keys(scenarios).join(", ")}`);

// In rounds, so that a machine whose speed drifts treats every scenario alike.
const runs = new Map(names.map((name) => [name, []]));
for (let round = 1; round <= Number(values.runs); round++) {
  for (const name of names) {
    console.error(`Round ${round}: ${name}`);
    runs.get(name).push(await measure(scenarios[name]));
  }
}

for (const [name, results] of runs) {
  const medians = Object.keys(results[0]).map((figure) => {
    const median = percentile(
      results.map((result) => result[figure]),
      0.5,
    );
    return `${figure} ${Number(median.toPrecision(3))}`;
  });
  console.log(`${name}: ${medians.join(", ")}`);
}
