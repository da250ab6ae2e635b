import { MailCheck, RotateCw, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { link } from "../address";
import { api, post } from "../api/client";
import { refreshMs, usePages, useResource } from "../api/resource";
import type { Cause, DeadLetter, List, TracedEvent } from "../api/shapes";
import { Button, LinkButton } from "../ui/button";
import { Code, Json } from "../ui/code";
import { ask } from "../ui/dialog";
import { Loaded } from "../ui/feedback";
import { Card, Empty, Facts, View } from "../ui/layout";
import { None, Subject, Time } from "../ui/marks";
import { type Column, PagedTable, Table } from "../ui/table";
import { count, moment, number, plainly } from "../words";

/** Which dead letters are meant. Empty means all. */
interface Choice {
  ids?: string[];
  destination?: string;
  last_error?: string;
}

const verbs = {
  redrive: {
    label: "Redrive",
    done: "Redrove",
    warning: "Each is queued again with fresh attempts, and may arrive after newer events.",
  },
  discard: { label: "Discard", done: "Discarded", warning: "They will never be delivered. This can't be undone." },
};

/** Counts them on the server, and asks before it does anything. */
async function confirm(verb: keyof typeof verbs, choice: Choice): Promise<string | undefined> {
  const { label, done, warning } = verbs[verb];
  const run = async (dry_run: boolean) => {
    const reply = await post<{ redriven?: number; discarded?: number }>(["dead-letters", verb], { ...choice, dry_run });
    return reply.redriven ?? reply.discarded ?? 0;
  };
  const found = await run(true);
  if (found === 0) return "Those dead letters are already gone.";
  ask({
    title: `${label} ${count(found, "dead letter")}?`,
    body: <p>{warning}</p>,
    action: {
      label,
      danger: verb === "discard",
      run: async () => `${done} ${count(await run(false), "dead letter")}.`,
    },
  });
}

function Verbs({ choice, what = "", look = "small" }: { choice: Choice; what?: string; look?: string }) {
  return (
    <>
      <Button look={`${look} danger`} icon={Trash2} run={() => confirm("discard", choice)}>
        Discard {what}
      </Button>
      <Button look={`${look} ${what && "primary"}`} icon={RotateCw} run={() => confirm("redrive", choice)}>
        Redrive {what}
      </Button>
    </>
  );
}

const none = (
  <Empty icon={MailCheck} title="No dead letters">
    A delivery lands here when its destination rejects it, or when its attempts run out.
  </Empty>
);

const causeColumns: Column<Cause>[] = [
  {
    label: "Destination",
    look: "lead",
    cell: ({ destination }) => <a href={link(["destinations", destination])}>{destination}</a>,
  },
  { label: "Cause", look: "wide", cell: (cause) => plainly(cause.last_error) },
  { label: "Count", look: "number", cell: (cause) => <strong>{number(cause.count)}</strong> },
  { label: "Newest", look: "number", cell: (cause) => <Time at={cause.newest_at} /> },
  {
    label: "Actions",
    look: "buttons",
    cell: ({ destination, last_error }) => (
      <div class="row">
        <LinkButton look="small" href={link(["dead-letters", destination], { cause: last_error })}>
          Inspect
        </LinkButton>
        <Verbs choice={{ destination, last_error }} />
      </div>
    ),
  },
];

export function DeadLetterCauses() {
  const causes = useResource<List<Cause>>(api(["dead-letters", "causes"]), { everyMs: refreshMs });
  const keyOf = (cause: Cause) => `${cause.destination} ${cause.last_error}`;
  const redriveAll = (
    <Button look="primary" icon={RotateCw} run={() => confirm("redrive", {})}>
      Redrive all
    </Button>
  );
  return (
    <View
      title="Dead letters"
      about="Deliveries that were given up on, by cause. Mend the cause, then redrive them."
      actions={causes.value?.items.length ? redriveAll : null}
    >
      <Card>
        <Loaded from={causes}>
          {({ items }) => (items.length > 0 ? <Table rows={items} columns={causeColumns} keyOf={keyOf} /> : none)}
        </Loaded>
      </Card>
    </View>
  );
}

/** What the destination last replied, for as long as the attempt is kept. */
function LastReply({ event, destination }: { event: string; destination: string }) {
  const traced = useResource<TracedEvent>(api(["events", event])).value;
  const excerpt = traced?.deliveries.find((each) => each.destination === destination)?.attempts.at(-1)?.excerpt;
  return excerpt ? <Code>{excerpt}</Code> : <None />;
}

function inspect({ id, destination, event, last_error, attempt_count, dead_at }: DeadLetter): void {
  const facts = {
    Cause: plainly(last_error),
    Reply: <LastReply event={event.id} destination={destination} />,
    Event: <a href={link(["events", event.id])}>{event.id}</a>,
    Subject: event.subject,
    Attempts: number(attempt_count),
    "Given up": moment(dead_at),
  };
  ask({
    title: event.type,
    body: [<Facts key="facts" facts={Object.entries(facts)} />, <Json key="data" text={event.data} />],
    action: {
      label: "Redrive",
      async run() {
        const { redriven } = await post<{ redriven: number }>(["dead-letters", "redrive"], { ids: [id] });
        return `Redrove ${count(redriven, "dead letter")}.`;
      },
    },
  });
}

export function DeadLetterList({ destination, cause }: { destination: string; cause: string }) {
  const all = { destination, last_error: cause || undefined };
  const pages = usePages<DeadLetter>(["dead-letters"], all, refreshMs);
  const [ticked, setTicked] = useState<string[]>([]);
  const shown = pages.value?.items.map((letter) => letter.id) ?? [];
  // What has left the page, by paging or by a redrive, is no longer chosen.
  const ids = ticked.filter((id) => shown.includes(id));

  const tick = (label: string, some: string[]) => {
    const checked = some.every((id) => ids.includes(id));
    const others = ids.filter((id) => !some.includes(id));
    const toggle = () => setTicked(checked ? others : [...others, ...some]);
    return <input type="checkbox" aria-label={label} checked={checked} onChange={toggle} />;
  };
  const columns: Column<DeadLetter>[] = [
    {
      label: "Choose",
      look: "tick",
      head: tick("Choose all on this page", shown),
      cell: ({ id, event }) => tick(`Choose ${event.subject ?? event.id}`, [id]),
    },
    { label: "Event", look: "lead", cell: ({ event }) => <a href={link(["events", event.id])}>{event.type}</a> },
    { label: "Subject", look: "lead", cell: ({ event }) => <Subject of={event} /> },
    { label: "Cause", look: "wide", cell: (letter) => <span class="muted clamped">{plainly(letter.last_error)}</span> },
    { label: "Attempts", look: "number", cell: (letter) => number(letter.attempt_count) },
    { label: "Given up", look: "number", cell: (letter) => <Time at={letter.dead_at} /> },
    {
      label: "Actions",
      look: "buttons",
      cell: (letter) => (
        <Button look="small" run={() => inspect(letter)}>
          Inspect
        </Button>
      ),
    },
  ];
  const [choice, what] = ids.length > 0 ? [{ ids }, `${ids.length} chosen`] : [all, "all"];

  return (
    <View
      title={`Dead letters of ${destination}`}
      trail={[["Dead letters", link(["dead-letters"])]]}
      about={cause && `Only those with this cause: ${plainly(cause)}`}
      actions={shown.length > 0 && <Verbs choice={choice} what={what} look="" />}
    >
      <Card>
        <PagedTable pages={pages} columns={columns} keyOf={(letter) => letter.id} empty={none} />
      </Card>
    </View>
  );
}
