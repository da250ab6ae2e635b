import type { Query } from "../../address";
import { api, request } from "../../api/client";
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

/** `listed` is the list's conditions and its sort. */
export function exportRecords(collection: string, listed: Query, columns: string[]): void {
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
          style?.format && form.get("shown") ? listOf([columns.includes("id") ? "@id" : "id", ...columns]) : null;
        const file = await (await request(api(["export", collection], { ...listed, ...style, fields }))).blob();
        download(file, `${collection}.${style?.format ?? "ndjson"}`);
        return `Exported ${size(file.size)}.`;
      },
    },
  });
}
