// A destination as it is when a question is asked. The answer applies to those settings alone.
import { api, Problem, request, send, versionOf } from "../../api/client";
import type { Lane } from "../../api/shapes";

export interface Current {
  lane: Lane;
  isIndex: boolean;
  /** Fails if the destination has been changed, deleted or made again since. */
  change<T>(method: string, path: string, body?: object | string): Promise<T>;
}

export async function readCurrent(name: string): Promise<Current> {
  const reply = await request(api(["destinations", name]));
  const headers = { "If-Match": versionOf(reply) ?? "*" };
  const stored = await reply.json();
  return {
    lane: stored.status,
    isIndex: "collections" in stored,
    change: <T>(method: string, path: string, body?: object | string) =>
      send<T>(method, path, body, headers).catch((error) => {
        if (Problem.from(error).code !== "version_conflict") throw error;
        const hint = "Close this, and look at it again.";
        throw new Problem(`${name} was changed or deleted meanwhile, so nothing was done.`, { status: 412, hint });
      }),
  };
}
