// Checking a file and importing it. The server reads the file each time; the page never does.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Query } from "../../address";
import { api, type BadRow, loadAfresh, Problem } from "../../api/client";
import { decode, type JsonText } from "../../api/json";
import { upload } from "../../api/upload";
import { toast } from "../../ui/feedback";

export interface Result {
  written: number;
  created: number;
  updated: number;
  deleted: number;
  removed_fields?: Record<string, number>;
  suggested_types?: Record<string, string>;
  conflicted?: number;
  conflicts?: { id: string }[];
  unchanged: number;
  skipped: number;
  errors: BadRow[];
  passed_over?: { line: number; text: string }[];
  /** Only in a dry run. */
  records?: { id: string; data: JsonText }[];
}

export interface Plan {
  file: File;
  collection: string;
  type: string;
  /** None means that ids are made from the rows. */
  idFields: string[];
  options: Query;
}

export interface Job {
  plan: Plan;
  isDryRun: boolean;
  /** While it runs: the bytes that have gone, and then the rows that are written. */
  progress?: { unit: "bytes" | "rows"; done: number; total: number };
  result?: Result;
  problem?: Problem;
}

export function pathOf({ collection, idFields, options }: Plan, more: Query): string {
  const ids = idFields.map((name) => `&id_field=${encodeURIComponent(name)}`).join("");
  return api(["import", collection], { ...options, ...more, auto_id: ids ? null : "true" }) + ids;
}

const again = "Rows that were written stay. Import the same file again to finish: it makes no event twice.";

/** A line of a reply with progress may be a problem, although the reply began as a success. */
function resultIn(line: JsonText): Result {
  const last = decode<Result & { detail?: string; hint?: string }>(line);
  if (last.written === undefined)
    throw new Problem(last.detail ?? "The import was cut short.", { hint: last.hint ?? again });
  return last;
}

/** One job at a time: starting one ends the one before, and so does leaving the view. */
export function useImport() {
  const [job, setJob] = useState<Job>();
  const running = useRef<AbortController>(undefined);
  const isWriting = useRef(false);
  isWriting.current = Boolean(job?.progress && !job.isDryRun);
  useEffect(
    () => () => {
      running.current?.abort();
      if (isWriting.current) toast(`The import stopped, since you left it. ${again}`, true);
    },
    [],
  );

  function drop(then?: Job) {
    running.current?.abort();
    setJob(then);
  }

  async function start(plan: Plan, isDryRun: boolean): Promise<Result | undefined> {
    const { file, type } = plan;
    drop({ plan, isDryRun, progress: { unit: "bytes", done: 0, total: file.size } });
    running.current = new AbortController();
    const { signal } = running.current;
    const outcome: Pick<Job, "result" | "problem"> = await upload(
      pathOf(plan, { [isDryRun ? "dry_run" : "progress"]: "true" }),
      {
        file,
        type,
        signal,
        sent: (done) => setJob({ plan, isDryRun, progress: { unit: "bytes", done, total: file.size } }),
        heard(line) {
          const { done, total } = JSON.parse(line);
          if (total) setJob({ plan, isDryRun, progress: { unit: "rows", done, total } });
        },
      },
    )
      .then((line) => ({ result: resultIn(line) }))
      .catch((error) => ({ problem: Problem.from(error) }));
    if (signal.aborted) return;
    setJob({ plan, isDryRun, ...outcome });
    if (!isDryRun) loadAfresh();
    return outcome.result;
  }

  const stop = () =>
    job && drop({ plan: job.plan, isDryRun: false, problem: new Problem("You stopped the import.", { hint: again }) });
  return { job, start, stop, drop };
}
