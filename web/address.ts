// Views live after the `#`, so that their addresses need no route on the server and survive a proxy's path prefix.
import { Store } from "./store";

export type Query = Record<string, string | number | null | undefined>;

/** A path with each part escaped, and those parameters that are not empty. */
export function pathOf(parts: string[], query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === "" || value == null ? [] : [`${encodeURIComponent(name)}=${encodeURIComponent(value)}`],
  );
  return parts.map(encodeURIComponent).join("/") + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}

export const link = (parts: string[], query?: Query) => `#/${pathOf(parts, query)}`;

export function go(parts: string[], query?: Query): void {
  location.hash = link(parts, query);
}

/** The present address, with these parameters set or, where they are empty, taken out. */
export const amended = (changed: Query) =>
  link(address.value.parts, { ...Object.fromEntries(address.value.query), ...changed });

/** Goes to `amended(changed)`. With `replace`, Back will not return here. */
export function amend(changed: Query, how?: "replace"): void {
  if (how) location.replace(amended(changed));
  else location.hash = amended(changed);
  address.set(read());
}

function read() {
  const [path = "", ...query] = location.hash.replace(/^#\/?/, "").split("?");
  const parts = path.split("/").filter(Boolean).map(decodePart);
  return { path, parts, query: new URLSearchParams(query.join("?")) };
}

function decodePart(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

export const address = new Store(read());
addEventListener("hashchange", () => address.set(read()));
