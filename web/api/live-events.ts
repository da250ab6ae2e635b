// The newest events, kept current by the event stream. It is read with fetch, as EventSource can't send a token.
import { useEffect, useState } from "preact/hooks";
import type { Query } from "../address";
import { useStore, visible } from "../store";
import { api, Problem, request } from "./client";
import { decode, type JsonText } from "./json";
import { pageItems, type Resource, refreshMs } from "./resource";
import type { List, OutboxEvent } from "./shapes";

const drawEveryMs = 250;

async function readMessages(stream: Response, take: (messages: JsonText[]) => void): Promise<void> {
  const reader = stream.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    take(lines.filter((line) => line.startsWith("data:")).map((line) => line.slice("data:".length)));
  }
}

/** Calls `show` with the newest events, newest first, until the stream ends or `signal` stops it. */
async function follow(filter: Query, signal: AbortSignal, show: (events: OutboxEvent[]) => void): Promise<void> {
  // The stream is opened first, so that no event falls between the list and it.
  const stream = await request(api(["events", "stream"], filter), { signal });
  const list = await request(api(["events"], { ...filter, order: "desc", limit: pageItems }), { signal });
  let events = decode<List<OutboxEvent>>(await list.text()).items;
  show(events);

  // In a flood, only the messages that will be shown are parsed.
  let arrived: JsonText[] = [];
  const drawing = setInterval(() => {
    if (arrived.length === 0) return;
    const newest = events[0]?.seq ?? 0;
    const fresh = arrived.map(decode<OutboxEvent>).filter((event) => event.seq > newest);
    events = [...fresh.reverse(), ...events].slice(0, pageItems);
    arrived = [];
    show(events);
  }, drawEveryMs);
  await readMessages(stream, (messages) => {
    arrived = [...arrived, ...messages].slice(-pageItems);
  }).finally(() => clearInterval(drawing));
}

export function useLiveEvents(filter: Query): Resource<OutboxEvent[]> {
  const key = api([], filter);
  const [state, setState] = useState<Resource<OutboxEvent[]> & { key: string }>({ key });
  const watched = useStore(visible);

  useEffect(() => {
    if (!watched) return;
    let stopped = false;
    let timer: number | undefined;
    let running: AbortController;

    async function connect() {
      running = new AbortController();
      await follow(filter, running.signal, (value) => setState({ key, value })).catch((error) => {
        if (stopped) return;
        const problem = Problem.from(error);
        setState((before) => ({ key, value: before.key === key ? before.value : undefined, problem }));
      });
      running.abort();
      if (!stopped) timer = setTimeout(connect, refreshMs);
    }

    void connect();
    return () => {
      stopped = true;
      running.abort();
      clearTimeout(timer);
    };
  }, [key, watched]);

  return state.key === key ? state : {};
}
