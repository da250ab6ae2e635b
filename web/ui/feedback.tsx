// How the page says that something is loading, has failed or is done.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import type { Problem } from "../api/client";
import type { Resource } from "../api/resource";
import { endSession, token } from "../api/session";
import { Store, useStore } from "../store";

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
  const { value, problem } = from;
  if (problem && (value === undefined || problem.status !== 0)) return <ProblemNote problem={problem} />;
  return value === undefined ? <p class="loading">Loading…</p> : children(value);
}

const latest = new Store<{ text: string; failed: boolean } | null>(null);

export function toast(text: string, failed = false): void {
  const message = { text, failed };
  latest.set(message);
  setTimeout(() => latest.value === message && latest.set(null), failed ? 12_000 : 5000);
}

token.subscribe(() => latest.set(null));

export function Toasts() {
  const message = useStore(latest);
  return (
    <div class="toasts" role="status">
      {message && (
        <p class={`toast ${message.failed ? "bad" : "good"}`}>
          {message.failed ? <CircleAlert /> : <CircleCheck />}
          {message.text}
        </p>
      )}
    </div>
  );
}
