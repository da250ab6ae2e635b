import { CalendarClock, Plus, X } from "lucide-preact";
import { link } from "../../address";
import { api } from "../../api/client";
import type { JsonText } from "../../api/json";
import { pinned } from "../../api/pinned";
import { usePages, useResource } from "../../api/resource";
import { Button, LinkButton } from "../../ui/button";
import { Json, Preview } from "../../ui/code";
import { ask } from "../../ui/dialog";
import { Exact, inLine } from "../../ui/exact";
import { Loaded } from "../../ui/feedback";
import { Card, Empty, Facts, View } from "../../ui/layout";
import { Subject, Time } from "../../ui/marks";
import { type Column, PagedTable, Table } from "../../ui/table";
import { moment } from "../../words";
import { EventFilterForm } from "../event-filter";

interface Scheduled {
  key: string;
  deliver_at: string;
  created_at: string;
  type: string;
  subject: string | null;
  data: JsonText;
  repeat: string | null;
  tz: string | null;
  report: { collection: string } | null;
  managed_by: "api" | "file";
  version: string;
}

function Details({ event }: { event: Scheduled }) {
  const facts = {
    Type: event.type,
    Subject: event.subject && <Subject of={event} />,
    Due: moment(event.deliver_at),
    Repeats: event.repeat && `${event.repeat} in ${event.tz}`,
    "Reports on": event.report?.collection,
    Scheduled: moment(event.created_at),
  };
  return (
    <>
      <Facts facts={Object.entries(facts)} />
      <Json text={event.data} />
    </>
  );
}

function cancel(event: Scheduled): void {
  ask({
    title: `Withdraw ${inLine(event.key)}?`,
    body: [
      <p key="why">No destination will get this event{event.repeat && " again"}. That can't be undone.</p>,
      <Details key="what" event={event} />,
    ],
    action: {
      label: "Withdraw",
      danger: true,
      run: () =>
        pinned(inLine(event.key), `"${event.version}"`)("DELETE", api(["scheduled", event.key]), "").then(
          () => `Withdrew ${inLine(event.key)}.`,
        ),
    },
  });
}

const columns: Column<Scheduled>[] = [
  { label: "Key", look: "lead", cell: (event) => <Exact text={event.key} /> },
  { label: "Type", look: "lead", cell: (event) => <span>{event.type}</span> },
  { label: "Subject", look: "lead", cell: (event) => <Subject of={event} /> },
  { label: "Data", look: "wide", cell: (event) => <Preview text={event.data} /> },
  { label: "Repeats", cell: (event) => event.repeat && <code class="number">{event.repeat}</code> },
  { label: "Due", look: "number", cell: (event) => <Time at={event.deliver_at} /> },
  {
    label: "Actions",
    look: "buttons",
    cell: (event) => (
      <div class="row">
        <Button look="small" run={() => ask({ title: inLine(event.key), body: <Details event={event} /> })}>
          Inspect
        </Button>
        {event.managed_by === "file" ? (
          <span>Set in the file</span>
        ) : (
          <>
            {event.repeat && event.report && (
              <LinkButton look="small" needs="write" href={link(["report", event.key])}>
                Edit
              </LinkButton>
            )}
            <Button look="small danger" icon={X} needs="write" run={() => cancel(event)}>
              Withdraw
            </Button>
          </>
        )}
      </div>
    ),
  },
];

const keyOf = (event: Scheduled) => event.key;

function ByKey({ scheduledKey }: { scheduledKey: string }) {
  const found = useResource<Scheduled>(api(["scheduled", scheduledKey]));
  return found.problem?.status === 404 ? (
    <Empty icon={CalendarClock} title="Nothing is scheduled under this key">
      A key must match whole. Its event may have come due, or been withdrawn.
    </Empty>
  ) : (
    <Loaded from={found}>{(event) => <Table rows={[event]} columns={columns} keyOf={keyOf} />}</Loaded>
  );
}

function Matching({ type, subject }: { type: string; subject: string }) {
  const pages = usePages<Scheduled>(["scheduled"], { type, subject });
  const empty =
    type || subject ? (
      <Empty icon={CalendarClock} title="No scheduled events match" />
    ) : (
      <Empty icon={CalendarClock} title="Nothing is scheduled">
        Set up a report, or POST /v1/events with a deliver_at, a delay or a repeat.
      </Empty>
    );
  return <PagedTable pages={pages} columns={columns} keyOf={keyOf} empty={empty} />;
}

export function ScheduledEvents({ scheduledKey, ...filter }: { scheduledKey: string; type: string; subject: string }) {
  return (
    <View
      title="Scheduled events"
      trail={[["Events", link(["events"])]]}
      about="Soonest first. When one is due, it becomes an ordinary event."
      actions={
        <LinkButton look="primary" icon={Plus} needs="write" href={link(["report"])}>
          New report
        </LinkButton>
      }
    >
      <EventFilterForm {...filter} scheduledKey={scheduledKey} />
      <Card>{scheduledKey ? <ByKey scheduledKey={scheduledKey} /> : <Matching {...filter} />}</Card>
    </View>
  );
}
