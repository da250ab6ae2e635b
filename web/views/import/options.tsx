// How a file is to be read. Each field is named after the parameter that it sets.
import { Field, type FieldProps } from "../../ui/field";
import type { FileColumn } from "./columns";
import type { Plan } from "./job";

export const csv = "text/csv";

function typeOf(file: File): string {
  if (/\.(ndjson|jsonl)$/i.test(file.name)) return "application/x-ndjson";
  return /\.json$/i.test(file.name) ? "application/json" : csv;
}

export const readingOptions: FieldProps[] = [
  {
    name: "mode",
    label: "Stored records",
    choices: [
      ["", "CSV merges, JSON replaces"],
      ["merge", "Keep their other fields"],
      ["replace", "Are replaced"],
      ["sync", "Are deleted if the file lacks them"],
    ],
  },
  {
    name: "on_error",
    label: "A bad row",
    choices: [
      ["", "Refuses the whole file"],
      ["skip", "Is skipped"],
    ],
  },
  {
    name: "notify",
    label: "Destinations",
    choices: [
      ["", "Hear of each record"],
      ["false", "Only search hears"],
    ],
  },
];

const guessed: [string, string] = ["", "As the file shows"];

export const rareOptions: FieldProps[] = [
  {
    name: "format",
    label: "Format",
    choices: [
      ["", "By the file's name"],
      [csv, "CSV"],
      ["application/x-ndjson", "NDJSON"],
      ["application/json", "A JSON array"],
    ],
  },
  { name: "charset", label: "Encoding", placeholder: "UTF-8", suggestions: ["windows-1252", "UTF-16", "Shift_JIS"] },
  { name: "decimal", label: "Numbers", choices: [guessed, ["point", "1,234.5"], ["comma", "1.234,5"]] },
  { name: "date_order", label: "Dates", choices: [guessed, ["dmy", "Day first"], ["mdy", "Month first"]] },
  { name: "header_line", label: "Line of the header", placeholder: "Found by itself" },
  {
    name: "totals",
    label: "A last row of totals",
    choices: [
      ["", "Is a bad row"],
      ["keep", "Is a record"],
    ],
  },
  { name: "data_field", label: "Field that holds the record", placeholder: "data, for an NDJSON export" },
  { name: "unescape", label: "It is a CSV export of outboxd", control: "checkbox" },
  { name: "if_seq", label: "Pass over records that have changed since this export", control: "checkbox" },
];

export function planOf(file: File, collection: string, values: FormData, columns: FileColumn[]): Plan {
  const { format, ...options } = Object.fromEntries(
    [...readingOptions, ...rareOptions].map(({ name }) => [name, String(values.get(name) ?? "").trim()]),
  );
  const types = columns.filter(({ type, isMissing }) => type && !isMissing).map(({ name, type }) => `${name}:${type}`);
  return {
    file,
    collection,
    type: format || typeOf(file),
    idFields: columns.filter(({ isId }) => isId).map(({ name }) => name),
    options: { ...options, types: types.join(",") },
  };
}

/** `hints` are the server's, which call an option by its name. */
export const optionFields = (options: FieldProps[], hints: string) =>
  options.map((option) => (
    <Field
      key={option.name}
      warning={hints.includes(option.name) ? `The message below calls this ${option.name}.` : undefined}
      {...option}
    />
  ));
