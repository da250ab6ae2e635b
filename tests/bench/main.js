// Usage: main.js [--runs N] [SCENARIO...]. Prints the median of each figure.
import { parseArgs } from "node:util";
import { scenarios } from "./scenarios.js";
import { percentile } from "./tools.js";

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

for (const name of positionals.length > 0 ? positionals : Object.keys(scenarios)) {
  if (!scenarios[name]) throw new Error(`${name} is none of: ${Object.keys(scenarios).join(", ")}`);
  const runs = [];
  while (runs.length < Number(values.runs)) runs.push(await measure(scenarios[name]));
  const medians = Object.keys(runs[0]).map((figure) => {
    const median = percentile(
      runs.map((run) => run[figure]),
      0.5,
    );
    return `${figure} ${Number(median.toPrecision(3))}`;
  });
  console.log(`${name}: ${medians.join(", ")}`);
}
