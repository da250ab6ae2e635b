import { RefreshCw } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { objection } from "../address";
import { Problem } from "../api/client";
import { Button, LinkButton } from "./button";
import { ProblemNote } from "./feedback";
import { useLeavingQuestion } from "./leaving";

interface FormProps {
  /** The fields' names. A problem with one of them, or with a part of one, is shown beside it. */
  names: string[];
  /** A write that carries the headers `once` is applied once, however often a lost reply makes one press. */
  save: (values: FormData, once: Record<string, string>) => Promise<unknown>;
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

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

const storedAfterAll = new Problem("The earlier try was saved after all, with what the form held then.", {
  hint: "What it holds now is not saved. Look at what is there before you save again.",
});

/** What was typed or picked from a menu. A tick is quickly made again. */
const contentOf = (form: HTMLFormElement | null) =>
  JSON.stringify(
    [...(form?.querySelectorAll<HTMLInputElement>("[name]:not([type=checkbox], [type=radio])") ?? [])]
      .filter(({ value }) => value !== "")
      .map(({ name, value }) => [name, value]),
  );

export function Form({ names, save, saveLabel, back, edits, watch, edition, children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const [changed, setChanged] = useState(false);
  const atFirst = useRef("");
  const key = useRef(newKey());
  useLeavingQuestion("Leave without saving?", changed && "What you have typed will be lost.");
  const values = () => new FormData(form.current ?? undefined);
  const faulty = names.find((name) => `${problem?.field}.`.replace("[", ".").startsWith(`${name}.`));

  useLayoutEffect(() => {
    atFirst.current = contentOf(form.current);
  }, []);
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
    const failure = await save(values(), { "Idempotency-Key": key.current }).then(() => undefined, Problem.from);
    const wasStored = failure?.code === "idempotency_key_reused";
    if (wasStored) key.current = newKey();
    setProblem(wasStored ? storedAfterAll : failure);
    setBusy(false);
  }

  function typed({ target }: Event) {
    if ((target as HTMLInputElement).name === faulty) setProblem(undefined);
    setChanged(contentOf(form.current) !== atFirst.current);
    watch?.(values());
  }

  return (
    <form ref={form} class="form" onSubmit={submit} onInput={typed}>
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

function startAgain(): void {
  objection.set(null);
  location.reload();
}

function Overtaken({ what }: { what: string }) {
  return (
    <div class="note warn" role="alert">
      <p>
        {what} was changed or deleted since you opened this form, so nothing was saved.
        <span class="hint">Copy what you want to keep, and start again from what is there now.</span>
      </p>
      <Button look="small" icon={RefreshCw} run={startAgain}>
        Start again
      </Button>
    </div>
  );
}
