// A destination's state, and its cause, in an operator's terms.
import type { Lane } from "../../api/shapes";
import { number, plainly } from "../../words";

export const stateOf = (lane: Lane) => (lane.retrying ? "retrying" : lane.behind ? "behind" : lane.state);

/** What the destination is doing, or why it is not. What it answered says more than what we do about it. */
export function explain(lane: Lane): string | null {
  const state = stateOf(lane);
  const error = lane.last_error && plainly(lane.last_error);
  if (state === "paused") return lane.reason;
  if (state !== "ok" && state !== "behind")
    return error ?? lane.reason ?? "Some deliveries are waiting for their next try";
  if (lane.backfill)
    return `Backfilling: looked through ${number(lane.backfill.done)} of ${number(lane.backfill.total)} records`;
  if (lane.reconciling) return "Comparing with the records";
  return lane.reason ?? (error && `Last error: ${error}`);
}
