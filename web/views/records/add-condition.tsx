// The form for one more condition. What it offers follows the type of the chosen field.
import { useState } from "preact/hooks";
import { amend, type Query } from "../../address";
import { Problem } from "../../api/client";
import { firstPage } from "../../api/resource";
import { today, yesterday } from "../../calendar";
import { Button } from "../../ui/button";
import { Field } from "../../ui/field";
import { type Conditions, operatorWords } from "./conditions";
import { type FieldType, type KnownField, labelOf, ownLabels, times, typeAt } from "./fields";
import { amountOf, checkedAmount, TypedInput, typedIn } from "./typed";

const comparisons = ["gt", "gte", "lt", "lte"];

/** These two take no value, and go as "is" and "is not" with an empty one. */
const emptiness: Record<string, { words: string; operator: string }> = {
  empty: { words: "is empty", operator: "" },
  filled: { words: "is not empty", operator: "not" },
};

const operators: Record<FieldType, string[]> = {
  number: ["", "not", "in", ...comparisons],
  time: ["", "not", "gte", "lte", "after", "before"],
  boolean: ["", "not"],
  text: ["", "not", "in", ...comparisons],
  list: ["contains"],
  object: [],
  mixed: ["", "not", "in", ...comparisons, "after", "before", "contains"],
};

const days: [string, () => string][] = [
  ["Today", today],
  ["Yesterday", yesterday],
  ["This month", () => today().slice(0, 7)],
];

function inputTypeOf(type: FieldType, operator: string): FieldType {
  if (operator === "after" || operator === "before") return "time";
  return operator === "in" ? "text" : type;
}

/** Amounts with decimal commas are told apart by a space or a semicolon after each. */
function listOf(text: string, type: FieldType): string {
  if (text.startsWith("[")) return text;
  const isSpaced = type === "number" && /[,;]\s|;/.test(text);
  const items = text.split(isSpaced ? /,\s|;/ : ",").flatMap((item) => item.trim() || []);
  return (type === "number" ? items.map(checkedAmount) : items).join(",");
}

function operandOf(form: FormData, type: FieldType, operator: string): string {
  const text = typedIn(form, inputTypeOf(type, operator));
  const operand = operator === "in" ? listOf(text, type) : text;
  if (!operand) throw new Problem('Give a value, or choose "is empty".');
  if (!comparisons.includes(operator) || type === "time" || type === "number") return operand;
  const amount = amountOf(operand);
  if (type === "mixed" || amount === undefined) return amount ?? operand;
  throw new Problem(`This field holds text, which goes by its letters. For that, write "${operand}" in quotes.`);
}

export function AddCondition({ fields, conditions }: { fields: KnownField[]; conditions: Conditions }) {
  const [{ field, chosen }, setChoice] = useState({ field: "", chosen: "" });
  const [error, setError] = useState<string>();
  // The record's own times and source go by their labels, unless a field has that name.
  const isField = (name: string) => fields.some(({ path }) => path === name);
  const path = (!isField(field) && Object.keys(ownLabels).find((own) => ownLabels[own] === field)) || field;
  const type = typeAt(fields, path);
  const offered = [...operators[type], ...(Object.hasOwn(times, path) ? [] : Object.keys(emptiness))];
  const operator = offered.includes(chosen) ? chosen : (offered[0] ?? "");
  const inputType = inputTypeOf(type, operator);

  function withOneMore(value: string): Query {
    const sent = emptiness[operator]?.operator ?? operator;
    const name = `where.${path}${sent && `[${sent}]`}`;
    return { [name]: [...new Set([...(conditions[name] ?? []), value])] };
  }

  function apply(event: SubmitEvent) {
    event.preventDefault();
    const form = new FormData(event.target as HTMLFormElement);
    try {
      const added = path ? withOneMore(operator in emptiness ? "" : operandOf(form, type, operator)) : {};
      amend({ ...added, where: String(form.get("where")), ...firstPage });
    } catch (problem) {
      setError(Problem.from(problem).message);
    }
  }

  function follow(event: Event) {
    const form = new FormData(event.currentTarget as HTMLFormElement);
    setChoice({ field: String(form.get("path")), chosen: String(form.get("operator")) });
    setError(undefined);
  }

  const names = [...fields.map(({ path }) => path), ...Object.keys(times)].map((each) =>
    isField(labelOf(each)) ? each : labelOf(each),
  );
  const choices = offered.map((each): [string, string] => [each, emptiness[each]?.words ?? operatorWords[each] ?? ""]);
  return (
    <form class="panel" onSubmit={apply} onInput={follow}>
      <div class="condition">
        <Field name="path" label="Field" suggestions={names} />
        <Field key={offered.join()} name="operator" label="Condition" choices={choices} initial={operator} />
        {!(operator in emptiness) && <TypedInput type={inputType} label="Value" error={error} />}
        <button type="submit" class="button primary">
          Apply
        </button>
      </div>
      {inputType === "time" && !(operator in emptiness) && (
        <div class="row">
          {days.map(([label, day]) => (
            <Button key={label} look="small" run={() => amend({ ...withOneMore(day()), ...firstPage })}>
              {label}
            </Button>
          ))}
        </div>
      )}
      <details open={"where" in conditions}>
        <summary>As JSON, for alternatives and exact types</summary>
        <Field
          key={conditions.where?.[0]}
          name="where"
          label="Filter"
          initial={conditions.where?.[0]}
          placeholder='{"$or": [{"till": 1}, {"total": {"gte": 100}}]}'
        />
      </details>
    </form>
  );
}
