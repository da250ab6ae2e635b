// Asking the server what a form would do, as one types.
import { useEffect, useState } from "preact/hooks";
import { api, Problem, request } from "./client";
import { decode, type JsonText } from "./json";
import type { Resource } from "./resource";

export const typingPauseMs = 300;

/** A POST that changes nothing. */
export const tryOut = async <T>(parts: string[], body: JsonText, signal: AbortSignal) =>
  decode<T>(await (await request(api(parts), { method: "POST", body, signal })).text());

/** Calls `look` once `inputs` have stopped changing. */
export function usePreview<T>(look: (signal: AbortSignal) => Promise<T>, inputs: unknown[]): Resource<T> {
  const [state, setState] = useState<Resource<T>>({});
  useEffect(() => {
    const running = new AbortController();
    const timer = setTimeout(async () => {
      const result = await look(running.signal).then(
        (value) => ({ value }),
        (error) => ({ problem: Problem.from(error) }),
      );
      if (!running.signal.aborted) setState(result);
    }, typingPauseMs);
    return () => {
      clearTimeout(timer);
      running.abort();
    };
  }, inputs);
  return state;
}
