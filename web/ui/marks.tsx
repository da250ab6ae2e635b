// Small things inside a line of text.
import type { ComponentChildren } from "preact";
import { capitalise, moment, relative } from "../words";
import { Exact, tamed } from "./exact";

export type Tone = "good" | "busy" | "warn" | "bad" | "quiet";

const tones: Record<string, Tone> = {
  ok: "good",
  delivered: "good",
  pending: "busy",
  in_flight: "busy",
  deferred: "busy",
  retrying: "warn",
  behind: "warn",
  throttled: "warn",
  paused: "quiet",
  discarded: "quiet",
  delayed: "busy",
  dropped: "quiet",
  unconfirmed: "warn",
};

/** For the state of a destination or a delivery, and for a verdict. */
export const toneOf = (state: string): Tone => tones[state] ?? "bad";

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }) {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function State({ of }: { of: string }) {
  return <Badge tone={toneOf(of)}>{of === "ok" ? "OK" : capitalise(of)}</Badge>;
}

export function StateAndWhy({ state, why }: { state: string; why: string | null }) {
  return (
    <div class="state-and-why">
      <State of={state} />
      {why && (
        <span class="muted clamped" title={why}>
          {tamed(why)}
        </span>
      )}
    </div>
  );
}

export function None() {
  return <span class="none muted">–</span>;
}

export function Time({ at }: { at: string | null }) {
  if (!at) return <None />;
  return (
    <time dateTime={at} title={moment(at)}>
      {relative(at)}
    </time>
  );
}

export function Subject({ of }: { of: { subject: string | null } }) {
  return of.subject === null ? <None /> : <Exact text={of.subject} />;
}
