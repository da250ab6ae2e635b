import { Eye, Upload } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { link } from "../../address";
import { Problem } from "../../api/client";
import { membersOf } from "../../api/json";
import { typingPauseMs } from "../../api/preview";
import { Button, LinkButton } from "../../ui/button";
import { View } from "../../ui/layout";
import { useLeavingQuestion } from "../../ui/leaving";
import { checkedName } from "../../ui/settings";
import { count } from "../../words";
import { CollectionField } from "../records/editor";
import { trailTo } from "../records/records";
import { carriedOver, type FileColumn, FileColumns, withSuggested } from "./columns";
import { type Plan, useImport } from "./job";
import { csv, optionFields, planOf, rareOptions, readingOptions } from "./options";
import { Consequences, Report } from "./report";

/** A preview sends the whole file, so a larger one is sent again only when one asks. */
const eagerBytesMax = 4 << 20;
const columnsMax = 200;
/** Columns are learnt by a dry run into this, since a real collection's rules could refuse every row. */
const withoutRules = "columns-of-a-file";

/** How the file is cut into columns. With other options, its columns have to be learnt again. */
const layoutOf = ({ file, type, options }: Plan) =>
  JSON.stringify([file.name, file.size, file.lastModified, type, options.charset, options.header_line]);

export function ImportFile({ collection }: { collection: string }) {
  const form = useRef<HTMLFormElement>(null);
  const timer = useRef<number>(undefined);
  const layout = useRef("");
  const [columns, setColumns] = useState<FileColumn[]>([]);
  // A preview begins after a pause, and must go by the columns as they are then.
  const latest = useRef(columns);
  const [error, setError] = useState<string>();
  const { job, start, stop, drop } = useImport();
  const writing = job?.progress && !job.isDryRun;
  useLeavingQuestion("Stop the import?", Boolean(writing) && "Leaving stops it. The rows that were written stay.");

  function choose(chosen: FileColumn[]) {
    latest.current = chosen;
    setColumns(chosen);
  }

  function plan(): Plan | undefined {
    const values = new FormData(form.current ?? undefined);
    const file = values.get("file");
    setError(undefined);
    if (!(file instanceof File) || !file.name) return;
    try {
      return planOf(file, checkedName(String(values.get("collection")), "collection"), values, latest.current);
    } catch (problem) {
      setError(Problem.from(problem).message);
    }
  }

  /** With nothing asked of them. False if the file could not be read. */
  async function learnColumns(wanted: Plan): Promise<boolean> {
    const options = { ...wanted.options, types: null, data_field: null, mode: null, if_seq: null, on_error: "skip" };
    const records = (await start({ ...wanted, collection: withoutRules, idFields: [], options }, true))?.records;
    if (!records) return false;
    const names = new Set(records.flatMap(({ data }) => [...membersOf(data).keys()]));
    choose(carriedOver(latest.current, [...names].slice(0, columnsMax)));
    layout.current = layoutOf(wanted);
    return true;
  }

  async function preview(): Promise<void> {
    const wanted = plan();
    if (!wanted) return;
    if (layoutOf(wanted) !== layout.current) return (await learnColumns(wanted)) ? preview() : undefined;
    const result = await start(wanted, true);
    // JSON says its own types.
    const typed = withSuggested(latest.current, wanted.type === csv ? result?.suggested_types : {});
    if (typed === latest.current) return;
    choose(typed);
    return preview();
  }

  useEffect(() => () => clearTimeout(timer.current), []);

  const hints = [job?.problem, ...(job?.problem?.errors ?? [])].map((each) => each?.hint).join();
  useEffect(() => {
    const isCalledFor = rareOptions.some(({ name }) => hints.includes(name));
    if (isCalledFor) form.current?.querySelector("details")?.setAttribute("open", "");
  }, [hints]);

  function changed(event: Event) {
    // What is imported is always what was previewed.
    drop();
    clearTimeout(timer.current);
    const isNewFile = (event.target as HTMLInputElement).type === "file";
    const size = form.current?.querySelector<HTMLInputElement>("[type=file]")?.files?.[0]?.size ?? 0;
    if (isNewFile || size <= eagerBytesMax) timer.current = setTimeout(preview, typingPauseMs);
  }

  /** Or choosing it again, once it is mended, would be no change to the browser. */
  function forgetFile(event: Event) {
    (event.currentTarget as HTMLInputElement).value = "";
    drop();
  }

  const previewed = job?.isDryRun ? job.result : undefined;
  function write() {
    const wanted = plan();
    if (!wanted) return;
    if (wanted.options.mode === "sync") wanted.options.at_most = String(previewed?.deleted ?? 0);
    void start(wanted, false);
  }

  return (
    <View
      title="Import a file"
      trail={trailTo(collection)}
      about="CSV, NDJSON or a JSON array. Each row makes a record, or changes the one with its id."
    >
      <form ref={form} class="form whole" onInput={changed} onSubmit={(event) => event.preventDefault()}>
        <fieldset class="card" disabled={Boolean(writing)}>
          <div class="fields">
            <div class="field">
              <label for="field-file">File</label>
              <input id="field-file" name="file" type="file" onClick={forgetFile} />
            </div>
            <CollectionField initial={collection} error={error} />
            {optionFields(readingOptions, hints)}
          </div>
          {columns.length > 0 && <FileColumns columns={columns} choose={choose} />}
          <details>
            <summary>More settings</summary>
            <div class="fields">{optionFields(rareOptions, hints)}</div>
          </details>
        </fieldset>
      </form>
      {job && <Report job={job} stop={stop} />}
      {job && previewed && <Consequences plan={job.plan} result={previewed} />}
      <div class="row">
        {job?.result && !job.isDryRun ? (
          <LinkButton look="primary" href={link(["records", job.plan.collection])}>
            See the records
          </LinkButton>
        ) : (
          <>
            <Button look="primary" icon={Upload} run={previewed && write}>
              Import {previewed && count(previewed.written, "record")}
              {previewed && previewed.deleted > 0 && ` and delete ${count(previewed.deleted, "other")}`}
            </Button>
            <Button icon={Eye} run={writing ? undefined : preview}>
              Preview
            </Button>
          </>
        )}
      </div>
    </View>
  );
}
