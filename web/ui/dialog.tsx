// Questions and notices, one at a time. None takes the place of another, which may hold a secret that is shown once.
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { address } from "../address";
import { Problem } from "../api/client";
import { token } from "../api/session";
import { Store, useStore } from "../store";
import { isTold, ProblemNote, type Told, toast } from "./feedback";

export interface Question {
  title: string;
  body: ComponentChildren;
  /** In the place of "Cancel". */
  dismissal?: string;
  /** Without it the dialog only tells. */
  action?: {
    label: string;
    danger?: boolean;
    /** It changes nothing, so it can still be cancelled while it runs. */
    onlyLooks?: boolean;
    /** Gets the values of the fields in `body`. Gives a toast, or the dialog that follows. */
    run: (form: FormData) => Promise<Told | Question | undefined>;
  };
}

interface Turn {
  question: Question;
  /** It comes up where another just was, so a press that was meant for that one could reach it. */
  follows: boolean;
}

/** How long the buttons of such a dialog take no press. */
const settleMs = 600;

/** The first is shown. */
const turns = new Store<Turn[]>([]);

export const ask = (question: Question) => turns.set([...turns.value, { question, follows: turns.value.length > 0 }]);

const without = (turn: Turn) => turns.value.filter((each) => each !== turn);

// Going back must not leave a question about a view that is gone.
address.subscribe(() => turns.set(turns.value.filter(({ question }) => !question.action)));
token.subscribe(() => turns.set([]));

export function Dialogs() {
  const [turn] = useStore(turns);
  return turn ? <Dialog key={turn} turn={turn} /> : null;
}

function problemOf(error: unknown, mayHaveActed: boolean): Problem {
  const problem = Problem.from(error);
  if (error instanceof Problem || !mayHaveActed) return problem;
  return new Problem("No answer came.", { hint: "The request may have taken effect. Look before you try again." });
}

function Dialog({ turn }: { turn: Turn }) {
  const { title, body, action, dismissal = "Cancel" } = turn.question;
  const dialog = useRef<HTMLDialogElement>(null);
  const [busy, setBusy] = useState(false);
  const [settling, setSettling] = useState(turn.follows);
  const [problem, setProblem] = useState<Problem>();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  useEffect(() => {
    const timer = setTimeout(() => setSettling(false), settleMs);
    return () => clearTimeout(timer);
  }, []);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    if (busy || !action) return;
    setBusy(true);
    setProblem(undefined);
    const session = token.value;
    const result = await action
      .run(new FormData(event.target as HTMLFormElement))
      .catch((error) => problemOf(error, !action.onlyLooks));
    const isOpen = turns.value.includes(turn);
    setBusy(false);
    if (token.value !== session || (!isOpen && action.onlyLooks)) return;
    if (result instanceof Problem)
      return isOpen ? setProblem(result) : toast(`${action.label} failed: ${result.message}`, true);
    dialog.current?.close();
    const rest = without(turn);
    if (isTold(result)) toast(result);
    else if (result) rest.splice(isOpen ? 0 : rest.length, 0, { question: result, follows: true });
    turns.set(rest);
  }

  const isUnderWay = busy && !action?.onlyLooks;
  return (
    <dialog ref={dialog} aria-labelledby="dialog-title" onClose={() => turns.set(without(turn))}>
      <form onSubmit={submit}>
        <h2 id="dialog-title">{title}</h2>
        {body}
        {problem && <ProblemNote problem={problem} />}
        {isUnderWay && (
          <p class="muted" role="status">
            The request has gone, and can't be taken back. Its result is shown even if you close this.
          </p>
        )}
        <div class="row end">
          <button type="button" class="button" disabled={settling} onClick={() => dialog.current?.close()}>
            {action && !isUnderWay ? dismissal : "Close"}
          </button>
          {action && (
            <button
              type="submit"
              class={`button primary ${action.danger ? "danger" : ""}`}
              disabled={settling}
              aria-busy={busy}
            >
              {action.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}
