// An action applies to the version of its object that was shown, or to nothing.
import { Problem, send } from "./client";

/** Like `send`, but fails if the object has been changed, deleted or made again since. */
export type Pinned = <T>(method: string, path: string, body?: object | string) => Promise<T>;

/** The version of what is not there. */
export const absent = null;

/** The headers of a write that must replace this ETag, or else be the first. */
export const replacing = (version?: string | null): Record<string, string> =>
  version ? { "If-Match": version } : { "If-None-Match": "*" };

/** Only what cannot be read, such as a damaged record, has no `version`. */
export function pinned(what: string, version?: string | null): Pinned {
  return <T>(method: string, path: string, body?: object | string) =>
    send<T>(method, path, body, version === undefined ? {} : replacing(version)).catch((error) => {
      if (Problem.from(error).status !== 412) throw error;
      const hint = "Look at it again, as it is now.";
      throw new Problem(`${what} was changed or deleted meanwhile, so nothing was done.`, { status: 412, hint });
    });
}
