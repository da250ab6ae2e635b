import { RefreshCw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { Problem } from "../api/client";
import { Button, LinkButton } from "./button";
import { ProblemNote } from "./feedback";

interface FormProps {
  /** The fields' names. A problem with one of them, or with a part of one, is shown beside it. */
  names: string[];
  save: (values: FormData) => Promise<unknown>;
  saveLabel: string;
  /** Where Cancel leads. */
  back: string;
  /** For a form that was filled from one version of something: what to call that, should it have changed since. */
  edits?: string;
  /** Hears what the fields hold, at first and after each change. */
  watch?: (values: FormData) => void;
  /** A change of this means other fields. */
  edition?: string;
  children: (errorOf: (name: string) => string | undefined) => ComponentChildren;
}

export function Form({ names, save, saveLabel, back, edits, watch, edition, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const values = () => new FormData(form.current ?? undefined);
  const faulty = names.find((name) => `${problem?.field}.`.replace("[", ".").startsWith(`${name}.`));

  useEffect(() => {
    setProblem(undefined);
    watch?.(values());
  }, [edition]);
  useEffect(() => {
    const input = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    input?.closest("details")?.setAttribute("open", "");
    input?.focus();
  }, [problem]);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    setProblem(await save(values()).then(() => undefined, Problem.from));
    setBusy(false);
  }

  return (
    <form ref={form} class="form" onSubmit={submit} onInput={() => watch?.(values())}>
      {children((name) => (name === faulty ? problem?.inFull : undefined))}
      {problem &&
        !faulty &&
        (edits && problem.status === 412 ? <Overtaken what={edits} /> : <ProblemNote problem={problem} />)}
      <div class="row">
        <button type="submit" class="button primary" aria-busy={busy}>
          {saveLabel}
        </button>
        <LinkButton href={back}>Cancel</LinkButton>
      </div>
    </form>
  );
}

function Overtaken({ what }: { what: string }) {
  return (
    <div class="note warn" role="alert">
      <p>
        {what} was changed or deleted since you opened this form, so nothing was saved.
        <span class="hint">Copy what you want to keep, and start again from what is there now.</span>
      </p>
      <Button look="small" icon={RefreshCw} run={() => location.reload()}>
        Start again
      </Button>
    </div>
  );
}
