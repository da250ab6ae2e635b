import { pathOf, type Query } from "../address";
import { Store } from "../store";
import { decode } from "./json";
import { endSession, type Scope, scope, token } from "./session";
import type { List } from "./shapes";

export interface BadRow {
  line: number;
  detail: string;
  hint?: string;
}

/** Why something was refused. A `status` of zero means that no reply came. */
export class Problem extends Error {
  status = 0;
  code = "";
  hint = "";
  /** The dotted path of the field at fault, if one is. */
  field = "";
  /** An import's bad rows. */
  errors: BadRow[] = [];
  /** For a change that was refused as too large: how many records it would touch. */
  count = 0;

  constructor(detail: string, facts: Partial<Omit<Problem, keyof Error | "inFull">> = {}) {
    super(detail);
    Object.assign(this, facts);
  }

  /** With its hint. */
  get inFull(): string {
    return this.hint ? `${this.message.replace(/\.$/, "")}. ${this.hint}` : this.message;
  }

  static from(error: unknown): Problem {
    if (error instanceof Problem) return error;
    return new Problem("The server can't be reached.", { hint: "Check that outboxd runs, and the network to it." });
  }
}

/** Relative, so that the page also works under a proxy's path prefix. */
export const api = (parts: string[], query?: Query) => pathOf(["v1", ...parts], query);

function problemOf(status: number, text: string): Problem {
  try {
    const { detail, code = "", hint = "", field = "", errors = [], count = 0 } = JSON.parse(text);
    if (detail) return new Problem(detail, { status, code, hint, field, errors, count });
  } catch {
    // A proxy in between answers with its own page.
  }
  return new Problem(`The server answered with status ${status}.`, { status });
}

/** The problem in a reply that is no success. If that is the session's token, the session ends. */
export function refusal(status: number, text: string, bearer: string | null): Problem {
  const problem = problemOf(status, text);
  if (status === 401 && bearer === token.value) endSession(`${problem.message}, so you were signed out.`);
  return problem;
}

export const authorization = (bearer: string | null): Record<string, string> =>
  bearer ? { Authorization: `Bearer ${bearer}` } : {};

/** Throws a `Problem` unless the server answers with success. */
export async function request(path: string, options: RequestInit = {}, bearer = token.value): Promise<Response> {
  const headers = { ...options.headers, ...authorization(bearer) };
  const reply = await fetch(path, { ...options, headers, cache: "no-store" });
  if (!reply.ok) throw refusal(reply.status, await reply.text().catch(() => ""), bearer);
  if (!options.method && bearer === token.value) scope.set((reply.headers.get("Token-Scope") as Scope) ?? "admin");
  return reply;
}

export const get = async <T>(path: string, signal?: AbortSignal) =>
  decode<T>(await (await request(path, { signal })).text());

/** Every item of a list that is known to be short. */
export async function getAll<Item>(parts: string[], signal?: AbortSignal): Promise<Item[]> {
  const items: Item[] = [];
  for (let cursor: string | null = ""; cursor !== null; ) {
    const page: List<Item> = await get(api(parts, { limit: 1000, cursor }), signal);
    items.push(...page.items);
    cursor = page.next_cursor;
  }
  return items;
}

// A proxy that compresses a reply makes its tag a weak one, which If-Match does not take.
export const versionOf = (reply: Response) => reply.headers.get("ETag")?.replace(/^W\//, "");

/** Rises after each action, which makes every view load afresh. */
export const changes = new Store(0);

export const loadAfresh = () => changes.set(changes.value + 1);

/** A string goes as it is, anything else as JSON. */
export async function send<T>(method: string, path: string, body: object | string = {}, headers = {}): Promise<T> {
  const reply = await request(path, { method, headers, body: typeof body === "string" ? body : JSON.stringify(body) });
  const text = await reply.text();
  loadAfresh();
  return decode<T>(text || "null");
}

/** Makes an action only count, and give the `through` with which it touches no more than that. */
export const countNow = { dry_run: true, through: "now" };

export const post = <T>(parts: string[], body?: object) => send<T>("POST", api(parts), body);
