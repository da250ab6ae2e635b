import { CalendarClock, X } from "lucide-preact";
import { link } from "../address";
import { api, send } from "../api/client";
import type { JsonText } from "../api/json";
import { refreshMs, usePages } from "../api/resource";
import { Button } from "../ui/button";
import { Json, Preview } from "../ui/code";
import { ask } from "../ui/dialog";
import { Exact, inLine } from "../ui/exact";
import { Card, Empty, Facts, View } from "../ui/layout";
import { Subject, Time } from "../ui/marks";
import { type Column, PagedTable } from "../ui/table";
import { moment } from "../words";
import { EventFilterForm } from "./event-filter";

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
      run: () => send("DELETE", api(["scheduled", event.key])).then(() => `Withdrew ${inLine(event.key)}.`),
    },
  });
}

const columns: Column<Scheduled>[] = [
  { label: "Key", look: "lead", cell: (event) => <Exact text={event.key} /> },
  { label: "Type", look: "lead", cell: (event) => <span>{event.type}</span> },
  { label: "Subject", look: "lead", cell: (event) => <Subject of={event} /> },
  { label: "Data", look: "wide", cell: (event) => <Preview text={event.data} /> },
  { label: "Repeats", cell: (event) => event.repeat && <code>{event.repeat}</code> },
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
          <Button look="small danger" icon={X} needs="write" run={() => cancel(event)}>
            Withdraw
          </Button>
        )}
      </div>
    ),
  },
];

export function ScheduledEvents({ type, subject }: { type: string; subject: string }) {
  const pages = usePages<Scheduled>(["scheduled"], { type, subject }, refreshMs);
  const empty =
    type || subject ? (
      <Empty icon={CalendarClock} title="No scheduled events match" />
    ) : (
      <Empty icon={CalendarClock} title="Nothing is scheduled">
        POST /v1/events schedules an event that has a deliver_at, a delay or a repeat.
      </Empty>
    );
  return (
    <View
      title="Scheduled events"
      trail={[["Events", link(["events"])]]}
      about="Soonest first. When one is due, it becomes an ordinary event."
    >
      <EventFilterForm type={type} subject={subject} />
      <Card>
        <PagedTable pages={pages} columns={columns} keyOf={(event) => event.key} empty={empty} />
      </Card>
    </View>
  );
}
