import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Problem } from "../api/client";
import { can, type Scope } from "../api/session";
import { isTold, toast } from "./feedback";

interface Look {
  icon?: LucideIcon;
  /** Any of `primary`, `danger`, `small` and `plain`. */
  look?: string;
  /** With a lesser token it is not offered. */
  needs?: Scope;
  children: ComponentChildren;
}

/** While `run` works it takes no second press. What `run` tells, or its failure, is shown as a toast. */
export function Button({ icon: Icon, look = "", needs = "read", run, children }: Look & { run?: () => unknown }) {
  const [busy, setBusy] = useState(false);

  async function press() {
    if (busy || !run) return;
    setBusy(true);
    try {
      const result = await run();
      if (isTold(result)) toast(result);
    } catch (error) {
      toast(Problem.from(error).inFull, true);
    }
    setBusy(false);
  }

  if (!can(needs)) return null;
  // Not `disabled`, which would take the keyboard's focus away from it.
  return (
    <button type="button" class={`button ${look}`} aria-disabled={!run} aria-busy={busy} onClick={press}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ icon: Icon, look = "", needs = "read", href, children }: Look & { href: string }) {
  if (!can(needs)) return null;
  return (
    <a class={`button ${look}`} href={href}>
      {Icon && <Icon />}
      {children}
    </a>
  );
}

interface ToggleProps extends Pick<Look, "icon" | "children"> {
  /** Either it is one choice of several, */
  pressed?: boolean;
  /** or it opens a panel. */
  expanded?: boolean;
  run: () => void;
}

export function Toggle({ icon: Icon, pressed, expanded, run, children }: ToggleProps) {
  return (
    <button type="button" class="button small" aria-pressed={pressed} aria-expanded={expanded} onClick={run}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}
