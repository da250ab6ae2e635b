import type { ComponentChildren } from "preact";
import type { Outcome } from "../api/shapes";
import { Code } from "../ui/code";
import { State } from "../ui/marks";
import { number, plainly } from "../words";

/** What came of one request to a destination, with its reply. */
export function OutcomeReport({ outcome, children }: { outcome: Outcome; children?: ComponentChildren }) {
  const { verdict, status, error, excerpt, duration_ms } = outcome;
  return (
    <div class="outcome">
      <div class="row">
        <State of={verdict} />
        <span class="muted">
          {status && !error?.includes(String(status)) ? `Status ${status} · ` : ""}
          {number(duration_ms)} ms{children}
        </span>
      </div>
      {error && <p>{plainly(error)}</p>}
      {excerpt && <Code>{excerpt}</Code>}
    </div>
  );
}
