// The conditions on a list of records. The address holds them as the API takes them: `where.total[gte]=100`.
import { X } from "lucide-preact";
import { amend, amended } from "../../address";
import { firstPage } from "../../api/resource";
import { Exact, inLine } from "../../ui/exact";
import { Field } from "../../ui/field";
import { type KnownField, labelOf, times } from "./fields";

export type Conditions = Record<string, string>;

export const conditionsIn = (query: URLSearchParams): Conditions =>
  Object.fromEntries([...query].filter(([name]) => /^where(\.|$)/.test(name)));

const operators: [string, string][] = [
  ["", "is"],
  ["not", "is not"],
  ["in", "is one of"],
  ["gt", "is over"],
  ["gte", "is at least"],
  ["lt", "is under"],
  ["lte", "is at most"],
  ["after", "is after"],
  ["before", "is before"],
  ["contains", "is a list with"],
  ["exists", "is present (true or false)"],
];

function wordsOf(name: string): string {
  if (name === "where") return "where";
  const [, path = "", operator = ""] = /^where\.(.*?)(?:\[([a-z]+)\])?$/s.exec(name) ?? [];
  const words = operators.find(([known]) => known === operator)?.[1] ?? operator;
  return `${inLine(labelOf(path))} ${words.replace(/ \(.*/, ":")}`;
}

export function Chips({ conditions }: { conditions: Conditions }) {
  if (Object.keys(conditions).length === 0) return null;
  return (
    <ul class="chips" aria-label="Conditions">
      {Object.entries(conditions).map(([name, value]) => (
        <li key={name}>
          <span>
            {wordsOf(name)} <Exact text={value} />
          </span>
          <a href={amended({ [name]: null, ...firstPage })} aria-label={`Remove: ${wordsOf(name)} ${value}`}>
            <X />
          </a>
        </li>
      ))}
    </ul>
  );
}

/** A time with no zone is meant by the browser's clock. A date is left to the server, which takes the whole day. */
function instantOf(text: string): string {
  const local = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?$/.test(text);
  const time = local && new Date(text.replace(" ", "T"));
  return time && !Number.isNaN(time.getTime()) ? time.toISOString() : text;
}

export function AddCondition({ fields, conditions }: { fields: KnownField[]; conditions: Conditions }) {
  function add(event: SubmitEvent) {
    event.preventDefault();
    const form = event.target as HTMLFormElement;
    const [path, operator, value = "", where] = ["path", "operator", "value", "where"].map((name) =>
      String(new FormData(form).get(name)),
    );
    const isTime = operator === "after" || operator === "before" || Object.hasOwn(times, path ?? "");
    const text = operator === "exists" ? value || "true" : isTime ? instantOf(value) : value;
    // An address leaves out what is empty, so the empty string goes as a list of one.
    const condition = text ? { [`where.${path}${operator && `[${operator}]`}`]: text } : emptyText(path, operator);
    amend({ ...(path && condition), where, ...firstPage });
  }

  return (
    <form class="panel" onSubmit={add}>
      <div class="condition">
        <Field name="path" label="Field" suggestions={[...fields.map(({ path }) => path), ...Object.keys(times)]} />
        <Field name="operator" label="Condition" choices={operators} />
        <Field name="value" label="Value" />
        <button type="submit" class="button primary">
          Apply
        </button>
      </div>
      <details open={"where" in conditions}>
        <summary>As JSON, for alternatives and exact types</summary>
        <Field
          key={conditions.where}
          name="where"
          label="Filter"
          initial={conditions.where}
          placeholder='{"$or": [{"till": 1}, {"total": {"gte": 100}}]}'
        />
      </details>
    </form>
  );
}

const emptyText = (path?: string, operator?: string) => (operator ? {} : { [`where.${path}[in]`]: '[""]' });
