import type { ComponentChildren } from "preact";
import type { Outcome } from "../api/shapes";
import { Code } from "../ui/code";
import { State } from "../ui/marks";
import { number, plainly } from "../words";

export function Reply({ of }: { of: Outcome }) {
  if (!of.excerpt) return null;
  return (
    <>
      <Code>{of.excerpt}</Code>
      {of.excerpt_cut && <p class="muted">The reply was longer. Only its start is kept.</p>}
    </>
  );
}

/** What came of one request to a destination, with its reply. */
export function OutcomeReport({ outcome, children }: { outcome: Outcome; children?: ComponentChildren }) {
  const { verdict, status, error, duration_ms } = outcome;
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
      <Reply of={outcome} />
    </div>
  );
}
