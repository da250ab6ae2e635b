import { ClockAlert } from "lucide-preact";
import type { Clock } from "../api/shapes";
import { moment, span } from "../words";

/** Above every view, since every time on the page is then an estimate. */
export function DoubtedClock({ clock: { now, calendar, settles_in_seconds } }: { clock: Clock }) {
  return (
    <div class="note warn">
      <ClockAlert />
      <p>
        The box does not believe its clock, which says {moment(calendar)}.
        <span class="hint">
          It goes by its own estimate, {moment(now)}, and so does this page. Set the machine's clock.
          {settles_in_seconds !== null && ` If that is right after all, it is believed in ${span(settles_in_seconds)}.`}
        </span>
      </p>
    </div>
  );
}
