import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { address } from "../address";
import { Problem } from "../api/client";
import { Store, useStore } from "../store";
import { ProblemNote, toast } from "./feedback";

export interface Question {
  title: string;
  body: ComponentChildren;
  /** Without it the dialog only tells. */
  action?: {
    label: string;
    danger?: boolean;
    /** Gets the values of the fields in `body`. Gives a toast's text, or the dialog that follows. */
    run: (form: FormData) => Promise<string | Question>;
  };
}

const current = new Store<Question | null>(null);

export const ask = (question: Question) => current.set(question);

// Going back must not leave a question about a view that is gone.
address.subscribe(() => current.value?.action && current.set(null));

export function Dialogs() {
  const question = useStore(current);
  return question && <Dialog key={question} question={question} />;
}

function Dialog({ question }: { question: Question }) {
  const { title, body, action } = question;
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    if (busy || !action) return;
    setBusy(true);
    try {
      const result = await action.run(new FormData(event.target as HTMLFormElement));
      dialog.current?.close();
      if (typeof result === "string") toast(result);
      else ask(result);
    } catch (error) {
      setProblem(Problem.from(error));
    }
    setBusy(false);
  }

  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={() => current.value === question && current.set(null)}>
      <form onSubmit={submit}>
        <h2 id="dialog-title">{title}</h2>
        {body}
        {problem && <ProblemNote problem={problem} />}
        <div class="row end">
          <button type="button" class="button" onClick={() => dialog.current?.close()}>
            {action ? "Cancel" : "Close"}
          </button>
          {action && (
            <button type="submit" class={`button primary ${action.danger ? "danger" : ""}`} aria-busy={busy}>
              {action.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
