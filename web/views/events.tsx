import { Activity, Pause, Play } from "lucide-preact";
import { go, link, type Query } from "../address";
import { useLiveEvents } from "../api/live-events";
import { pageItems, usePages } from "../api/resource";
import type { OutboxEvent } from "../api/shapes";
import { Button } from "../ui/button";
import { Preview } from "../ui/code";
import { Loaded } from "../ui/feedback";
import { Filter } from "../ui/field";
import { Card, Empty, View } from "../ui/layout";
import { Badge, Subject, Time } from "../ui/marks";
import { type Column, PagedTable, Table } from "../ui/table";

const columns: Column<OutboxEvent>[] = [
  { label: "Type", look: "lead", cell: (event) => <a href={link(["events", event.id])}>{event.type}</a> },
  { label: "Subject", look: "lead", cell: (event) => <Subject of={event} /> },
  { label: "Data", look: "wide", cell: (event) => <Preview text={event.data} /> },
  { label: "Seq", look: "number", cell: (event) => event.seq },
  { label: "Written", look: "number", cell: (event) => <Time at={event.timestamp} /> },
];

const keyOf = (event: OutboxEvent) => event.seq;

function NoEvents({ filter }: { filter: Query }) {
  return Object.values(filter).some(Boolean) ? (
    <Empty icon={Activity} title="No events match">
      Delivered events are pruned after a while.
    </Empty>
  ) : (
    <Empty icon={Activity} title="No events yet">
      Each change to a record makes one, and so does POST /v1/events.
    </Empty>
  );
}

export function PastEvents({ filter, everyMs }: { filter: Query; everyMs?: number }) {
  const pages = usePages<OutboxEvent>(["events"], { ...filter, order: "desc" }, everyMs);
  return <PagedTable pages={pages} columns={columns} keyOf={keyOf} empty={<NoEvents filter={filter} />} />;
}

function LiveEvents({ filter }: { filter: Query }) {
  const events = useLiveEvents(filter);
  return (
    <>
      <Loaded from={events}>
        {(rows) =>
          rows.length > 0 ? <Table rows={rows} columns={columns} keyOf={keyOf} /> : <NoEvents filter={filter} />
        }
      </Loaded>
      {events.value?.length === pageItems && (
        <footer class="card-foot muted">These are the newest {pageItems}. Pause to page through older ones.</footer>
      )}
    </>
  );
}

export function Events({ type, subject, paused }: { type: string; subject: string; paused: boolean }) {
  const filter = { type, subject };
  return (
    <View
      title="Events"
      badge={<Badge tone={paused ? "quiet" : "good"}>{paused ? "Paused" : "Live"}</Badge>}
      about="What has happened, newest first. Open one to see where it went."
      actions={
        <Button icon={paused ? Play : Pause} run={() => go(["events"], { ...filter, paused: paused ? null : "yes" })}>
          {paused ? "Go live" : "Pause"}
        </Button>
      }
    >
      <Filter
        view={["events"]}
        keep={{ paused: paused ? "yes" : null }}
        button="Filter"
        inputs={[
          { name: "type", label: "Type, such as orders.*", value: type },
          { name: "subject", label: "Subject, such as orders/1001", value: subject },
        ]}
      />
      <Card>{paused ? <PastEvents filter={filter} /> : <LiveEvents filter={filter} />}</Card>
    </View>
  );
}
