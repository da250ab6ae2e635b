// The newest events, kept current by the event stream. It is read with fetch, as EventSource can't send a token.
import { useEffect, useState } from "preact/hooks";
import type { Query } from "../address";
import { useStore, visible } from "../store";
import { api, changes, get, Problem, request } from "./client";
import { decode, type JsonText } from "./json";
import { pageItems, type Resource, refreshMs } from "./resource";
import type { List, OutboxEvent } from "./shapes";

const drawEveryMs = 250;
/** The server sends something every 15 s. A link that has died sends nothing, not even its end. */
const silenceMaxMs = 20_000;

async function readMessages(stream: Response, take: (messages: JsonText[]) => void): Promise<void> {
  const reader = stream.body?.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    take(lines.filter((line) => line.startsWith("data:")).map((line) => line.slice("data:".length)));
  }
}

interface Follower {
  signal: AbortSignal;
  /** Gets the newest events, newest first. */
  show: (events: OutboxEvent[]) => void;
  /** Called whenever anything arrives. */
  hear: () => void;
}

/** Goes on until the stream ends or `signal` stops it. */
async function follow(filter: Query, { signal, show, hear }: Follower): Promise<void> {
  // The stream is opened first, so that no event falls between the list and it.
  const stream = await request(api(["events", "stream"], filter), { signal });
  const newestOf = (events: OutboxEvent[]) => events[0]?.seq ?? 0;
  let events: OutboxEvent[] = [];
  async function list() {
    const path = api(["events"], { ...filter, order: "desc", limit: pageItems });
    const known = newestOf(events);
    const { items } = await get<List<OutboxEvent>>(path, signal);
    const arrivedMeanwhile = events.filter(({ seq }) => seq > Math.max(known, newestOf(items)));
    events = [...arrivedMeanwhile, ...items].slice(0, pageItems);
    show(events);
  }
  await list();

  // In a flood, only the messages that will be shown are parsed.
  let arrived: JsonText[] = [];
  const drawing = setInterval(() => {
    if (arrived.length === 0) return;
    const fresh = arrived.map(decode<OutboxEvent>).filter((event) => event.seq > newestOf(events));
    events = [...fresh.reverse(), ...events].slice(0, pageItems);
    arrived = [];
    show(events);
  }, drawEveryMs);

  // The stream only adds. That an event was erased or pruned shows in the list.
  async function relist() {
    for (;;) {
      await new Promise((wake) => setTimeout(wake, refreshMs));
      await list();
    }
  }
  const reading = readMessages(stream, (messages) => {
    hear();
    arrived = [...arrived, ...messages].slice(-pageItems);
  });
  await Promise.race([reading, relist()]).finally(() => clearInterval(drawing));
}

export interface LiveEvents extends Resource<OutboxEvent[]> {
  /** The stream is open, and was heard from lately. */
  flowing?: boolean;
}

export function useLiveEvents(filter: Query, wanted: boolean): LiveEvents {
  const key = wanted ? api([], filter) : "";
  const [state, setState] = useState<LiveEvents & { key: string }>({ key });
  const watched = useStore(visible) && wanted;
  const change = useStore(changes);

  useEffect(() => {
    if (!watched) return;
    let stopped = false;
    let timer: number | undefined;
    let running: AbortController;

    function hear() {
      clearTimeout(timer);
      timer = setTimeout(() => running.abort(), silenceMaxMs);
    }

    async function connect() {
      running = new AbortController();
      hear();
      const show = (value: OutboxEvent[]) => setState({ key, value, flowing: true });
      const problem = await follow(filter, { signal: running.signal, show, hear }).then(() => undefined, Problem.from);
      running.abort();
      clearTimeout(timer);
      if (stopped) return;
      setState((before) => ({ key, value: before.key === key ? before.value : undefined, problem }));
      timer = setTimeout(connect, refreshMs);
    }

    void connect();
    return () => {
      stopped = true;
      running.abort();
      clearTimeout(timer);
      setState((before) => ({ ...before, flowing: false }));
    };
  }, [key, watched, change]);

  return state.key === key ? state : {};
}
