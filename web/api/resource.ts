// Reading from the API, for as long as a view is shown.
import { useEffect, useRef, useState } from "preact/hooks";
import { address, amend, type Query } from "../address";
import { useStore, visible } from "../store";
import { api, changes, Problem, request, versionOf } from "./client";
import { decode } from "./json";
import type { List } from "./shapes";

export const refreshMs = 2000;

/** A server that takes the connection and never answers must not look healthy. */
const patienceMs = 10_000;
/** Longer than the server gives a query, so that its word on a slow one arrives. */
const queryPatienceMs = 45_000;

/** After a failure `value` is still the last one that loaded. */
export interface Resource<T> {
  value?: T;
  /** Its ETag. */
  version?: string;
  problem?: Problem;
}

interface Options<T> {
  /** Load again this long after each reply. Without it, only a failure or an action does that. */
  everyMs?: number;
  parse?: (text: string) => T;
  /** For a form, which must go on knowing the version that it was filled from: actions do not load it again. */
  once?: boolean;
}

export function useResource<T>(path: string, { everyMs, parse = decode<T>, once }: Options<T> = {}): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path: string }>({ path });
  const change = useStore(changes);
  const polling = useStore(visible) && everyMs;

  useEffect(() => {
    let stopped = false;
    let timer: number | undefined;
    let running: AbortController;

    async function load() {
      running = new AbortController();
      timer = setTimeout(() => running.abort(), everyMs ? patienceMs : queryPatienceMs);
      const result: Resource<T> = await request(path, { signal: running.signal })
        .then(async (reply) => ({ value: parse(await reply.text()), version: versionOf(reply) }))
        .catch((error) => ({ problem: Problem.from(error) }));
      clearTimeout(timer);
      if (stopped) return;
      setState((before) => ({ ...(before.path === path && before), path, problem: undefined, ...result }));
      const passing = result.problem && (result.problem.status === 0 || result.problem.status >= 500);
      if (polling || passing) timer = setTimeout(load, everyMs ?? refreshMs);
    }

    void load();
    return () => {
      stopped = true;
      running.abort();
      clearTimeout(timer);
    };
  }, [path, once || change, polling]);

  return state.path === path ? state : {};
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

/** One page of a list at a time, so that memory does not grow with the list. Which page it is stands in the address. */
export function usePages<Item>(parts: string[], query: Query = {}, everyMs?: number): Pages<Item> {
  const place = useStore(address).query;
  const cursors = place.get("cursors")?.split(".").filter(Boolean) ?? [];
  const number =
    cursors.length > 0 ? Math.max(Number.parseInt(place.get("page") ?? "", 10) || 0, cursors.length + 1) : 1;
  const page = useResource<List<Item>>(api(parts, { limit: pageItems, ...query, cursor: cursors.at(-1) }), { everyMs });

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
    number,
    turning,
    first: number > 1 ? () => turnTo(1, []) : undefined,
    previous: number === 2 || cursors.length > 1 ? () => turnTo(number - 1, cursors.slice(0, -1)) : undefined,
    next: next ? () => turnTo(number + 1, [...cursors, next]) : undefined,
  };
}
