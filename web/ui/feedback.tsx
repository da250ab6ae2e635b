// How the page says that something is loading, has failed or is done.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { loadAfresh, type Problem } from "../api/client";
import type { Resource } from "../api/resource";
import { endSession, token } from "../api/session";
import { Store, useStore } from "../store";
import { moment, number } from "../words";

export function ProblemNote({ problem }: { problem: Problem }) {
  return (
    <div class="note bad" role="alert">
      <CircleAlert />
      <p>
        {problem.message}
        {problem.hint && <span class="hint">{problem.hint}</span>}
      </p>
      {problem.status === 403 && token.value && (
        <button type="button" class="button small" onClick={() => endSession("")}>
          Use another token
        </button>
      )}
    </div>
  );
}

/** A consequence that is easy to overlook. */
export function Warning({ children }: { children: ComponentChildren }) {
  return (
    <div class="note warn">
      <TriangleAlert />
      <p>{children}</p>
    </div>
  );
}

/** What has loaded stays in view while the server can't be reached, which the page says once, at its top. */
export function Loaded<T>({ from, children }: { from: Resource<T>; children: (value: T) => ComponentChildren }) {
  const { value, problem, asOf } = from;
  if (problem && (value === undefined || problem.status !== 0)) return <ProblemNote problem={problem} />;
  if (value === undefined) return <p class="loading">Loading…</p>;
  return (
    <>
      {asOf && (
        <div class="as-of muted">
          As of {moment(asOf)}. This is slow to read, so it is not kept current.
          <button type="button" class="button small" onClick={loadAfresh}>
            Read again
          </button>
        </div>
      )}
      {children(value)}
    </>
  );
}

/** An action's result that is neither a success nor a failure: it did less than was meant, or nothing. */
export class Shortfall {
  constructor(readonly text: string) {}
}

/** What an action says of itself. A string is a success. */
export type Told = string | Shortfall;

/** `success` holds only if the action reached all that its question had counted. */
export function reached(done: number, counted: number, success: string): Told {
  if (done === 0) return new Shortfall("Nothing was done: what was counted had gone or changed by then.");
  if (done >= counted) return success;
  return new Shortfall(`${success} The other ${number(counted - done)} had gone or changed by then.`);
}

const toastIcons = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

const latest = new Store<{ text: string; tone: keyof typeof toastIcons } | null>(null);

export function toast(told: Told, failed = false): void {
  const message =
    told instanceof Shortfall
      ? ({ text: told.text, tone: "warn" } as const)
      : ({ text: told, tone: failed ? "bad" : "good" } as const);
  latest.set(message);
  setTimeout(() => latest.value === message && latest.set(null), message.tone === "good" ? 5000 : 12_000);
}

export const isTold = (result: unknown): result is Told => typeof result === "string" || result instanceof Shortfall;

token.subscribe(() => latest.set(null));

export function Toasts() {
  const message = useStore(latest);
  const Icon = toastIcons[message?.tone ?? "good"];
  return (
    <div class="toasts" role="status">
      {message && (
        <p class={`toast ${message.tone}`}>
          <Icon />
          {message.text}
        </p>
      )}
    </div>
  );
}
