// Reading from the API. Whatever a view shows is read again and again, or says how old it is.
import { useEffect, useRef, useState } from "preact/hooks";
import { address, amend, type Query } from "../address";
import { boxNow } from "../calendar";
import { useStore, visible } from "../store";
import { api, changes, Problem, request, versionOf } from "./client";
import { decode } from "./json";
import type { List } from "./shapes";

export const refreshMs = 2000;

/** Longer than the server gives a query, so that its word on a slow one arrives. */
const queryPatienceMs = 45_000;
/** After a read, the box is left in peace for this many times as long as that took. */
const restFactor = 10;
/** One read that takes up to this long may be the link's doing, so it counts only if the next is slow too. */
const hiccupMs = 2000;
/** What rests for longer says when it was read. */
const currentForMs = 5000;

/** After a failure `value` is still the last one that loaded. */
export interface Resource<T> {
  value?: T;
  /** Its ETag. */
  version?: string;
  /** For a record that is a peer's copy, and so read-only here. */
  owner?: string;
  problem?: Problem;
  /** When `value` was read, if it takes too long to be kept current. */
  asOf?: number;
}

interface Pace {
  everyMs?: number;
  /** For what must be current whatever that costs: it never rests, and fails if no answer comes in this time. */
  withinMs?: number;
  /** For a form, which must go on knowing the version that it was filled from. Only a failure loads it again. */
  once?: boolean;
}

type Read<T> = (signal: AbortSignal) => Promise<Resource<T>>;

/** `key` stands for what `read` reads. */
export function useReading<T>(key: string, read: Read<T>, pace: Pace = {}): Resource<T> {
  const { everyMs = refreshMs, withinMs, once } = pace;
  const [state, setState] = useState<Resource<T> & { key: string }>({ key });
  const change = useStore(changes);
  const polling = useStore(visible) && !once;

  useEffect(() => {
    let stopped = false;
    let timer: number | undefined;
    let running: AbortController;
    let tookBeforeMs = 0;

    async function load() {
      running = new AbortController();
      timer = setTimeout(() => running.abort(), withinMs ?? queryPatienceMs);
      const [began, readAt] = [performance.now(), boxNow()];
      const result: Resource<T> = await read(running.signal).catch((error) => ({ problem: Problem.from(error) }));
      clearTimeout(timer);
      if (stopped) return;
      const passing = result.problem && (result.problem.status === 0 || result.problem.status >= 500);
      const tookMs = performance.now() - began;
      const costMs = tookMs > hiccupMs ? tookMs : Math.min(tookMs, tookBeforeMs);
      tookBeforeMs = tookMs;
      const restMs = withinMs || passing || once ? 0 : costMs * restFactor;
      const age = !result.problem && { asOf: restMs > currentForMs ? readAt : undefined };
      setState((before) => ({ ...(before.key === key && before), key, problem: undefined, ...result, ...age }));
      // All go on one beat, so that a count, a table and its totals are of the same moment.
      if (polling || passing) timer = setTimeout(load, restMs + everyMs - ((Date.now() + restMs) % everyMs));
    }

    void load();
    return () => {
      stopped = true;
      running.abort();
      clearTimeout(timer);
    };
  }, [key, once || change, polling]);

  return state.key === key ? state : {};
}

/** A reply that is as before gives the very same `value`, so that nothing is worked out or drawn again. */
export function useResource<T>(path: string, options: Pace & { parse?: (text: string) => T } = {}): Resource<T> {
  const { parse = decode<T>, ...pace } = options;
  const last = useRef<{ text: string; value: T }>(undefined);
  async function read(signal: AbortSignal) {
    const reply = await request(path, { signal });
    const text = await reply.text();
    if (text !== last.current?.text) last.current = { text, value: parse(text) };
    return {
      value: last.current.value,
      version: versionOf(reply),
      owner: reply.headers.get("Owning-Peer") ?? undefined,
    };
  }
  return useReading(path, read, pace);
}

export const pageItems = 50;

/** A list's cursors only lead on, so the address also holds those of so many pages before. */
const cursorsKeptMax = 12;

export interface Pages<Item> extends Resource<List<Item>> {
  number: number;
  /** `value` is still that of the page, filter or order that is being left. */
  turning: boolean;
  first?: () => void;
  previous?: () => void;
  next?: () => void;
}

/** What an address must lose to show the first page. */
export const firstPage = { page: null, cursors: null };

/** Pages of a list that is all here, so that only one is drawn. */
export function usePagesOf<Item>(all: Item[]): Pages<Item> {
  const wanted = Number.parseInt(useStore(address).query.get("page") ?? "", 10) || 1;
  const last = Math.ceil(all.length / pageItems);
  const number = Math.max(1, Math.min(wanted, last));
  const turnTo = (to: number) =>
    to >= 1 && to <= last && to !== number ? () => amend({ page: to > 1 ? to : null }) : undefined;
  const items = all.slice((number - 1) * pageItems, number * pageItems);
  return {
    value: { items, next_cursor: number < last ? String(number + 1) : null },
    number,
    turning: false,
    first: turnTo(1),
    previous: turnTo(number - 1),
    next: turnTo(number + 1),
  };
}

/** One page of a list at a time, so that memory does not grow with the list. Which page it is stands in the address. */
export function usePages<Item>(parts: string[], query: Query = {}): Pages<Item> {
  const place = useStore(address).query;
  const cursors = place.get("cursors")?.split(".").filter(Boolean) ?? [];
  const number =
    cursors.length > 0 ? Math.max(Number.parseInt(place.get("page") ?? "", 10) || 0, cursors.length + 1) : 1;
  const page = useResource<List<Item>>(api(parts, { limit: pageItems, ...query, cursor: cursors.at(-1) }));

  const turnTo = (to: number, through: string[], how?: "replace") =>
    amend(through.length > 0 ? { page: to, cursors: through.slice(-cursorsKeptMax).join(".") } : firstPage, how);
  const next = page.value?.next_cursor;

  // The last page can be emptied while it is shown, which does not mean that the list is empty.
  const emptied = number > 1 && page.value?.items.length === 0 && !next;
  useEffect(() => {
    if (emptied) turnTo(number - 1, cursors.slice(0, -1), "replace");
  }, [emptied, number]);

  const shown = useRef(page.value);
  const turning = emptied || (!page.value && !page.problem);
  if (!turning) shown.current = page.value;

  return {
    value: shown.current,
    problem: page.problem,
    asOf: page.asOf,
    number,
    turning,
    first: number > 1 ? () => turnTo(1, []) : undefined,
    previous: number === 2 || cursors.length > 1 ? () => turnTo(number - 1, cursors.slice(0, -1)) : undefined,
    next: next ? () => turnTo(number + 1, [...cursors, next]) : undefined,
  };
}
