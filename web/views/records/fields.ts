// The fields of records, as the columns of a table.
import { elementsOf, type JsonText, membersOf } from "../../api/json";
import type { StoredRecord } from "../../api/shapes";

export const times: Record<string, string> = { "@created_at": "Created", "@updated_at": "Updated" };

/** What a record has beside its data. */
export const ownLabels: Record<string, string> = { ...times, "@source": "Source" };

export const labelOf = (path: string) => (path.startsWith("@") && ownLabels[path]) || path;

const offeredMax = 200;
const depthMax = 3;

export type Values = Map<string, JsonText>;

/** A record's values by dotted path, those inside its objects too. */
function valuesOf(data: JsonText, above: string[], values: Values): Values {
  for (const [name, value] of membersOf(data)) {
    values.set([...above, name].join("."), value);
    if (value.startsWith("{") && above.length + 1 < depthMax) valuesOf(value, [...above, name], values);
  }
  return values;
}

type Row = Pick<StoredRecord, "data" | "source">;

/** A copy has its source first. */
export const cellsOf = ({ data, source }: Row): Values =>
  valuesOf(data, [], new Map(source ? [["@source", JSON.stringify(source)]] : []));

/** Also for a path that is deeper than `valuesOf` goes, or leads into a list. */
export function valueAt(values: Values, path: string): JsonText | undefined {
  const dot = path.lastIndexOf(".");
  if (values.has(path) || dot < 0) return values.get(path);
  const [parent, step] = [valueAt(values, path.slice(0, dot)), path.slice(dot + 1)];
  if (parent?.startsWith("[")) return elementsOf(parent)[Number(step)];
  return parent?.startsWith("{") ? membersOf(parent).get(step) : undefined;
}

const isNumber = (value?: JsonText) => /^-?\d/.test(value ?? "");

const isTime = (value: JsonText) => /^"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[^"]*)?"$/.test(value);

/** `mixed` is also what is not known. The members of an `object` are fields too. */
export type FieldType = "number" | "time" | "boolean" | "text" | "list" | "object" | "mixed";

function typeOf(value: JsonText): FieldType {
  if (value.startsWith('"')) return isTime(value) ? "time" : "text";
  if (value.startsWith("[")) return "list";
  if (value.startsWith("{")) return value === "{}" ? "mixed" : "object";
  return isNumber(value) ? "number" : "boolean";
}

export interface KnownField {
  path: string;
  /** Wherever it has a value. */
  type: FieldType;
  /** Some of its values are numbers, so it has a sum. */
  hasNumbers: boolean;
}

/** Records need no schema, so their fields are learnt from some of them. */
export function fieldsOf(records: Row[]): KnownField[] {
  const seen = new Map<string, Set<FieldType>>();
  for (const record of records) {
    for (const [path, value] of cellsOf(record)) {
      if (!seen.has(path) && seen.size < offeredMax) seen.set(path, new Set());
      if (value !== "null" && value !== '""') seen.get(path)?.add(typeOf(value));
    }
  }
  return Array.from(seen, ([path, types]) => {
    const [type = "mixed", other] = types;
    return { path, type: other ? "mixed" : type, hasNumbers: types.has("number") };
  });
}

export const typeAt = (fields: KnownField[], path: string): FieldType =>
  Object.hasOwn(times, path) ? "time" : (fields.find((field) => field.path === path)?.type ?? "mixed");

/** Those with values of their own. */
export const leavesOf = (fields: KnownField[]) =>
  fields.filter(({ type }) => type !== "object").map(({ path }) => path);

const usualColumns = 6;

export const usualColumnsOf = (fields: KnownField[]) => [
  ...leavesOf(fields)
    .filter((path) => path !== "id")
    .slice(0, usualColumns),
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
