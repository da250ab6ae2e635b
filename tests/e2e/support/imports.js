// Sending imports, and making large ones.
import assert from "node:assert/strict";
import { range } from "./process.js";

const contentTypes = { csv: "text/csv", ndjson: "application/x-ndjson", json: "application/json" };

/** `target` is the collection, with any query. Gives the whole reply. */
export const sendImport = (box, format, target, body) =>
  box.request("POST", `/v1/import/${target}`, body, { "Content-Type": contentTypes[format] });

/** Rows `r0`, `r1`, … as NDJSON, each with the fields that `more` gives for its number. */
export const ndjsonRows = (count, more = () => ({})) =>
  range(count)
    .map((n) => `${JSON.stringify({ id: `r${n}`, ...more(n) })}\n`)
    .join("");

/** A collection as `{id: record}`. */
export const recordsOf = async (box, collection) =>
  Object.fromEntries((await box.list(`/v1/records/${collection}`)).map(({ id, data }) => [id, data]));

/** Imports the file, and demands that its dry run said the same. */
export async function load(box, format, target, file) {
  const { dry_run, records, ...foreseen } = (await sendImport(box, format, `${target}&dry_run=true`, file)).json;
  const { json } = await sendImport(box, format, target, file);
  assert.deepEqual(json, foreseen);
  const stored = await recordsOf(box, target.split("?")[0]);
  for (const { id, data } of records) assert.deepEqual(stored[id], data);
  return json;
}

export const counts = ({ created, updated, deleted, unchanged }) => [created, updated, deleted, unchanged];
