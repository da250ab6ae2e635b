// What is asked of a file's columns. It outlasts reading the file in another way, and choosing a mended one.
import { Exact, inLine } from "../../ui/exact";

export interface FileColumn {
  name: string;
  isId: boolean;
  /** Empty means as it is, and undefined that nobody has said. */
  type?: string;
  /** It was to make the id, and this file lacks it. It stays, so that ids are never made from the rows unasked. */
  isMissing?: boolean;
}

/** The columns `names`, with what was asked of those `before`. */
export function carriedOver(before: FileColumn[], names: string[]): FileColumn[] {
  const named = (name: string) => before.find((column) => column.name === name);
  // Another encoding spells a name otherwise, in its letters beyond ASCII.
  const skeleton = (name: string) => name.replace(/[^ -~]+/g, "?").toLowerCase();
  const respelt = (name: string) =>
    before.find((column) => !names.includes(column.name) && skeleton(column.name) === skeleton(name));
  const origins = names.map((name) => named(name) ?? respelt(name));
  const hasId = before.some(({ isId }) => isId);
  return [
    ...names.map((name, index) => {
      const { isId = !hasId && name.toLowerCase() === "id", type } = origins[index] ?? {};
      return { name, isId, type };
    }),
    ...before.filter((column) => column.isId && !origins.includes(column)).map((id) => ({ ...id, isMissing: true })),
  ];
}

/** Gives `columns` itself if the suggestions change nothing. */
export function withSuggested(columns: FileColumn[], suggested: Record<string, string> = {}): FileColumn[] {
  const takes = ({ name, isId, type }: FileColumn) => !isId && type === undefined && Object.hasOwn(suggested, name);
  if (!columns.some(takes)) return columns;
  return columns.map((column) => (takes(column) ? { ...column, type: suggested[column.name] } : column));
}

const types = ["string", "number", "date", "boolean", "json"];

export function FileColumns({ columns, choose }: { columns: FileColumn[]; choose: (columns: FileColumn[]) => void }) {
  const change = (column: FileColumn, asked: Partial<FileColumn>) =>
    choose(
      columns
        .map((each) => (each === column ? { ...each, ...asked } : each))
        .filter(({ isId, isMissing }) => isId || !isMissing),
    );
  return (
    <fieldset class="file-columns">
      <legend>
        <strong>Columns</strong>{" "}
        <span class="muted">Tick those that make the id. With none ticked, ids are made from the rows.</span>
      </legend>
      {columns.map((column) => (
        <div key={column.name}>
          <label>
            <input type="checkbox" checked={column.isId} onInput={() => change(column, { isId: !column.isId })} />
            <Exact text={column.name} />
          </label>
          {column.isMissing ? (
            <span class="error">Not in this file</span>
          ) : (
            <select
              aria-label={`Type of ${inLine(column.name)}`}
              value={column.type ?? ""}
              onInput={(event) => change(column, { type: event.currentTarget.value })}
            >
              <option value="">As it is</option>
              {types.map((type) => (
                <option key={type}>{type}</option>
              ))}
            </select>
          )}
        </div>
      ))}
    </fieldset>
  );
}
