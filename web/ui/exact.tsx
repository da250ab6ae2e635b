// Users' text, drawn so that two that differ look different, and so that it can't rearrange the line around it.
import type { ComponentChildren } from "preact";

const reordering = /([\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069])/;
/** Spaces at either end or in a row, any other kind of space, and whatever has no shape. */
const unseen = /(^ +| +$| {2,}|(?! )[\p{Z}\p{Cf}\p{Cc}])/u;
const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

function markOf(part: string): string {
  if (part.startsWith(" ")) return "␣".repeat(part.length);
  return part === "\n" ? "↵" : `U+${(part.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0")}`;
}

/** The style draws the marks, so what is copied is the text itself. */
const marked = (text: string, odd: RegExp): ComponentChildren =>
  text.split(odd).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <span key={index} class="stand-in" data-mark={markOf(part)}>
        <span>{part}</span>
      </span>
    ),
  );

/** For an id, a subject or a name. */
export function Exact({ text }: { text: string }) {
  return <bdi class="exact">{marked(text, unseen)}</bdi>;
}

/** For longer text, in which only the characters that reorder are marked. */
export const tamed = (text: string) => marked(text, reordering);

export const mayReorder = (text: string) => rightToLeft.test(text) || reordering.test(text);

/** For a place that takes only a string, such as a dialog's title. */
export function inLine(text: string): string {
  const shown = text.replace(new RegExp(unseen, "gu"), (part) => markOf(part).replace(/^U.*/, "<$&>"));
  return rightToLeft.test(shown) ? `\u2068${shown}\u2069` : shown;
}
