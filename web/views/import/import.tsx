import { Eye, Upload } from "lucide-preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { link } from "../../address";
import { Problem } from "../../api/client";
import { membersOf } from "../../api/json";
import { Button, LinkButton } from "../../ui/button";
import { View } from "../../ui/layout";
import { count } from "../../words";
import { CollectionField, checkedCollection } from "../records/editor";
import { trailTo } from "../records/records";
import { type Plan, useImport } from "./job";
import { FileColumns, optionFields, planOf, rareOptions, readingOptions } from "./options";
import { Report } from "./report";

/** A preview sends the whole file, so a larger one is sent again only when one asks. */
const eagerBytesMax = 4 << 20;
const typingPauseMs = 300;
const columnsMax = 200;
/** Columns are learnt by a dry run into this, since a real collection's rules could refuse every row. */
const withoutRules = "columns-of-a-file";

/** How the file is cut into columns. With other options, its columns have to be learnt again. */
const layoutOf = ({ file, type, options }: Plan) =>
  JSON.stringify([file.name, file.size, file.lastModified, type, options.charset, options.header_line]);

export function ImportFile({ collection }: { collection: string }) {
  const form = useRef<HTMLFormElement>(null);
  const timer = useRef<number>(undefined);
  const [known, setKnown] = useState({ layout: "", columns: [] as string[] });
  const [error, setError] = useState<string>();
  const { job, start, stop, drop } = useImport();
  const writing = job?.progress && !job.isDryRun;

  function plan(): Plan | undefined {
    const values = new FormData(form.current ?? undefined);
    const file = values.get("file");
    setError(undefined);
    if (!(file instanceof File) || !file.name) return;
    try {
      return planOf(file, checkedCollection(String(values.get("collection")).trim()), values);
    } catch (problem) {
      setError(Problem.from(problem).message);
    }
  }

  /** First with nothing asked of the columns, to learn what they are. */
  async function preview() {
    const wanted = plan();
    if (!wanted) return;
    const layout = layoutOf(wanted);
    if (layout === known.layout) return void start(wanted, true);
    const options = { ...wanted.options, types: null, data_field: null, mode: null, if_seq: null, on_error: "skip" };
    const records = (await start({ ...wanted, collection: withoutRules, idFields: [], options }, true))?.records;
    const names = new Set(records?.flatMap(({ data }) => [...membersOf(data).keys()]));
    if (records) setKnown({ layout, columns: [...names].slice(0, columnsMax) });
  }

  useEffect(() => void preview(), [known]);
  useEffect(() => () => clearTimeout(timer.current), []);
  useEffect(() => {
    if (!writing) return;
    const warn = (event: Event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [writing]);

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

  const previewed = job?.isDryRun ? job.result : undefined;
  const [target, setTarget] = useState(collection);
  function write() {
    const wanted = plan();
    if (!wanted) return;
    setTarget(wanted.collection);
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
              <input id="field-file" name="file" type="file" />
            </div>
            <CollectionField initial={collection} error={error} />
            {optionFields(readingOptions, hints)}
          </div>
          {known.columns.length > 0 && <FileColumns key={known.layout} columns={known.columns} />}
          <details>
            <summary>More settings</summary>
            <div class="fields">{optionFields(rareOptions, hints)}</div>
          </details>
        </fieldset>
      </form>
      {job && <Report job={job} stop={stop} />}
      <div class="row">
        {job?.result && !job.isDryRun ? (
          <LinkButton look="primary" href={link(["records", target])}>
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
