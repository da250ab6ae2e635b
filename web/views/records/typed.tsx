// An input that fits a field's type, and what was meant by what is typed into it.
import { Problem } from "../../api/client";
import { boxZone } from "../../calendar";
import { Field } from "../../ui/field";
import type { FieldType } from "./fields";

/** `100,50`, `1.234,50`, `1,234.50` or `1 234`, as a JSON number. Undefined if it is no amount. */
export function amountOf(typed: string): string | undefined {
  const text = typed.replace(/[\s'’]/g, "").replace("−", "-");
  if (/^-?[1-9]\d{0,2},\d{3}$/.test(text)) {
    throw new Problem(`Write ${text.replace(",", "")} or ${text.replace(",", ".")}, since ${text} could be either.`);
  }
  const [, sign, whole, decimals] =
    /^([-+]?)(\d*)(?:[.,](\d+))?$/.exec(text) ??
    /^([-+]?)(\d{1,3}(?:,\d{3})+)(?:\.(\d+))?$/.exec(text) ??
    /^([-+]?)(\d{1,3}(?:\.\d{3})+)(?:,(\d+))?$/.exec(text) ??
    [];
  if (!whole && !decimals) return /^-?(0|[1-9]\d*)(\.\d+)?e[-+]?\d+$/i.test(text) ? text : undefined;
  const digits = whole?.replace(/[.,]/g, "").replace(/^0+/, "") || "0";
  return `${sign === "-" ? "-" : ""}${digits}${decimals ? `.${decimals}` : ""}`;
}

export function checkedAmount(typed: string): string {
  const amount = amountOf(typed);
  if (amount === undefined) throw new Problem("This must be a number, such as 100.50 or 100,50.");
  return amount;
}

const yesOrNo: [string, string][] = [
  ["true", "true"],
  ["false", "false"],
];

export function TypedInput({ type, label, error }: { type: FieldType; label: string; error?: string }) {
  const common = { name: "value", label, error };
  if (type === "boolean") return <Field {...common} choices={yesOrNo} />;
  if (type !== "time") return <Field {...common} control={type === "number" ? "amount" : "text"} />;
  return (
    <>
      <Field {...common} control="date" />
      <Field name="time" label={`Time (${boxZone()})`} control="time" />
    </>
  );
}

/** What a `TypedInput` holds, in the form that the server reads. A time has no offset, so it is the box's. */
export function typedIn(form: FormData, type: FieldType): string {
  const text = String(form.get("value"));
  if (type === "number") return checkedAmount(text);
  if (type !== "time") return text;
  if (!text) throw new Problem("Choose a day.");
  return form.get("time") ? `${text} ${form.get("time")}` : text;
}
