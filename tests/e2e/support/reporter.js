// Node's usual report, which ends by naming the tests that were left out and the command that adds them.
import { Readable } from "node:stream";
import { spec } from "node:test/reporters";
import { leftOutMark } from "./services.js";

const command = "bash <(curl -fsSL https://micro.mamba.pm/install.sh) && ./dev test";

export default async function* report(events) {
  const leftOut = [];
  async function* withoutLeftOut() {
    for await (const event of events) {
      const { name, todo, details } = event.data ?? {};
      if (event.type === "test:fail" && `${todo}`.startsWith(leftOutMark)) {
        leftOut.push(`  ${name} (${todo.slice(leftOutMark.length)})\n`);
        const data = { ...event.data, todo: undefined, skip: todo, details: { ...details, error: undefined } };
        yield { type: "test:pass", data };
      } else {
        yield event;
      }
    }
  }
  yield* Readable.from(withoutLeftOut()).pipe(new spec());
  if (leftOut.length === 0) return;
  yield `\nThese tests were left out, since their servers come from conda-forge:\n${leftOut.join("")}`;
  yield `To add them, install micromamba and test again:\n  ${command}\n`;
}
