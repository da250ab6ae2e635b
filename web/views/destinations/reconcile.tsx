// Comparing a mirror with the records, and mending it.
import { Problem } from "../../api/client";
import type { Pinned } from "../../api/pinned";
import type { Lane } from "../../api/shapes";
import { ask, type Question } from "../../ui/dialog";
import { Warning } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Facts } from "../../ui/layout";
import { count, number } from "../../words";
import { readDestination } from "../kinds/current";
import { pathTo } from "./actions";

interface Differences {
  missing: number;
  stale: number;
  extra: number;
  /** Records or versions that the box has lost, and of which the mirror may hold the only copy. */
  lost?: number;
  adopted?: number;
  resent?: number;
}

const fates: [string, string][] = [
  ["keep", "Leave them there"],
  ["adopt", "Store them on this box again"],
  ["remove", "Remove them there, for good"],
];

function Lost({ canAdopt }: { canAdopt: boolean }) {
  return (
    <>
      <Warning>It may hold the only copy of what this box lost when it was restored.</Warning>
      <Field name="lost" label="What the box lost" choices={fates.filter(([fate]) => canAdopt || fate !== "adopt")} />
    </>
  );
}

function inOwnWords(error: unknown): never {
  const { code, count: lost } = Problem.from(error);
  if (code !== "too_many_records") throw error;
  const hint = "Reconcile again, and decide for all of them.";
  throw new Problem(`It holds ${count(lost, "lost record")} by now, so nothing was removed.`, { hint });
}

/** No more than the `counted` lost records are removed, if they could be counted. */
const repairing = (name: string, change: Pinned, label: string, counted?: number): Question["action"] => ({
  label,
  async run(form) {
    const lost = form.get("lost") ?? undefined;
    const body = { repair: true, lost, at_most: lost === "remove" ? counted : undefined };
    const { adopted, resent } = await change<Differences>("POST", pathTo(name, "reconcile"), body).catch(inOwnWords);
    if (resent !== undefined) return `Sending ${count(resent, "record")} to ${name} again.`;
    return `Repairing ${name}.${adopted ? ` Stored ${count(adopted, "record")} on this box again.` : ""}`;
  },
});

/** `isAhead` says that it has the alert `mirror_ahead`. */
export async function reconcile({ name, kind }: Lane, isAhead: boolean): Promise<void> {
  const { change } = await readDestination(name);
  if (kind === "rest") {
    return ask({
      title: `Send every record to ${name} again?`,
      body: (
        <>
          <p>An API can't be asked what it has, so each record that it takes is sent as it is now.</p>
          {isAhead && <Lost canAdopt={false} />}
        </>
      ),
      action: repairing(name, change, "Send them"),
    });
  }
  const { missing, stale, extra, lost = 0 } = await change<Differences>("POST", pathTo(name, "reconcile"));
  const differences = missing + stale + extra + lost;
  const facts = {
    Missing: number(missing),
    Stale: number(stale),
    Extra: number(extra),
    "Lost here": lost > 0 ? number(lost) : null,
  };
  ask({
    title: differences > 0 ? `${name} has ${count(differences, "difference")}` : `${name} matches the records`,
    body: (
      <>
        <Facts look="figures" facts={Object.entries(facts)} />
        {lost > 0 && <Lost canAdopt />}
      </>
    ),
    action: differences > 0 ? repairing(name, change, "Repair", lost) : undefined,
  });
}
