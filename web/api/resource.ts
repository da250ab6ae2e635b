// Reading from the API, for as long as a view is shown.
import { useEffect, useState } from "preact/hooks";
import type { Query } from "../address";
import { useStore, visible } from "../store";
import { api, changes, Problem, request } from "./client";
import { decode } from "./json";
import type { List } from "./shapes";

export const refreshMs = 2000;

/** A server that takes the connection and never answers must not look healthy. */
const patienceMs = 10_000;

/** After a failure `value` is still the last one that loaded. */
export interface Resource<T> {
  value?: T;
  problem?: Problem;
}

interface Options<T> {
  /** Load again this long after each reply. Without it, only a failure or an action does that. */
  everyMs?: number;
  parse?: (text: string) => T;
}

export function useResource<T>(path: string, { everyMs, parse = decode<T> }: Options<T> = {}): Resource<T> {
  const [state, setState] = useState<Resource<T> & { path: string }>({ path });
  const change = useStore(changes);
  const polling = useStore(visible) && everyMs;

  useEffect(() => {
    let stopped = false;
    let timer: number | undefined;
    let running: AbortController;

    async function load() {
      running = new AbortController();
      timer = setTimeout(() => running.abort(), patienceMs);
      const result: Resource<T> = await request(path, { signal: running.signal })
        .then(async (reply) => ({ value: parse(await reply.text()) }))
        .catch((error) => ({ problem: Problem.from(error) }));
      clearTimeout(timer);
      if (stopped) return;
      setState((before) => ({ path, value: before.path === path ? before.value : undefined, ...result }));
      const passing = result.problem && (result.problem.status === 0 || result.problem.status >= 500);
      if (polling || passing) timer = setTimeout(load, everyMs ?? refreshMs);
    }

    void load();
    return () => {
      stopped = true;
      running.abort();
      clearTimeout(timer);
    };
  }, [path, change, polling]);

  return state.path === path ? state : {};
}

export const pageItems = 50;

export interface Pages<Item> extends Resource<List<Item>> {
  number: number;
  previous?: () => void;
  next?: () => void;
}

/** One page of a list at a time, so that memory does not grow with the list. */
export function usePages<Item>(parts: string[], query: Query = {}, everyMs?: number): Pages<Item> {
  const list = api(parts, query);
  const [place, setPlace] = useState({ list, cursors: [] as string[] });
  const cursors = place.list === list ? place.cursors : [];
  const page = useResource<List<Item>>(api(parts, { limit: pageItems, ...query, cursor: cursors.at(-1) }), { everyMs });
  const next = page.value?.next_cursor;
  return {
    ...page,
    number: cursors.length + 1,
    previous: cursors.length > 0 ? () => setPlace({ list, cursors: cursors.slice(0, -1) }) : undefined,
    next: next ? () => setPlace({ list, cursors: [...cursors, next] }) : undefined,
  };
}
