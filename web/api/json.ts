// JSON.parse rounds large numbers and reorders keys such as "10", so users' JSON is only ever handled as text.
import { createScanner, type Node, parseTree } from "jsonc-parser";

/** JSON exactly as the server holds it. */
export type JsonText = string;

const textOf = (text: string, node: Node): JsonText => text.slice(node.offset, node.offset + node.length);

const pairsOf = (object: Node) => (object.children ?? []).map(({ children }) => children as [Node, Node]);

function treeOf(text: string): Node {
  const tree = parseTree(text);
  if (!tree) throw new Error("The server's reply is not JSON.");
  return tree;
}

/** Parses a reply. Every member called `data` is left as its `JsonText`. */
export function decode<T>(text: string): T {
  const build = (node: Node): unknown => {
    if (node.type === "array") return node.children?.map(build);
    if (node.type !== "object") return node.value;
    return Object.fromEntries(
      pairsOf(node).map(([key, value]) => [key.value, key.value === "data" ? textOf(text, value) : build(value)]),
    );
  };
  return build(treeOf(text)) as T;
}

export type Members = Map<string, JsonText>;

export function membersOf(object: JsonText): Members {
  return new Map(pairsOf(treeOf(object)).map(([key, value]) => [key.value, textOf(object, value)]));
}

export function objectOf(members: Iterable<[string, JsonText]>): JsonText {
  return `{${Array.from(members, ([name, value]) => `${JSON.stringify(name)}:${value}`).join(",")}}`;
}

export const elementsOf = (list: JsonText): JsonText[] =>
  (treeOf(list).children ?? []).map((node) => textOf(list, node));

/** A string without its quotes, and anything else as it is written. */
export const unquoted = (json: JsonText): string => (json.startsWith('"') ? JSON.parse(json) : json);

export interface Token {
  text: string;
  /** Absent for punctuation, whose text then holds the white space too. */
  role?: "key" | "string" | "literal";
}

const opens = (token?: string) => token === "{" || token === "[";
const closes = (token?: string) => token === "}" || token === "]";

function tokensOf(json: JsonText): string[] {
  const scanner = createScanner(json, true);
  const tokens: string[] = [];
  for (scanner.scan(); scanner.getTokenLength() > 0; scanner.scan()) {
    tokens.push(json.slice(scanner.getTokenOffset(), scanner.getPosition()));
  }
  return tokens;
}

/** Without white space, which counts against a record's size when it is sent. */
export const compacted = (json: JsonText): JsonText => tokensOf(json).join("");

/** `json` may be cut short anywhere. */
export function indentedTokens(json: JsonText): Token[] {
  const tokens = tokensOf(json);
  let depth = 0;
  const newLine = (change: number) => {
    depth += change;
    return `\n${"  ".repeat(depth)}`;
  };
  return tokens.map((text, index) => {
    if (opens(text)) return { text: closes(tokens[index + 1]) ? text : text + newLine(1) };
    if (closes(text)) return { text: opens(tokens[index - 1]) ? text : newLine(-1) + text };
    if (text === ",") return { text: text + newLine(0) };
    if (text === ":") return { text: ": " };
    return { text, role: tokens[index + 1] === ":" ? "key" : text.startsWith('"') ? "string" : "literal" };
  });
}

export const indented = (json: JsonText): JsonText =>
  indentedTokens(json)
    .map(({ text }) => text)
    .join("");
