// JSON.parse rounds large numbers and reorders keys such as "10", so users' JSON is only ever handled as text.
import { type Node, parseTree } from "jsonc-parser";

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
