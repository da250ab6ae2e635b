// What an operator can do to a destination. Whatever can't be taken back asks first, and touches only what it
// counted.
import { Play, RotateCw } from "lucide-preact";
import { go } from "../../address";
import { api, countNow, Problem, post, request } from "../../api/client";
import type { Lane, Outcome, Status } from "../../api/shapes";
import { Button } from "../../ui/button";
import { Code } from "../../ui/code";
import { ask, type Question } from "../../ui/dialog";
import { Warning } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Facts } from "../../ui/layout";
import { count, moment, number } from "../../words";
import { OutcomeReport } from "../outcome";
import { type Current, readCurrent } from "./current";

const act = <T,>(name: string, action: string, body?: object) => post<T>(["destinations", name, action], body);

const deliveries = (amount: number) => count(amount, "delivery", "deliveries");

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
    <Button look={look} needs="admin" icon={Play} run={() => resume(lane.name)}>
      Resume
    </Button>
  ) : (
    <Button look={look} needs="admin" icon={RotateCw} run={() => retry(lane.name)}>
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

export async function rotateSecret({ name }: Lane): Promise<void> {
  const { lane, change } = await readCurrent(name);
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
        const path = api(["destinations", name, "rotate-secret"]);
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
  const help = "In your local time. Leave it empty for every event that is still kept.";
  ask({
    title: `Replay events to ${name}`,
    body: <Field name="since" label="Since" control="datetime-local" help={help} />,
    action: {
      label: "Count them",
      onlyLooks: true,
      async run(form) {
        const since = form.get("since") ? new Date(String(form.get("since"))).toISOString() : undefined;
        const { lane, change } = await readCurrent(name);
        const run = (body: object) =>
          change<{ replayed: number; through: number }>("POST", api(["destinations", name, "replay"]), {
            since,
            ...body,
          });
        const { replayed, through } = await run(countNow);
        if (replayed === 0) return "There are no such events.";
        return {
          title: `Replay ${count(replayed, "event")} to ${name}?`,
          body: (
            <>
              <p>They go again under the same ids, whether or not they arrived before.</p>
              <RepeatedMail lane={lane} />
            </>
          ),
          action: {
            label: "Replay",
            run: async () => `Queued ${count((await run({ through })).replayed, "event")} for ${name} again.`,
          },
        };
      },
    },
  });
}

export async function backfill({ name }: Lane): Promise<string | undefined> {
  const { lane, change } = await readCurrent(name);
  const run = (body: object) =>
    change<Record<"records" | "matching" | "through", number>>("POST", api(["destinations", name, "backfill"]), body);
  const { records, matching, through } = await run(countNow);
  if (matching === 0) return `${name} takes none of the stored records.`;
  ask({
    title: `Send ${count(matching, "record")} to ${name}?`,
    body: (
      <>
        <p>
          It takes {number(matching)} of {count(records, "stored record")}. Each goes as a new snapshot event, to no
          other destination. One that is written from now on is left out.
        </p>
        <RepeatedMail lane={lane} />
      </>
    ),
    action: {
      label: "Backfill",
      run: () => run({ through }).then(() => `Sending ${count(matching, "record")} to ${name}.`),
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

export function WrongIndex({ name }: { name: string }) {
  return <Warning>{name} will miss these changes, and give wrong results until you reconcile and repair it.</Warning>;
}

export async function discardBacklog({ name }: Lane): Promise<string | undefined> {
  const { isIndex } = await readCurrent(name);
  const run = (body: object) =>
    post<{ discarded: number; through: number }>(["deliveries", "discard"], { destination: name, ...body });
  const { discarded, through } = await run(countNow);
  if (discarded === 0) return `Nothing is owed to ${name}.`;
  ask({
    title: `Discard ${deliveries(discarded)} to ${name}?`,
    body: (
      <>
        <p>They will not be sent. What comes from now on is kept, and so are the records.</p>
        {isIndex && <WrongIndex name={name} />}
      </>
    ),
    action: {
      label: "Discard",
      danger: true,
      run: async () => `Discarded ${deliveries((await run({ through })).discarded)} to ${name}.`,
    },
  });
}

async function consequenceOfDeleting({ lane, isIndex }: Current): Promise<string> {
  if (!isIndex) return `No more events go to ${lane.name}.`;
  if (lane.kind !== "index") return "Its server keeps the documents, but they no longer follow the records.";
  const { destinations }: Status = await (await request(api(["status"]))).json();
  return destinations.some((other) => other.kind === "index" && other.name !== lane.name)
    ? "Search stops for the collections that no other built-in index takes."
    : "Search stops on this box, for this page and for every application.";
}

/** On a busy box the count may never hold still, so a question that has `grown` offers to do without it. */
async function deletion(name: string, grown = false): Promise<Question> {
  const current = await readCurrent(name);
  const { pending, delayed, dead } = current.lane;
  return {
    title: grown ? `Delete ${name} all the same?` : `Delete ${name}?`,
    body: (
      <>
        {grown && <p>Nothing was deleted, because more has arrived for it than you were told.</p>}
        <p>
          Its {count(pending + delayed, "pending delivery", "pending deliveries")} and {count(dead, "dead letter")} go
          with it. This can't be undone.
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
