import type { Query } from "../../address";
import { api, get, request } from "../../api/client";
import type { List } from "../../api/shapes";
import { ask } from "../../ui/dialog";
import { download } from "../../ui/download";
import { Field } from "../../ui/field";
import { size } from "../../words";
import { listOf } from "./fields";

const styles: Record<string, Query> = {
  point: { format: "csv" },
  comma: { format: "csv", separator: "semicolon", decimal: "comma" },
  ndjson: {},
};

/** The column `id` gives way to a field of that name, which `@id` never does. */
async function idColumnOf(collection: string, matching: Query, columns: string[]): Promise<string> {
  if (columns.includes("id")) return "@id";
  const withField = api(["records", collection], { ...matching, "where.id[exists]": "true", limit: 1 });
  const found = await get<List<unknown>>(withField).catch(() => undefined);
  return found?.items.length === 0 && !found.next_cursor ? "id" : "@id";
}

export function exportRecords(collection: string, matching: Query, sort: string, columns: string[]): void {
  ask({
    title: `Export ${collection}`,
    body: (
      <>
        <p>The file gets every record that matches, not only this page.</p>
        <Field
          name="style"
          label="Format"
          choices={[
            ["point", "CSV, with commas and 1234.5"],
            ["comma", "CSV, with semicolons and 1234,5"],
            ["ndjson", "NDJSON, whole records with their types"],
          ]}
        />
        <Field
          name="shown"
          label="Columns of a CSV file"
          choices={[
            ["yes", "Those in the table"],
            ["", "Every field"],
          ]}
        />
      </>
    ),
    action: {
      label: "Export",
      async run(form) {
        const style = styles[String(form.get("style"))];
        const fields =
          style?.format && form.get("shown")
            ? listOf([await idColumnOf(collection, matching, columns), ...columns])
            : null;
        const file = await (await request(api(["export", collection], { ...matching, sort, ...style, fields }))).blob();
        download(file, `${collection}.${style?.format ?? "ndjson"}`);
        return `Exported ${size(file.size)}.`;
      },
    },
  });
}
