// Between settings as JSON and the text in their form.
import { Problem } from "../api/client";
import { type JsonText, type Members, membersOf, objectOf, unquoted } from "../api/json";
import type { FieldProps } from "./field";

/**
 * How a field's text becomes JSON: `list` is split at commas, `lists` has such a list on each line, and `pairs` has a
 * `name: value` on each line. A `template` is JSON or else text, which needs no quotes.
 */
export type Shape = "string" | "integer" | "boolean" | "list" | "lists" | "json" | "pairs" | "template";

export interface Setting extends FieldProps {
  shape?: Shape;
  /** For a template: the setting that makes it text whatever it holds, by being `text`. */
  formatSetting?: string;
  /** Gives the warning, if any, for what the field holds. */
  warn?: (text: string) => string | undefined;
}

function memberAt(spec: Members, path: string): JsonText | undefined {
  const [outer = "", inner] = path.split(".");
  const value = spec.get(outer);
  return inner && value && value !== "null" ? membersOf(value).get(inner) : value;
}

/** A group whose every member is emptied is itself gone. */
function withMember(group: JsonText | undefined, name: string, value: JsonText): JsonText {
  const members = membersOf(group && group !== "null" ? group : "{}").set(name, value);
  return [...members.values()].every((each) => each === "null") ? "null" : objectOf(members);
}

/** Parsed only to check it. The text is what goes, with all its digits. */
export function checkedJson(text: string, field: string): JsonText {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Problem(`This is not JSON: ${(error as Error).message}`, { field });
  }
  return text;
}

/** Of a collection, a destination or a source. */
export function checkedName(text: string, field: string): string {
  if (/^[\w-]{1,64}$/.test(text.trim())) return text.trim();
  throw new Problem("A name is 1 to 64 letters, digits, - or _.", { field });
}

export function textOf(spec: Members, { name, shape }: Pick<Setting, "name" | "shape">): string {
  const json = memberAt(spec, name) ?? "null";
  if (json === "null") return "";
  if (shape === "list") return JSON.parse(json).join(", ");
  if (shape === "lists")
    return JSON.parse(json)
      .map((list: string[]) => list.join(", "))
      .join("\n");
  if (shape === "pairs") return Array.from(membersOf(json), ([key, value]) => `${key}: ${unquoted(value)}`).join("\n");
  return shape === "json" ? json : unquoted(json);
}

function jsonOf(text: string, { name, shape, control }: Setting, format: string): JsonText {
  const refuse = (detail: string) => new Problem(detail, { field: name });
  const partsOf = (separator: string, whole = text) => whole.split(separator).flatMap((part) => part.trim() || []);
  switch (shape) {
    case "boolean":
      return text;
    case "integer":
      if (!/^\s*\d{1,15}\s*$/.test(text)) throw refuse("This must be a whole number.");
      return String(Number(text));
    case "list":
      return JSON.stringify(partsOf(","));
    case "lists":
      return JSON.stringify(partsOf("\n").map((line) => partsOf(",", line)));
    case "pairs":
      return objectOf(
        partsOf("\n").map((line, index) => {
          const [, key, value] = /^([^:=]+?)\s*[:=]\s*(.*)$/.exec(line) ?? [];
          if (!key) throw refuse(`Line ${index + 1} needs a name, a colon and a value.`);
          return [key, JSON.stringify(value)];
        }),
      );
    case "template":
      return format !== "text" && /^\s*(\{(?!\{)|\[|")/.test(text) ? checkedJson(text, name) : JSON.stringify(text);
    case "json":
      return checkedJson(text, name);
    default:
      return JSON.stringify(control ? text : text.trim());
  }
}

/**
 * `stored` with the form's values written over it, so that a field which the form lacks is kept. An emptied field goes
 * as null, since a secret that is left out would be kept too.
 */
export function specOf(stored: Members, settings: Setting[], form: FormData): JsonText {
  const spec = new Map(stored);
  for (const setting of settings) {
    const unticked = setting.control === "checkbox" ? "false" : "";
    const text = String(form.get(setting.name) ?? unticked);
    const formatName = setting.formatSetting ?? "";
    const format = String(form.get(formatName) ?? "");
    if (text === textOf(stored, setting) && format === textOf(stored, { name: formatName })) continue;
    const json = text.trim() === "" ? "null" : jsonOf(text, setting, format);
    const [outer = "", inner] = setting.name.split(".");
    spec.set(outer, inner ? withMember(spec.get(outer), inner, json) : json);
  }
  return objectOf(spec);
}
