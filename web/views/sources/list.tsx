import { Inbox, Plus } from "lucide-preact";
import { link } from "../../address";
import type { Source, Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Card, Empty, View } from "../../ui/layout";
import { StateAndWhy, Time } from "../../ui/marks";
import { type Column, Table } from "../../ui/table";
import { number, plainly } from "../../words";
import { sources } from "../kinds/kinds";
import { Named } from "../kinds/parts";

export const explain = ({ state, last_error, reason }: Source) =>
  state === "failing" && last_error ? plainly(last_error) : reason;

export const FailedCount = ({ of }: { of: Source }) => (
  <span class={of.failed > 0 ? "error" : ""}>{number(of.failed)}</span>
);

const columns: Column<Source>[] = [
  { label: "Name", look: "lead", cell: (source) => <Named family={sources} of={source} /> },
  { label: "State", look: "wide", cell: (source) => <StateAndWhy state={source.state} why={explain(source)} /> },
  { label: "Last stored", look: "number", cell: (source) => <Time at={source.last_stored_at} /> },
  { label: "Stored", look: "number", cell: (source) => number(source.stored) },
  { label: "Not stored", look: "number", cell: (source) => <FailedCount of={source} /> },
];

export function SourceTable({ rows }: { rows: Source[] }) {
  if (rows.length > 0) return <Table rows={rows} columns={columns} keyOf={(source) => source.name} />;
  return (
    <Empty icon={Inbox} title="No sources">
      A source stores what a provider's webhook, a broker or another box sends.
    </Empty>
  );
}

export function AddSourceButton({ look }: { look?: string }) {
  return (
    <LinkButton look={look} needs="admin" icon={Plus} href={link(["add-source"])}>
      Add source
    </LinkButton>
  );
}

export function Sources({ status }: { status: Status }) {
  return (
    <View
      title="Sources"
      about="Each stores what comes in as records, and says yes only once that is on disk."
      actions={<AddSourceButton look="primary" />}
    >
      <Card>
        <SourceTable rows={status.sources} />
      </Card>
    </View>
  );
}
