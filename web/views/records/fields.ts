// The fields of records, as the columns of a table.
import { elementsOf, type JsonText, membersOf } from "../../api/json";
import type { StoredRecord } from "../../api/shapes";

export const times: Record<string, string> = { "@created_at": "Created", "@updated_at": "Updated" };

export const labelOf = (path: string) => (path.startsWith("@") && times[path]) || path;

const offeredMax = 200;
const depthMax = 3;

export type Values = Map<string, JsonText>;

/** A record's values by dotted path, those inside its objects too. */
export function valuesOf(data: JsonText, above: string[] = [], values: Values = new Map()): Values {
  for (const [name, value] of membersOf(data)) {
    values.set([...above, name].join("."), value);
    if (value.startsWith("{") && above.length + 1 < depthMax) valuesOf(value, [...above, name], values);
  }
  return values;
}

/** Also for a path that is deeper than `valuesOf` goes, or leads into a list. */
export function valueAt(values: Values, path: string): JsonText | undefined {
  const dot = path.lastIndexOf(".");
  if (values.has(path) || dot < 0) return values.get(path);
  const [parent, step] = [valueAt(values, path.slice(0, dot)), path.slice(dot + 1)];
  if (parent?.startsWith("[")) return elementsOf(parent)[Number(step)];
  return parent?.startsWith("{") ? membersOf(parent).get(step) : undefined;
}

export const isNumber = (value?: JsonText) => /^-?\d/.test(value ?? "");

export interface KnownField {
  path: string;
  /** Wherever it has a value. */
  numeric: boolean;
  /** It is an object, whose members are fields too. */
  nests: boolean;
}

/** Records need no schema, so their fields are learnt from some of them. */
export function fieldsOf(records: Pick<StoredRecord, "data">[]): KnownField[] {
  const seen = new Map<string, JsonText[]>();
  for (const { data } of records) {
    for (const [path, value] of valuesOf(data)) {
      if (!seen.has(path) && seen.size < offeredMax) seen.set(path, []);
      if (value !== "null") seen.get(path)?.push(value);
    }
  }
  return Array.from(seen, ([path, values]) => ({
    path,
    numeric: values.length > 0 && values.every(isNumber),
    nests: values.length > 0 && values.every((value) => value.startsWith('{"')),
  }));
}

const usualColumns = 6;

export const usualColumnsOf = (fields: KnownField[]) => [
  ...fields
    .filter(({ path, nests }) => !nests && path !== "id")
    .slice(0, usualColumns)
    .map(({ path }) => path),
  "@updated_at",
];

/** With commas between, or as JSON where a name would not survive that. An export's `fields` is written the same. */
export const listOf = (paths: string[]) =>
  paths.length === 0 || paths.some((path) => /,|^[[\s]|\s$|^$/.test(path)) ? JSON.stringify(paths) : paths.join(",");

export function pathsIn(list: string): string[] {
  try {
    return [...new Set<string>(list.startsWith("[") ? JSON.parse(list).map(String) : list.split(","))];
  } catch {
    return [];
  }
}

/** `sort`, `sum` and `group_by` have no way to name the others. */
export const canBeNamed = (path: string) => !/,|^[-\s]|\s$|^$|\*/.test(path);
