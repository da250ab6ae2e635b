// The page goes by the box's clock and time zone, so that "today" and "5 min ago" mean what they mean to the box.
import type { Clock } from "./api/shapes";

let aheadMs = 0;
let zone = "UTC";
let wallFormat = formatIn(zone);

/** Swedish writes times as ISO 8601 does. */
function formatIn(timeZone: string) {
  return new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
}

export function setCalendar({ now, time_zone }: Clock): void {
  aheadMs = Date.parse(now) - Date.now();
  if (time_zone === zone) return;
  try {
    wallFormat = formatIn(time_zone);
    zone = time_zone;
  } catch {
    // The browser does not know that zone, and the page then names the one that it uses.
  }
}

export const boxNow = () => Date.now() + aheadMs;

export const boxZone = () => zone;

/** What the clocks show at an instant: `2027-01-02T09:30:00`. */
export const wallTime = (instantMs: number) => wallFormat.format(instantMs).replace(" ", "T");

/** The instant at which the clocks show this. */
export function instantOf(wall: string): string {
  const asUtc = Date.parse(`${wall}Z`);
  const corrected = (guess: number) => guess + asUtc - Date.parse(`${wallTime(guess)}Z`);
  // Twice, since the offset may change between the first guess and the answer.
  return new Date(corrected(corrected(asUtc))).toISOString();
}

export const dayMs = 86_400_000;

export const today = () => wallTime(boxNow()).slice(0, 10);

export const yesterday = () => new Date(Date.parse(today()) - dayMs).toISOString().slice(0, 10);

const unitMs: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: dayMs };

/** Of a duration as the API takes it, such as `1.5h`. NaN for anything else. */
export function millisecondsOf(duration: string): number {
  const [, amount, unit = ""] = /^([\d.]+)(ms|s|m|h|d)$/.exec(duration) ?? [];
  return Number(amount) * (unitMs[unit] ?? Number.NaN);
}
