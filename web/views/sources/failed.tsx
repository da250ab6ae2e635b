// The messages that a source could not store.
import { CircleCheck, RotateCw, Trash2 } from "lucide-preact";
import { api, countNow } from "../../api/client";
import { usePages } from "../../api/resource";
import { Button } from "../../ui/button";
import { LongText } from "../../ui/code";
import { ask } from "../../ui/dialog";
import { tamed } from "../../ui/exact";
import { reached, Shortfall, type Told } from "../../ui/feedback";
import { Card, Empty, Facts } from "../../ui/layout";
import { Subject, Time } from "../../ui/marks";
import { type Column, PagedTable } from "../../ui/table";
import { count, moment, number } from "../../words";
import { readSource } from "../kinds/current";

interface Failed {
  id: number;
  received_at: string;
  subject: string | null;
  reason: string;
  attempts: number;
  body?: string;
  body_base64?: string;
}

interface Acted {
  retried?: number;
  stored?: number;
  superseded?: number;
  discarded?: number;
  through: number;
}

const messages = (amount: number) => count(amount, "message");

/** Counts them, and gives a way to act on those alone. Without `ids`, all are meant. */
async function counting(name: string, verb: "retry" | "discard", ids?: number[]) {
  const { change } = await readSource(name);
  const run = (body: object) => change<Acted>("POST", api(["sources", name, verb]), { ids, ...body });
  const { retried, discarded, through } = await run(countNow);
  return { counted: retried ?? discarded ?? 0, act: () => run({ through }) };
}

function storing({ retried = 0, stored = 0, superseded = 0 }: Acted, counted: number): Told {
  const failed = retried - stored - superseded;
  const told = [
    stored > 0 && `Stored ${messages(stored)}.`,
    superseded > 0 && `Dropped ${messages(superseded)} that a later one had replaced.`,
    failed > 0 && `${messages(failed)} still could not be stored.`,
  ]
    .filter(Boolean)
    .join(" ");
  return failed > 0 ? new Shortfall(told) : reached(retried, counted, told);
}

const gone = new Shortfall("Those messages are already gone.");

async function retryAll(name: string): Promise<Told | undefined> {
  const { counted, act } = await counting(name, "retry");
  if (counted === 0) return gone;
  ask({
    title: `Retry ${messages(counted)} of ${name}?`,
    body: <p>Each is judged by today's settings and rules. One that fails again stays here.</p>,
    action: { label: "Retry", run: async () => storing(await act(), counted) },
  });
}

async function discard(name: string, ids?: number[]): Promise<Told | undefined> {
  const { counted, act } = await counting(name, "discard", ids);
  if (counted === 0) return gone;
  ask({
    title: `Discard ${messages(counted)} of ${name}?`,
    body: <p>The sender will not send them again, so this may be their only copy. That can't be undone.</p>,
    action: {
      label: "Discard",
      danger: true,
      async run() {
        const { discarded = 0 } = await act();
        return reached(discarded, counted, `Discarded ${messages(discarded)}.`);
      },
    },
  });
}

async function inspect(name: string, message: Failed): Promise<void> {
  const { act } = await counting(name, "retry", [message.id]);
  const facts = {
    Reason: tamed(message.reason),
    Record: message.subject && <Subject of={message} />,
    Received: moment(message.received_at),
    Tries: number(message.attempts),
    Body: message.body === undefined ? "Not text, so it is shown in base64" : null,
  };
  ask({
    title: `A message to ${name}`,
    body: (
      <>
        <Facts facts={Object.entries(facts)} />
        <LongText text={message.body ?? message.body_base64 ?? ""} />
      </>
    ),
    action: { label: "Retry", run: async () => storing(await act(), 1) },
  });
}

export function FailedMessages({ name }: { name: string }) {
  const pages = usePages<Failed>(["sources", name, "failed"], { limit: 8 });
  const columns: Column<Failed>[] = [
    { label: "Record", look: "lead", cell: (message) => <Subject of={message} /> },
    { label: "Reason", look: "wide", cell: (message) => <span class="clamped">{tamed(message.reason)}</span> },
    { label: "Tries", look: "number", cell: (message) => number(message.attempts) },
    { label: "Received", look: "number", cell: (message) => <Time at={message.received_at} /> },
    {
      label: "Actions",
      look: "buttons",
      cell: (message) => (
        <div class="row">
          <Button look="small" run={() => inspect(name, message)}>
            Inspect
          </Button>
          <Button look="small danger" run={() => discard(name, [message.id])}>
            Discard
          </Button>
        </div>
      ),
    },
  ];
  const actions = (
    <>
      <Button look="small danger" icon={Trash2} run={() => discard(name)}>
        Discard all
      </Button>
      <Button look="small primary" icon={RotateCw} run={() => retryAll(name)}>
        Retry all
      </Button>
    </>
  );
  return (
    <Card title="Could not be stored" actions={actions}>
      <PagedTable
        pages={pages}
        columns={columns}
        keyOf={(message) => message.id}
        empty={<Empty icon={CircleCheck} title="None is left" />}
      />
    </Card>
  );
}
