// Users' text, drawn so that two that differ look different, and so that it can't rearrange the line around it.
import type { ComponentChildren } from "preact";

const reordering = /([\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069])/;
/** In Persian, the scripts of India and emoji, a joiner or non-joiner is spelling, and shows in the shapes beside it. */
const joining = /[\p{scx=Arabic}\p{scx=Syriac}\u0900-\u0dff\p{Extended_Pictographic}\p{Emoji_Modifier}]|\ufe0f/u.source;
const spelling = `(?<=${joining})[\u200c\u200d](?=${joining})`;
/** Spaces at either end or in a row, any other kind of space, and whatever else has no shape. */
const unseen = new RegExp(`(^ +| +$| {2,}|(?! |${spelling})[\\p{Z}\\p{Cf}\\p{Cc}])`, "u");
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
