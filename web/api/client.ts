import { pathOf, type Query } from "../address";
import { Store } from "../store";
import { decode } from "./json";
import { signOut, token } from "./session";

/** Why something was refused. A `status` of zero means that no reply came. */
export class Problem extends Error {
  status = 0;
  code = "";
  hint = "";
  /** The dotted path of the field at fault, if one is. */
  field = "";

  constructor(detail: string, facts: Partial<Pick<Problem, "status" | "code" | "hint" | "field">> = {}) {
    super(detail);
    Object.assign(this, facts);
  }

  static from(error: unknown): Problem {
    if (error instanceof Problem) return error;
    return new Problem("The server can't be reached.", { hint: "Check that outboxd runs, and the network to it." });
  }
}

/** Relative, so that the page also works under a proxy's path prefix. */
export const api = (parts: string[], query?: Query) => pathOf(["v1", ...parts], query);

async function problemOf(reply: Response): Promise<Problem> {
  // A proxy in between answers with its own page.
  const body = await reply.json().catch(() => null);
  const { detail = `The server answered with status ${reply.status}.`, code = "", hint = "", field = "" } = body ?? {};
  return new Problem(detail, { status: reply.status, code, hint, field });
}

/** Throws a `Problem` unless the server answers with success. */
export async function request(path: string, options: RequestInit = {}, bearer = token.value): Promise<Response> {
  const headers: HeadersInit = bearer ? { Authorization: `Bearer ${bearer}` } : {};
  const reply = await fetch(path, { ...options, headers, cache: "no-store" });
  if (reply.ok) return reply;
  if (reply.status === 401 && bearer === token.value) signOut();
  throw await problemOf(reply);
}

/** Rises after each action, which makes every view load afresh. */
export const changes = new Store(0);

/** A string goes as it is, anything else as JSON. */
export async function send<T>(method: string, path: string, body: object | string = {}): Promise<T> {
  const reply = await request(path, { method, body: typeof body === "string" ? body : JSON.stringify(body) });
  const text = await reply.text();
  changes.set(changes.value + 1);
  return decode<T>(text || "null");
}

export const post = <T>(parts: string[], body?: object) => send<T>("POST", api(parts), body);
