import type { ComponentChildren } from "preact";
import { link } from "../address";
import type { Delivery, Waiting } from "../api/shapes";
import { Time } from "../ui/marks";

const causes: Record<Waiting["for"], string> = {
  turn: "Waiting for its turn",
  resume: "Waiting because the destination is paused",
  earlier_event: "Waiting behind an earlier event",
  throttle: "Waiting because the destination asked for a pause",
  recovery: "Waiting until the destination works again",
  retry: "Waiting to be tried again",
  rate_limit: "Waiting for a rate limit",
  batch: "Waiting for its batch to fill",
  delay: "Waiting for the destination's delay to pass",
  worker: "Waiting for a worker to ask",
};

/** For the others, the time is only the earliest that anything may go. */
const timed: Waiting["for"][] = ["throttle", "retry", "rate_limit", "delay"];

export function WhyItWaits({ of }: { of: Pick<Delivery, "waiting" | "next_attempt_at"> }): ComponentChildren {
  const { waiting, next_attempt_at } = of;
  if (!waiting) return null;
  if (waiting.event_id) {
    return (
      <span>
        Waiting behind{" "}
        <a class="in-text" href={link(["events", waiting.event_id])}>
          an earlier event
        </a>
      </span>
    );
  }
  return (
    <span>
      {causes[waiting.for]}
      {next_attempt_at && timed.includes(waiting.for) && [" · due ", <Time key="due" at={next_attempt_at} />]}
    </span>
  );
}
