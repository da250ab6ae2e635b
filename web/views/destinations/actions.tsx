// What an operator can do to a destination. Whatever can't be taken back asks first.
import { Play, RotateCw } from "lucide-preact";
import { go } from "../../address";
import { api, post, request, send } from "../../api/client";
import type { Lane, Outcome, Status } from "../../api/shapes";
import { Button } from "../../ui/button";
import { Code } from "../../ui/code";
import { ask, type Question } from "../../ui/dialog";
import { Field } from "../../ui/field";
import { Facts } from "../../ui/layout";
import { count, moment, number } from "../../words";
import { OutcomeReport } from "../outcome";

const act = <T,>(name: string, action: string, body?: object) => post<T>(["destinations", name, action], body);

export const pause = (name: string) => act(name, "pause").then(() => `Paused ${name}. Its events keep queueing.`);
const resume = (name: string) => act(name, "resume").then(() => `Resumed ${name}.`);
const retry = (name: string) =>
  act<{ note?: string }>(name, "retry").then(({ note }) =>
    note ? `${note} to ${name}.` : `Trying ${name} again now.`,
  );

/** The one button that may get a held-up destination going. */
export function Remedy({ lane, small }: { lane: Lane; small?: boolean }) {
  // A throttled destination asked for its wait, so cutting that short is offered but not urged.
  const urged = lane.state === "failing" || lane.state === "paused";
  const look = `${small ? "small" : ""} ${urged ? "primary" : ""}`;
  return lane.state === "paused" ? (
    <Button look={look} icon={Play} run={() => resume(lane.name)}>
      Resume
    </Button>
  ) : (
    <Button look={look} icon={RotateCw} run={() => retry(lane.name)}>
      Retry now
    </Button>
  );
}

export async function test(name: string): Promise<void> {
  const outcome = await act<Outcome & { ok: boolean }>(name, "test");
  ask({ title: `The test of ${name} ${outcome.ok ? "passed" : "failed"}`, body: <OutcomeReport outcome={outcome} /> });
}

export function secretNotice(name: string, secret: string, overlapUntil?: string): Question {
  return {
    title: `The signing secret of ${name}`,
    body: (
      <>
        <p>Give it to the receiver, which checks signatures with it. It is shown only this once.</p>
        <Code copy={secret} />
        {overlapUntil && <p class="muted">The old secret also signs until {moment(overlapUntil)}.</p>}
      </>
    ),
  };
}

export function rotateSecret({ name }: Lane): void {
  const help = "Both secrets sign for this long, so that the receiver can change over.";
  ask({
    title: `Rotate the secret of ${name}?`,
    body: <Field name="overlap" label="Overlap" initial="24h" help={help} />,
    action: {
      label: "Rotate",
      async run(form) {
        const overlap = form.get("overlap") || undefined;
        const made = await act<{ secret: string; overlap_until: string }>(name, "rotate-secret", { overlap });
        return secretNotice(name, made.secret, made.overlap_until);
      },
    },
  });
}

export function replay({ name }: Lane): void {
  const help = "In your local time. Leave it empty for every event that is still kept.";
  ask({
    title: `Replay events to ${name}`,
    body: <Field name="since" label="Since" control="datetime-local" help={help} />,
    action: {
      label: "Count them",
      async run(form) {
        const since = form.get("since") ? new Date(String(form.get("since"))).toISOString() : undefined;
        const run = async (dry_run: boolean) =>
          (await act<{ replayed: number }>(name, "replay", { since, dry_run })).replayed;
        const found = await run(true);
        if (found === 0) return "There are no such events.";
        return {
          title: `Replay ${count(found, "event")} to ${name}?`,
          body: <p>They go again under the same ids, whether or not they arrived before.</p>,
          action: { label: "Replay", run: async () => `Queued ${count(await run(false), "event")} again.` },
        };
      },
    },
  });
}

export function backfill({ name }: Lane): void {
  ask({
    title: `Backfill ${name}?`,
    body: <p>Every stored record that it takes is sent to it, and to no other destination.</p>,
    action: {
      label: "Backfill",
      run: async () => `Sending ${count((await act<{ records: number }>(name, "backfill")).records, "record")}.`,
    },
  });
}

export async function reconcile({ name }: Lane): Promise<void> {
  const { missing, stale, extra } = await act<Record<"missing" | "stale" | "extra", number>>(name, "reconcile");
  const differences = missing + stale + extra;
  const facts = Object.entries({ Missing: number(missing), Stale: number(stale), Extra: number(extra) });
  const repair = () => act(name, "reconcile", { repair: true }).then(() => `Repairing ${name}.`);
  ask({
    title: differences > 0 ? `${name} has ${count(differences, "difference")}` : `${name} matches the records`,
    body: <Facts look="figures" facts={facts} />,
    action: differences > 0 ? { label: "Repair", run: repair } : undefined,
  });
}

export async function discardBacklog({ name }: Lane): Promise<string | undefined> {
  // What is written while the question is open was not counted, and must not go with the rest.
  const status: Status = await (await request(api(["status"]))).json();
  const before = status.outbox.last_seq + 1;
  const discard = async (dry_run: boolean) => {
    const { discarded } = await post<{ discarded: number }>(["deliveries", "discard"], {
      destination: name,
      before,
      dry_run,
    });
    return discarded;
  };
  const deliveries = (amount: number) => count(amount, "delivery", "deliveries");
  const owed = await discard(true);
  if (owed === 0) return `Nothing is owed to ${name}.`;
  ask({
    title: `Discard ${deliveries(owed)}?`,
    body: <p>They will not be sent to {name}. Records and other destinations are not affected.</p>,
    action: { label: "Discard", danger: true, run: async () => `Discarded ${deliveries(await discard(false))}.` },
  });
}

export function remove({ name, pending, dead }: Lane): void {
  ask({
    title: `Delete ${name}?`,
    body: (
      <p>
        Its {count(pending, "pending delivery", "pending deliveries")} and {count(dead, "dead letter")} go with it. This
        can't be undone.
      </p>
    ),
    action: {
      label: "Delete",
      danger: true,
      async run() {
        await send("DELETE", api(["destinations", name]), "");
        go(["destinations"]);
        return `Deleted ${name}.`;
      },
    },
  });
}
