import { MailCheck, RotateCw, Trash2 } from "lucide-preact";
import { useState } from "preact/hooks";
import { link } from "../../address";
import { api } from "../../api/client";
import { usePages, useResource } from "../../api/resource";
import type { Cause, DeadLetter, List, TracedEvent } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { Json } from "../../ui/code";
import { ask } from "../../ui/dialog";
import { Loaded } from "../../ui/feedback";
import { Card, Empty, Facts, View } from "../../ui/layout";
import { None, Subject, Time } from "../../ui/marks";
import { type Column, PagedTable, Table } from "../../ui/table";
import { moment, number, plainly } from "../../words";
import { Reply } from "../outcome";
import { type Choice, confirm, redriveAll, redriving } from "./actions";

interface VerbsProps {
  choice: Choice;
  what?: string;
  look?: string;
  afterwards?: () => void;
}

function Verbs({ choice, what = "", look = "small", afterwards }: VerbsProps) {
  return (
    <>
      <Button look={`${look} danger`} icon={Trash2} run={() => confirm("discard", [choice], afterwards)}>
        Discard {what}
      </Button>
      <Button
        look={`${look} ${what && "primary"}`}
        icon={RotateCw}
        run={() => confirm("redrive", [choice], afterwards)}
      >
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
  const causes = useResource<List<Cause>>(api(["dead-letters", "causes"]));
  const keyOf = (cause: Cause) => `${cause.destination} ${cause.last_error}`;
  const all = (
    <Button look="primary" icon={RotateCw} run={redriveAll}>
      Redrive all
    </Button>
  );
  return (
    <View
      title="Dead letters"
      about="Deliveries that were given up on, by cause. Mend the cause, then redrive them."
      actions={causes.value?.items.length ? all : null}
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
  const attempt = traced?.deliveries.find((each) => each.destination === destination)?.attempts.at(-1);
  return attempt?.excerpt ? <Reply of={attempt} /> : <None />;
}

async function inspect({ id, destination, event, last_error, attempt_count, dead_at }: DeadLetter): Promise<void> {
  const facts = {
    Destination: destination,
    Cause: plainly(last_error),
    Reply: <LastReply event={event.id} destination={destination} />,
    Event: <a href={link(["events", event.id])}>{event.id}</a>,
    Subject: event.subject && <Subject of={event} />,
    Attempts: number(attempt_count),
    "Given up": moment(dead_at),
  };
  ask({
    title: event.type,
    body: [<Facts key="facts" facts={Object.entries(facts)} />, <Json key="data" text={event.data} />],
    action: { label: "Redrive", run: await redriving(destination, id) },
  });
}

export function DeadLetterList({ destination, cause }: { destination: string; cause: string }) {
  const all = { destination, last_error: cause || undefined };
  const pages = usePages<DeadLetter>(["dead-letters"], all);
  // The ticks outlast paging, but belong to one list.
  const list = api([], all);
  const [ticked, setTicked] = useState({ list, ids: [] as string[] });
  const ids = ticked.list === list ? ticked.ids : [];
  const choose = (chosen: string[]) => setTicked({ list, ids: chosen });
  const shown = pages.value?.items.map((letter) => letter.id) ?? [];
  const elsewhere = ids.filter((id) => !shown.includes(id)).length;

  const tickFor = (some: string[]) => {
    const checked = some.every((id) => ids.includes(id));
    const others = ids.filter((id) => !some.includes(id));
    return { checked, onChange: () => choose(checked ? others : [...others, ...some]) };
  };
  const columns: Column<DeadLetter>[] = [
    {
      label: "Choose",
      look: "tick",
      head: <span class="unseen">Chosen</span>,
      cell: ({ id, event }) => (
        <label>
          <input type="checkbox" aria-label={`Choose ${event.subject ?? event.id}`} {...tickFor([id])} />
        </label>
      ),
    },
    { label: "Event", look: "lead", cell: ({ event }) => <a href={link(["events", event.id])}>{event.type}</a> },
    { label: "Subject", look: "lead", cell: ({ event }) => <Subject of={event} /> },
    {
      label: "Cause",
      look: "wide",
      cell: (letter) => (
        <span class="muted clamped">
          {letter.superseded && "Superseded by a later version. "}
          {plainly(letter.last_error)}
        </span>
      ),
    },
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

  return (
    <View
      title={`Dead letters of ${destination}`}
      trail={[["Dead letters", link(["dead-letters"])]]}
      about={cause && `Only those with this cause: ${plainly(cause)}`}
      actions={shown.length > 0 && <Verbs choice={all} what="all" look="" afterwards={() => choose([])} />}
    >
      <Card>
        {shown.length > 0 && (
          <label class="choose-all">
            <input type="checkbox" {...tickFor(shown)} /> Choose all on this page
          </label>
        )}
        <PagedTable pages={pages} columns={columns} keyOf={(letter) => letter.id} empty={none} />
        {ids.length > 0 && (
          <div class="choice-bar">
            <span class="muted">
              {number(ids.length)} chosen{elsewhere > 0 && `, ${number(elsewhere)} not on this page`}
            </span>
            <Button look="small plain" run={() => choose([])}>
              Clear
            </Button>
            <div class="row">
              <Verbs
                choice={{ destination, ids }}
                what={`${number(ids.length)} chosen`}
                afterwards={() => choose([])}
              />
            </div>
          </div>
        )}
      </Card>
    </View>
  );
}
