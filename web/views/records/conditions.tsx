// The conditions on a list of records. The address holds them as the API takes them: `where.total[gte]=100`.
import { X } from "lucide-preact";
import { amended, listsIn } from "../../address";
import { firstPage } from "../../api/resource";
import { Exact, inLine } from "../../ui/exact";
import { labelOf } from "./fields";

/** A name may have several values, all of which must hold. */
export type Conditions = Record<string, string[]>;

export const conditionsIn = (query: URLSearchParams): Conditions =>
  Object.fromEntries(Object.entries(listsIn(query)).filter(([name]) => /^where(\.|$)/.test(name)));

export const operatorWords: Record<string, string> = {
  "": "is",
  not: "is not",
  in: "is one of",
  gt: "is over",
  gte: "is at least",
  lt: "is under",
  lte: "is at most",
  after: "is after",
  before: "is before",
  contains: "is a list with",
  exists: "is present:",
};

function wordsOf(name: string): string {
  if (name === "where") return "where";
  const [, path = "", operator = ""] = /^where\.(.*?)(?:\[([a-z]+)\])?$/s.exec(name) ?? [];
  return `${inLine(labelOf(path))} ${operatorWords[operator] ?? operator}`;
}

const eachOf = (conditions: Conditions) =>
  Object.entries(conditions).flatMap(([name, values]) =>
    values.map((value) => ({ name, value, others: values.filter((other) => other !== value) })),
  );

export const inWords = (conditions: Conditions) =>
  eachOf(conditions).map(({ name, value }) => `${wordsOf(name)} ${inLine(value) || "empty"}`);

export function Chips({ conditions }: { conditions: Conditions }) {
  if (Object.keys(conditions).length === 0) return null;
  return (
    <ul class="chips" aria-label="Conditions">
      {eachOf(conditions).map(({ name, value, others }) => (
        <li key={`${name}=${value}`}>
          <span>
            {wordsOf(name)} {value ? <Exact text={value} /> : "empty"}
          </span>
          <a
            href={amended({ [name]: others, ...firstPage })}
            aria-label={`Remove: ${wordsOf(name)} ${value || "empty"}`}
          >
            <X />
          </a>
        </li>
      ))}
    </ul>
  );
}
