// Numbers, sizes, times and errors, as people read them.
import { boxNow, boxZone } from "./calendar";

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const shorter = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

export const number = (value: number) => whole.format(value);

export const compact = (value: number) => (Math.abs(value) < 1 ? shorter : short).format(value);

export const count = (value: number, one: string, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

export function size(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  const value = bytes / 1024 ** power;
  return `${value.toFixed(power > 0 && value < 10 ? 1 : 0)} ${units[power]}`;
}

export function span(seconds: number): string {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)} min`;
  if (seconds < 48 * 3600) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

export function relative(time: string): string {
  const seconds = (boxNow() - Date.parse(time)) / 1000;
  if (Math.abs(seconds) < 1) return "now";
  return seconds > 0 ? `${span(seconds)} ago` : `in ${span(-seconds)}`;
}

const ownZone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** In the box's time zone, which is named if it is not the reader's. */
export const moment = (time: string | number) =>
  new Date(time).toLocaleString(undefined, {
    timeZone: boxZone(),
    dateStyle: "medium",
    timeStyle: boxZone() === ownZone ? "medium" : "long",
  });

export const listed = (names: Iterable<string>) => new Intl.ListFormat("en").format(names);

export const capitalise = (text: string) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");

const statusWords: Record<string, string> = {
  400: "the receiver can't read the request",
  401: "the receiver wants other credentials",
  403: "the receiver refuses access",
  404: "there is nothing at this URL",
  405: "this URL takes another method",
  407: "the proxy wants other credentials",
  413: "the event is too large for the receiver",
  415: "the receiver does not take JSON",
  422: "the receiver does not accept the content",
  429: "the receiver wants fewer requests",
  500: "the receiver had an error of its own",
  502: "a gateway can't reach the receiver",
  503: "the receiver is unavailable",
  504: "a gateway gave up waiting for the receiver",
};

/** Adds words to an error that is only an HTTP status. */
export function plainly(error: string): string {
  const words = statusWords[/^HTTP (\d+)$/.exec(error)?.[1] ?? ""];
  return words ? `${error}: ${words}` : error;
}
