// What an operator can do to a destination. Whatever can't be taken back asks first, and touches only what it
// counted.
import { Play, RotateCw } from "lucide-preact";
import { go } from "../../address";
import { api, countNow, get, Problem, send } from "../../api/client";
import type { Pinned } from "../../api/pinned";
import type { Lane, Outcome, Status } from "../../api/shapes";
import { boxZone, instantOf } from "../../calendar";
import { Button } from "../../ui/button";
import { Code } from "../../ui/code";
import { ask, type Question } from "../../ui/dialog";
import { reached, Shortfall, type Told, Warning } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { count, moment, number } from "../../words";
import { type Current, readDestination } from "../kinds/current";
import type { Kind } from "../kinds/kinds";
import { OutcomeReport } from "../outcome";

export const pathTo = (name: string, action: string) => api(["destinations", name, action]);

export const deliveries = (amount: number) => count(amount, "delivery", "deliveries");

/** These ask nothing. `change` is pinned where the settings are in view. */
export const pause = (name: string, change: Pinned) =>
  change("POST", pathTo(name, "pause")).then(() => `Paused ${name}. Its events keep queueing.`);

export const resume = (name: string, change: Pinned) =>
  change("POST", pathTo(name, "resume")).then(() => `Resumed ${name}.`);

export const retry = (name: string, change: Pinned) =>
  change<{ note?: string }>("POST", pathTo(name, "retry")).then(({ note }) =>
    note ? new Shortfall(`${note} to ${name}.`) : `Trying ${name} again now.`,
  );

/** The one button that may get a held-up destination going. */
export function Remedy({ lane: { name, state } }: { lane: Lane }) {
  // A throttled destination asked for its wait, so cutting that short is offered but not urged.
  const look = state === "failing" || state === "paused" ? "small primary" : "small";
  return state === "paused" ? (
    <Button look={look} needs="admin" icon={Play} run={() => resume(name, send)}>
      Resume
    </Button>
  ) : (
    <Button look={look} needs="admin" icon={RotateCw} run={() => retry(name, send)}>
      Retry now
    </Button>
  );
}

export async function test(name: string, change: Pinned): Promise<void> {
  const outcome = await change<Outcome & { ok: boolean }>("POST", pathTo(name, "test"));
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

export async function rotateSecret({ name }: Lane): Promise<void> {
  const { status: lane, change } = await readDestination(name);
  const help = "Both secrets sign for this long, so that the receiver can change over.";
  ask({
    title: `Rotate the secret of ${name}?`,
    body: (
      <>
        {lane.overlap_until && (
          <Warning>
            The secret from before the last rotation still signs until {moment(lane.overlap_until)}. Rotating again ends
            it at once: a receiver that has not changed over yet will refuse every request.
          </Warning>
        )}
        <Field name="overlap" label="Overlap" initial="24h" help={help} />
      </>
    ),
    action: {
      label: "Rotate",
      danger: Boolean(lane.overlap_until),
      async run(form) {
        const path = pathTo(name, "rotate-secret");
        const made = await change<{ secret: string; overlap_until: string }>("POST", path, {
          overlap: form.get("overlap") || undefined,
        });
        return secretNotice(name, made.secret, made.overlap_until);
      },
    },
  });
}

function RepeatedMail({ lane }: { lane: Lane }) {
  return (
    lane.kind === "mail" && <Warning>Each one is a mail to its recipients, even if they have had it before.</Warning>
  );
}

export function replay({ name }: Lane): void {
  ask({
    title: `Replay events to ${name}`,
    body: (
      <>
        <p>Times are the box's, in {boxZone()}.</p>
        <Field name="since" label="Since" control="datetime-local" help="Empty means from the oldest that is kept." />
        <Field name="until" label="Until" control="datetime-local" help="Empty means up to now." />
      </>
    ),
    action: { label: "Count them", onlyLooks: true, run: (form) => countReplay(name, form) },
  });
}

async function countReplay(name: string, form: FormData): Promise<Told | Question> {
  const [since, until] = ["since", "until"].map((end) =>
    form.get(end) ? instantOf(String(form.get(end))) : undefined,
  );
  const { status: lane, change } = await readDestination(name);
  const run = (body: object) =>
    change<{ replayed: number; through: number }>("POST", pathTo(name, "replay"), { since, until, ...body });
  const { replayed, through } = await run(countNow);
  if (replayed === 0) return new Shortfall("There are no such events.");
  return {
    title: `Replay ${count(replayed, "event")} to ${name}?`,
    body: (
      <>
        <p>
          Those from {since ? moment(since) : "the oldest"} until {until ? moment(until) : "now"} go again under the
          same ids, whether or not they arrived before.
        </p>
        <RepeatedMail lane={lane} />
      </>
    ),
    action: {
      label: "Replay",
      async run() {
        const done = (await run({ through })).replayed;
        return reached(done, replayed, `Queued ${count(done, "event")} for ${name} again.`);
      },
    },
  };
}

export async function backfill({ name }: Lane): Promise<Told | undefined> {
  const { status: lane, change } = await readDestination(name);
  const run = (body: object) =>
    change<Record<"records" | "matching" | "through", number>>("POST", pathTo(name, "backfill"), body);
  const { records, matching, through } = await run(countNow);
  if (matching === 0) return new Shortfall(`${name} takes none of the stored records.`);
  ask({
    title: `Send ${count(matching, "record")} to ${name}?`,
    body: (
      <>
        <p>
          It takes {number(matching)} of {count(records, "stored record")}. Each goes as it is by then, to no other
          destination. One that is made from now on is left out.
        </p>
        <RepeatedMail lane={lane} />
      </>
    ),
    action: {
      label: "Backfill",
      async run() {
        // Some may have been deleted while the question was open, or have stopped matching.
        const left = (await run({ through, dry_run: true })).matching;
        if (left > 0) await run({ through });
        return reached(left, matching, `Sending ${count(left, "record")} to ${name}.`);
      },
    },
  });
}

export function WrongMirror({ name, kind }: { name: string; kind: Kind }) {
  const effect = kind.isIndex ? "give wrong results" : "differ from the records";
  return (
    kind.isMirror && (
      <Warning>
        {name} will miss these changes, and {effect} until you reconcile and repair it.
      </Warning>
    )
  );
}

export async function discardBacklog({ name }: Lane): Promise<Told | undefined> {
  const { status: lane, kind, change } = await readDestination(name);
  const run = (body: object) =>
    change<{ discarded: number; through: number }>("POST", api(["deliveries", "discard"]), {
      destination: name,
      ...body,
    });
  const { discarded, through } = await run(countNow);
  if (discarded === 0) return new Shortfall(`Nothing is owed to ${name}.`);
  const delayed = Math.min(lane.delayed, discarded);
  ask({
    title: `Discard ${deliveries(discarded)} to ${name}?`,
    body: (
      <>
        <p>They will not be sent. What comes from now on is kept, and so are the records.</p>
        {delayed > 0 && (
          <Warning>That includes {deliveries(delayed)} not yet due, and only waiting for the delay to pass.</Warning>
        )}
        <WrongMirror name={name} kind={kind} />
      </>
    ),
    action: {
      label: "Discard",
      danger: true,
      async run() {
        const done = (await run({ through })).discarded;
        return reached(done, discarded, `Discarded ${deliveries(done)} to ${name}.`);
      },
    },
  });
}

async function consequenceOfDeleting({ status: lane, kind }: Current<Lane>): Promise<string> {
  if (!kind.isMirror) return `No more events go to ${lane.name}.`;
  if (lane.kind !== "index") return "Its server keeps what it has, but that no longer follows the records.";
  const { destinations } = await get<Status>(api(["status"]));
  return destinations.some((other) => other.kind === "index" && other.name !== lane.name)
    ? "Search stops for the collections that no other built-in index takes."
    : "Search stops on this box, for this page and for every application.";
}

/** On a busy box the count may never hold still, so a question that has `grown` offers to do without it. */
async function deletion(name: string, grown = false): Promise<Question> {
  const current = await readDestination(name);
  const { pending, delayed, dead } = current.status;
  return {
    title: grown ? `Delete ${name} all the same?` : `Delete ${name}?`,
    body: (
      <>
        {grown && <p>Nothing was deleted, because more has arrived for it than you were told.</p>}
        <p>
          Its {count(pending, "pending delivery", "pending deliveries")}
          {delayed > 0 && `, ${count(delayed, "delayed one")}`} and {count(dead, "dead letter")} go with it. This can't
          be undone.
        </p>
        <Warning>{await consequenceOfDeleting(current)}</Warning>
        {grown && <Field name="all" label="Also give up whatever arrives until then" control="checkbox" />}
      </>
    ),
    action: {
      label: "Delete",
      danger: true,
      async run(form) {
        const at_most = form.get("all") ? undefined : pending + delayed + dead;
        try {
          await current.change("DELETE", api(["destinations", name], { at_most }), "");
        } catch (error) {
          if (Problem.from(error).code === "destination_conflict") return deletion(name, true);
          throw error;
        }
        go(["destinations"]);
        return `Deleted ${name}.`;
      },
    },
  };
}

export const remove = ({ name }: Lane) => deletion(name).then(ask);
