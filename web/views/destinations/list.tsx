import { Plus, Send } from "lucide-preact";
import { link } from "../../address";
import type { Lane, Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Card, Empty, View } from "../../ui/layout";
import { None, StateAndWhy, Time } from "../../ui/marks";
import { type Column, Table } from "../../ui/table";
import { number, span } from "../../words";
import { destinations } from "../kinds/kinds";
import { Named } from "../kinds/parts";
import { AddSourceButton } from "../sources/list";
import { explain, stateOf } from "./state";

export function Destinations({ status }: { status: Status }) {
  return (
    <View
      title="Destinations"
      about="Each has a queue of its own, so one that is slow or down holds up no other."
      actions={
        <>
          {status.sources.length === 0 && <AddSourceButton />}
          <LinkButton look="primary" needs="admin" icon={Plus} href={link(["add-destination"])}>
            Add destination
          </LinkButton>
        </>
      }
    >
      <Card>
        <LaneTable lanes={status.destinations} />
      </Card>
    </View>
  );
}

export const oldestOf = (lane: Lane) => (lane.pending > 0 ? span(lane.oldest_pending_seconds) : <None />);

export function DeadCount({ lane }: { lane: Lane }) {
  if (lane.dead === 0) return <>0</>;
  return (
    <a class="error" href={link(["dead-letters", lane.name])}>
      {number(lane.dead)}
    </a>
  );
}

const columns: Column<Lane>[] = [
  { label: "Name", look: "lead", cell: (lane) => <Named family={destinations} of={lane} /> },
  { label: "State", look: "wide", cell: (lane) => <StateAndWhy state={stateOf(lane)} why={explain(lane)} /> },
  { label: "Pending", look: "number", cell: (lane) => number(lane.pending) },
  { label: "Oldest", look: "number", cell: oldestOf },
  { label: "Next try", look: "number", cell: (lane) => <Time at={lane.next_try_at} /> },
  { label: "Delivered", look: "number", cell: (lane) => number(lane.delivered) },
  { label: "Dead", look: "number", cell: (lane) => <DeadCount lane={lane} /> },
];

export function LaneTable({ lanes }: { lanes: Lane[] }) {
  if (lanes.length > 0) return <Table rows={lanes} columns={columns} keyOf={(lane) => lane.name} />;
  return (
    <Empty icon={Send} title="No destinations">
      Events are stored, but go nowhere until you add one.
    </Empty>
  );
}
