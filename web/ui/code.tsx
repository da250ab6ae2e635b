// Text that must be shown exactly: JSON, commands, secrets and receivers' replies.
import { Copy, Download } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { indentedTokens, type JsonText } from "../api/json";
import { number } from "../words";
import { Button } from "./button";
import { download } from "./download";
import { mayReorder, tamed } from "./exact";

/** Long text is drawn this much at a time, since all of it would stall the browser. */
const stepCharacters = 20_000;
/** A browser takes more than linear time to wrap a line, most of all in Japanese, so none is longer than this. */
const run = /.{1,2000}/gsu;
const previewCharacters = 200;

function inRuns(text: string): ComponentChildren {
  const runs = text.match(run) ?? [];
  if (runs.length < 2) return tamed(text);
  return runs.map((each, index) => (
    <span key={index} class="run">
      {tamed(each)}
    </span>
  ));
}

/** Never through the middle of a character. */
export const clip = (text: string, most: number) =>
  text.length <= most ? text : text.slice(0, most).replace(/[\ud800-\udbff]$/, "");

const coloured = (json: JsonText) =>
  indentedTokens(json).map(({ text, role }, index) =>
    role ? (
      <span key={index} class={`json-${role}`}>
        {inRuns(text)}
      </span>
    ) : (
      text
    ),
  );

function Stepwise({ text, draw, file }: { text: string; draw: (text: string) => ComponentChildren; file: string }) {
  const [most, setMost] = useState(stepCharacters);
  const content = useMemo(() => draw(clip(text, most)), [text, most]);
  return (
    <>
      <Code copy={text}>{content}</Code>
      {text.length > most && (
        <footer class="card-foot">
          <span class="muted">
            The first {number(most)} of {number(text.length)} characters
          </span>
          <div class="row">
            <Button look="small" run={() => setMost(most + stepCharacters)}>
              Show more
            </Button>
            <Button look="small" icon={Download} run={() => download(new Blob([text]), file)}>
              Download all
            </Button>
          </div>
        </footer>
      )}
    </>
  );
}

export const Json = ({ text }: { text: JsonText }) => <Stepwise text={text} draw={coloured} file="data.json" />;

export const LongText = ({ text }: { text: string }) => <Stepwise text={text} draw={inRuns} file="text.txt" />;

/** The beginning of some JSON, on one line. Each string keeps to its place, whichever way it is read. */
export function Preview({ text }: { text: JsonText }) {
  const parts = clip(text, previewCharacters).split(/("(?:[^"\\]|\\.)*"?)/);
  return (
    <code class="preview">
      {parts.map((part, index) =>
        mayReorder(part) ? (
          <bdi key={index} dir="ltr">
            {tamed(part)}
          </bdi>
        ) : (
          part
        ),
      )}
    </code>
  );
}

export function Code({ copy, children = copy }: { copy?: string; children?: ComponentChildren }) {
  const write = (text: string) => navigator.clipboard.writeText(text).then(() => "Copied.");
  return (
    <div class="code">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: long text scrolls, and the keyboard must reach it. */}
      <pre tabIndex={0}>{typeof children === "string" ? inRuns(children) : children}</pre>
      {/* Browsers offer the clipboard only over TLS and on loopback. */}
      {copy && isSecureContext && (
        <Button look="small plain" icon={Copy} run={() => write(copy)}>
          <span class="unseen">Copy</span>
        </Button>
      )}
    </div>
  );
}
