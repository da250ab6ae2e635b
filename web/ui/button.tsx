import type { LucideIcon } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Problem } from "../api/client";
import { toast } from "./feedback";

interface Look {
  icon?: LucideIcon;
  /** Any of `primary`, `danger`, `small` and `plain`. */
  look?: string;
  children: ComponentChildren;
}

/** While `run` works it takes no second press. A string that `run` gives, or its failure, is shown as a toast. */
export function Button({ icon: Icon, look = "", run, children }: Look & { run?: () => unknown }) {
  const [busy, setBusy] = useState(false);

  async function press() {
    if (busy) return;
    setBusy(true);
    try {
      const result = await run?.();
      if (typeof result === "string") toast(result);
    } catch (error) {
      const { message, hint } = Problem.from(error);
      toast(hint ? `${message.replace(/\.$/, "")}. ${hint}` : message, true);
    }
    setBusy(false);
  }

  return (
    <button type="button" class={`button ${look}`} disabled={!run} aria-busy={busy} onClick={press}>
      {Icon && <Icon />}
      {children}
    </button>
  );
}

export function LinkButton({ icon: Icon, look = "", href, children }: Look & { href: string }) {
  return (
    <a class={`button ${look}`} href={href}>
      {Icon && <Icon />}
      {children}
    </a>
  );
}
