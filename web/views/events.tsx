import { Activity, CalendarClock, Pause, Play } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useEffect } from "preact/hooks";
import { amend, link } from "../address";
import { api, get } from "../api/client";
import { useLiveEvents } from "../api/live-events";
import { firstPage, type Pages, pageItems, usePages } from "../api/resource";
import type { OutboxEvent, Status } from "../api/shapes";
import { Button, LinkButton } from "../ui/button";
import { Preview } from "../ui/code";
import { Loaded } from "../ui/feedback";
import { Card, Empty, View } from "../ui/layout";
import { Badge, Subject, Time } from "../ui/marks";
import { type Column, PagedTable, Table } from "../ui/table";
import { EventFilterForm } from "./event-filter";

const columns: Column<OutboxEvent>[] = [
  { label: "Type", look: "lead", cell: (event) => <a href={link(["events", event.id])}>{event.type}</a> },
  { label: "Subject", look: "lead", cell: (event) => <Subject of={event} /> },
  {
    label: "Data",
    look: "wide",
    cell: (event) => (event.erased ? <Badge tone="quiet">Erased</Badge> : <Preview text={event.data} />),
  },
  { label: "Seq", look: "number", cell: (event) => event.seq },
  { label: "Written", look: "number", cell: (event) => <Time at={event.timestamp} /> },
];

const keyOf = (event: OutboxEvent) => event.seq;

type EventFilter = { type?: string; subject?: string };

/** A record's events are called `NAME.created` and so on, so the name alone matches none of them. */
export const bareNameHint = (pattern: string) =>
  /^[\w-]+$/.test(pattern)
    ? `${pattern} matches only events of exactly that type. For the records of ${pattern}, write ${pattern}.*`
    : undefined;

function NoEvents({ filter: { type = "", subject }, status }: { filter: EventFilter; status: Status }) {
  const pruned = status.outbox.pruned_through > 0;
  if (!type && !subject) {
    return (
      <Empty icon={Activity} title={pruned ? "No events are left" : "No events yet"}>
        {pruned
          ? "All were delivered, and then pruned."
          : "Each change to a record makes one, and so does POST /v1/events."}
      </Empty>
    );
  }
  const hints = [
    bareNameHint(type),
    subject && !subject.includes("/") && "A subject must match whole. A record's is COLLECTION/ID.",
    pruned && "Only the events that are still kept were searched.",
  ];
  return (
    <Empty icon={Activity} title="No events match">
      {hints.find(Boolean)}
    </Empty>
  );
}

export function EventPages({ pages, empty }: { pages: Pages<OutboxEvent>; empty: ComponentChildren }) {
  return <PagedTable pages={pages} columns={columns} keyOf={keyOf} empty={empty} />;
}

function PausedEvents({ filter, before, status }: { filter: EventFilter; before: string; status: Status }) {
  const pages = usePages<OutboxEvent>(["events"], { ...filter, order: "desc", before });
  const empty =
    status.outbox.last_seq < Number(before) ? (
      <NoEvents filter={filter} status={status} />
    ) : (
      <Empty icon={Pause} title="None from before the pause">
        Go live to see those that have come since.
      </Empty>
    );
  return <EventPages pages={pages} empty={empty} />;
}

interface EventsProps {
  type: string;
  subject: string;
  /** Paused, the list holds only the events below this seq, so that its rows stay put. */
  before: string;
  /** Asks for a pause at the present moment. */
  paused: boolean;
  status: Status;
  reachable: boolean;
}

export function Events({ type, subject, before, paused, status, reachable }: EventsProps) {
  const filter = { type, subject };
  const live = useLiveEvents(filter, !before);
  const flowing = reachable && live.flowing;
  const newest = live.value?.[0]?.seq ?? status.outbox.last_seq;
  useEffect(() => {
    if (!paused) return;
    const reading = new AbortController();
    void get<Status>(api(["status"]), reading.signal)
      .catch(() => status)
      .then(({ outbox }) => reading.signal.aborted || amend({ paused: null, before: outbox.last_seq + 1 }, "replace"));
    return () => reading.abort();
  }, [paused]);

  return (
    <View
      title="Events"
      badge={
        <Badge tone={before ? "quiet" : flowing ? "good" : "warn"}>
          {before ? "Paused" : flowing ? "Live" : live.value || live.problem ? "Reconnecting" : "Connecting"}
        </Badge>
      }
      about="What has happened, newest first. Open one to see where it went."
      actions={
        <>
          <LinkButton icon={CalendarClock} href={link(["scheduled"])}>
            Scheduled
          </LinkButton>
          <Button icon={before ? Play : Pause} run={() => amend({ ...firstPage, before: before ? null : newest + 1 })}>
            {before ? "Go live" : "Pause"}
          </Button>
        </>
      }
    >
      {/* Another filter asks about all that there is by now. */}
      <EventFilterForm type={type} subject={subject} besides={{ paused: before && "yes" }} />
      <Card>
        {before ? (
          <PausedEvents filter={filter} before={before} status={status} />
        ) : (
          <Loaded from={live}>
            {(rows) =>
              rows.length > 0 ? (
                <Table rows={rows} columns={columns} keyOf={keyOf} />
              ) : (
                <NoEvents filter={filter} status={status} />
              )
            }
          </Loaded>
        )}
        {!before && live.value?.length === pageItems && (
          <footer class="card-foot muted">These are the newest {pageItems}. Pause to page through older ones.</footer>
        )}
      </Card>
    </View>
  );
}
