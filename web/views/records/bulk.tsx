// Changing or deleting all the records that a filter finds. They are counted first, and the answer covers those alone.
import { useState } from "preact/hooks";
import type { Query } from "../../address";
import { api, get, Problem, send } from "../../api/client";
import { compacted, type JsonText, objectOf } from "../../api/json";
import type { Status } from "../../api/shapes";
import { Json } from "../../ui/code";
import { ask, type Question } from "../../ui/dialog";
import { inLine } from "../../ui/exact";
import { reached, Shortfall, type Told, Warning } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { checkedJson } from "../../ui/settings";
import { count, listed, number } from "../../words";
import { type Conditions, inWords } from "./conditions";
import { type KnownField, labelOf, leavesOf, typeAt } from "./fields";
import { TypedInput, typedIn } from "./typed";

export interface Selection {
  collection: string;
  prefix: string;
  conditions: Conditions;
}

interface Result {
  matched: number;
  changed: number;
}

const records = (amount: number) => count(amount, "record");

const noneMatch = new Shortfall("No records match.");

/** Counts, and gives a way to act on no record that was written after the count. */
async function counting(method: string, { collection, prefix, conditions }: Selection, body = "") {
  const { clock } = await get<Status>(api(["status"]));
  const unchangedSince = "where.@updated_at[lte]";
  const query = { prefix, ...conditions, [unchangedSince]: [...(conditions[unchangedSince] ?? []), clock.now] };
  const run = (more: Query) => send<Result>(method, api(["records", collection], { ...query, ...more }), body);
  const counted = await run({ dry_run: "true" });
  return { ...counted, act: async () => (await run({ at_most: counted.matched })).changed };
}

function Which({ of: { collection, prefix, conditions } }: { of: Selection }) {
  const words = [...(prefix ? [`the id starts with ${inLine(prefix)}`] : []), ...inWords(conditions)];
  if (words.length === 0) return <Warning>There is no filter, so that is every record of {collection}.</Warning>;
  return <p>All in which {listed(words)}, not only those on this page.</p>;
}

const later = "One that is written from now on is left alone. That can't be undone.";

export async function deleteMatching(selection: Selection): Promise<Told | undefined> {
  const { changed, act } = await counting("DELETE", selection);
  if (changed === 0) return noneMatch;
  ask({
    title: `Delete ${records(changed)} of ${selection.collection}?`,
    body: (
      <>
        <Which of={selection} />
        <p>Destinations hear of each. {later}</p>
      </>
    ),
    action: {
      label: "Delete",
      danger: true,
      run: () => act().then((done) => reached(done, changed, `Deleted ${records(done)}.`)),
    },
  });
}

function ChangeFields({ fields }: { fields: KnownField[] }) {
  const [path, setPath] = useState("");
  return (
    <>
      <div onInput={(event) => setPath((event.target as HTMLInputElement).value)}>
        <Field name="path" label="Field" suggestions={leavesOf(fields).filter((each) => labelOf(each) === each)} />
      </div>
      <TypedInput type={typeAt(fields, path)} label="New value" />
      <Field name="remove" label="Take the field away instead" control="checkbox" />
      <details>
        <summary>As JSON, for several fields and exact types</summary>
        <Field name="patch" label="Merge patch" control="lines" placeholder='{"price": 2.50, "offer": null}' />
      </details>
    </>
  );
}

/** A dot leads into an object, unless it is part of a field's name. */
function patchAt(fields: KnownField[], path: string, value: JsonText): JsonText {
  const parent = fields
    .filter((field) => field.type === "object" && path.startsWith(`${field.path}.`))
    .sort((a, b) => b.path.length - a.path.length)[0];
  const member = objectOf([[parent ? path.slice(parent.path.length + 1) : path, value]]);
  return parent ? patchAt(fields, parent.path, member) : member;
}

function patchOf(fields: KnownField[], form: FormData): JsonText {
  const [path = "", patch = ""] = ["path", "patch"].map((name) => String(form.get(name)));
  if (Boolean(path) === Boolean(patch.trim())) throw new Problem("Give either a field or a merge patch.");
  if (!path) return compacted(checkedJson(patch, ""));
  if (form.get("remove")) return patchAt(fields, path, "null");
  const type = typeAt(fields, path);
  const text = typedIn(form, type);
  if (type === "list" || type === "object") return patchAt(fields, path, checkedJson(text, ""));
  const isLiteral = type === "mixed" && /^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(text);
  return patchAt(fields, path, isLiteral || type === "number" || type === "boolean" ? text : JSON.stringify(text));
}

async function countChange(selection: Selection, patch: JsonText): Promise<Told | Question> {
  const { matched, changed, act } = await counting("PATCH", selection, patch);
  if (changed === 0)
    return matched === 0 ? noneMatch : new Shortfall("Every record that matches is like that already.");
  return {
    title: `Change ${records(changed)} of ${selection.collection}?`,
    body: (
      <>
        <Which of={selection} />
        <Json text={patch} />
        <p>
          {matched > changed && `Another ${number(matched - changed)} are like that already. `}
          {later}
        </p>
      </>
    ),
    action: {
      label: "Change",
      danger: true,
      run: () => act().then((done) => reached(done, changed, `Changed ${records(done)}.`)),
    },
  };
}

export function changeMatching(selection: Selection, fields: KnownField[]): void {
  ask({
    title: "Change the records that match",
    body: <ChangeFields fields={fields} />,
    action: {
      label: "Count them",
      onlyLooks: true,
      run: async (form) => countChange(selection, patchOf(fields, form)),
    },
  });
}
