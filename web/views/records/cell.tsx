import { type JsonText, unquoted } from "../../api/json";
import { clip, Preview } from "../../ui/code";
import { Exact } from "../../ui/exact";
import { None } from "../../ui/marks";

const shownCharacters = 120;

/** One value in a table. Numbers keep their digits. */
export function Cell({ value }: { value?: JsonText }) {
  if (value === undefined) return <None />;
  if (value === "null" || value === '""' || /^[[{]/.test(value)) return <Preview text={value} />;
  const text = unquoted(value);
  return <Exact text={text.length > shownCharacters ? `${clip(text, shownCharacters).trimEnd()}…` : text} />;
}
