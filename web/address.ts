// Views live after the `#`, so that their addresses need no route on the server and survive a proxy's path prefix.
import { Store } from "./store";

/** A list gives its parameter once for each item, even an empty one. */
export type Query = Record<string, string | string[] | number | null | undefined>;

/** A path with each part escaped, and those parameters that are not empty. */
export function pathOf(parts: string[], query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    (value === "" || value == null ? [] : [value].flat()).map(
      (each) => `${encodeURIComponent(name)}=${encodeURIComponent(each)}`,
    ),
  );
  return parts.map(encodeURIComponent).join("/") + (pairs.length > 0 ? `?${pairs.join("&")}` : "");
}

export const link = (parts: string[], query?: Query) => `#/${pathOf(parts, query)}`;

/** While it is set, it is called in the place of leaving the view, with a way to leave all the same. */
export const objection = new Store<((leave: () => void) => void) | null>(null);

/** For when a view's work is done, so nothing objects. */
export function go(parts: string[], query?: Query): void {
  objection.set(null);
  location.hash = link(parts, query);
}

export const listsIn = (query: URLSearchParams): Record<string, string[]> =>
  Object.fromEntries([...query.keys()].map((name) => [name, query.getAll(name)]));

/** The present address, with these parameters set or, where they are empty, taken out. */
export const amended = (changed: Query) => link(address.value.parts, { ...listsIn(address.value.query), ...changed });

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
addEventListener("hashchange", ({ oldURL }) => {
  if (!objection.value || read().path === address.value.path) return address.set(read());
  // Whether a link or Back led away, the address that was wanted is then one step back.
  history.pushState(null, "", oldURL);
  objection.value(() => {
    objection.set(null);
    history.back();
  });
});
