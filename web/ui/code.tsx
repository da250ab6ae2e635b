// Text that must be shown exactly: JSON, commands, secrets and receivers' replies.
import { createScanner } from "jsonc-parser";
import { Copy } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { JsonText } from "../api/json";
import { Button } from "./button";

/** Longer JSON is shown as it is stored, since an element for each token would stall the browser. */
const colouredCharactersMax = 50_000;
const previewCharacters = 200;

function tokensOf(json: JsonText): string[] {
  const scanner = createScanner(json, true);
  const tokens = [];
  for (scanner.scan(); scanner.getTokenLength() > 0; scanner.scan()) {
    tokens.push(json.slice(scanner.getTokenOffset(), scanner.getPosition()));
  }
  return tokens;
}

const opens = (token?: string) => token === "{" || token === "[";
const closes = (token?: string) => token === "}" || token === "]";

function layOut(json: JsonText): ComponentChildren {
  let depth = 0;
  const newLine = (change: number) => {
    depth += change;
    return `\n${"  ".repeat(depth)}`;
  };
  return tokensOf(json).map((token, index, tokens) => {
    if (opens(token)) return closes(tokens[index + 1]) ? token : token + newLine(1);
    if (closes(token)) return opens(tokens[index - 1]) ? token : newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    if (token === ":") return ": ";
    const role = tokens[index + 1] === ":" ? "key" : token.startsWith('"') ? "string" : "literal";
    return (
      <span key={index} class={`json-${role}`}>
        {token}
      </span>
    );
  });
}

export function Json({ text }: { text: JsonText }) {
  const content = useMemo(() => (text.length > colouredCharactersMax ? text : layOut(text)), [text]);
  return <Code copy={text}>{content}</Code>;
}

export function Preview({ text }: { text: string }) {
  return <code class="preview">{text.slice(0, previewCharacters)}</code>;
}

export function Code({ copy, children = copy }: { copy?: string; children?: ComponentChildren }) {
  const write = (text: string) => navigator.clipboard.writeText(text).then(() => "Copied.");
  return (
    <div class="code">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: long text scrolls, and the keyboard must reach it. */}
      <pre tabIndex={0}>{children}</pre>
      {/* Browsers offer the clipboard only over TLS and on loopback. */}
      {copy && isSecureContext && (
        <Button look="small plain" icon={Copy} run={() => write(copy)}>
          <span class="unseen">Copy</span>
        </Button>
      )}
    </div>
  );
}
