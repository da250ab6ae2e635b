// What a destination is still owed.
import { CircleCheck } from "lucide-preact";
import { address, amend, link } from "../../address";
import { firstPage, usePages } from "../../api/resource";
import type { Lane, OwedDelivery } from "../../api/shapes";
import { useStore } from "../../store";
import { Toggle } from "../../ui/button";
import { Card, Empty } from "../../ui/layout";
import { State, Subject } from "../../ui/marks";
import { type Column, PagedTable } from "../../ui/table";
import { capitalise, number } from "../../words";
import { WhyItWaits } from "../waiting";

const columns: Column<OwedDelivery>[] = [
  { label: "Event", look: "lead", cell: (owed) => <a href={link(["events", owed.event_id])}>{owed.type}</a> },
  { label: "Subject", look: "lead", cell: (owed) => <Subject of={owed} /> },
  {
    label: "State",
    look: "wide",
    cell: (owed) => (
      <div class="state-and-why">
        <State of={owed.state} />
        <span class="muted clamped">
          <WhyItWaits of={owed} />
        </span>
      </div>
    ),
  },
  { label: "Attempts", look: "number", cell: (owed) => number(owed.attempt_count) },
];

export function Backlog({ lane }: { lane: Lane }) {
  const chosen = useStore(address).query.get("owed");
  const owed = lane.delayed === 0 ? "pending" : (chosen ?? (lane.pending > 0 ? "pending" : "delayed"));
  const state = owed === "delayed" ? owed : null;
  const pages = usePages<OwedDelivery>(["deliveries"], { destination: lane.name, state, limit: 8, explain: "true" });
  const choices = (["pending", "delayed"] as const).map((each) => (
    <Toggle key={each} pressed={each === owed} run={() => amend({ owed: each, ...firstPage })}>
      {capitalise(each)} {number(lane[each])}
    </Toggle>
  ));
  return (
    <Card title="Backlog" actions={lane.delayed > 0 && choices}>
      <PagedTable
        pages={pages}
        columns={columns}
        keyOf={(delivery) => `${delivery.seq} ${delivery.event_id}`}
        empty={<Empty icon={CircleCheck} title={lane.delayed > 0 ? "Nothing is due" : "Nothing is waiting"} />}
      />
    </Card>
  );
}
