// One event, and what became of it at each destination.
import { Eraser, Send } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { link } from "../address";
import { api } from "../api/client";
import { useResource } from "../api/resource";
import type { Delivery, OutboxEvent, TracedEvent } from "../api/shapes";
import { LinkButton } from "../ui/button";
import { Json } from "../ui/code";
import { Exact } from "../ui/exact";
import { Loaded } from "../ui/feedback";
import { Card, Empty, Facts, View } from "../ui/layout";
import { Badge, State, Time, type Tone, toneOf } from "../ui/marks";
import { count, moment } from "../words";
import { OutcomeReport } from "./outcome";
import { WhyItWaits } from "./waiting";

const keyOf = ({ destination, backfill, destination_deleted_at }: Delivery) =>
  [destination, backfill?.event_id, destination_deleted_at].join();

export function EventDetail({ id }: { id: string }) {
  const event = useResource<TracedEvent>(api(["events", id], { explain: "true" }));
  return (
    <View title={event.value?.type ?? "Event"} trail={[["Events", link(["events"])]]}>
      <Loaded from={event}>
        {(value) => (
          <div class="columns top">
            <div class="stack">
              <About event={value} />
              <Card title="Data">
                {value.erased ? <Empty icon={Eraser} title="Its record was erased" /> : <Json text={value.data} />}
              </Card>
            </div>
            <div class="stack">
              {value.deliveries.map((delivery) => (
                <Timeline key={keyOf(delivery)} delivery={delivery} />
              ))}
              {value.deliveries.length === 0 && (
                <Card>
                  <Empty icon={Send} title="No destination was owed this event" />
                </Card>
              )}
            </div>
          </div>
        )}
      </Loaded>
    </View>
  );
}

function About({ event }: { event: OutboxEvent }) {
  const { subject, collection, record_id } = event;
  const related = collection && record_id ? link(["records", collection, record_id]) : link(["events"], { subject });
  const facts = {
    Id: <code>{event.id}</code>,
    Subject: subject && (
      <a href={related}>
        <Exact text={subject} />
      </a>
    ),
    Time: moment(event.timestamp),
    Seq: event.seq,
    Source: event.source,
  };
  return (
    <Card title="Event">
      <Facts facts={Object.entries(facts)} />
    </Card>
  );
}

function Step({ tone = "quiet", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <li>
      <span class={`dot ${tone}`} />
      {children}
    </li>
  );
}

function Remark({ children }: { children: ComponentChildren }) {
  return (
    <Step>
      <p class="muted">{children}</p>
    </Step>
  );
}

/** What the attempts do not say. */
function Ending({ delivery }: { delivery: Delivery }) {
  const { destination, state, attempts, destination_deleted_at: deletedAt } = delivery;
  if (deletedAt) {
    const doubt = state === "unconfirmed" ? " Nothing on record says that it accepted this." : "";
    return <Remark>{`The destination was deleted on ${moment(deletedAt)}.${doubt}`}</Remark>;
  }
  if (delivery.waiting)
    return (
      <Remark>
        <WhyItWaits of={delivery} />
      </Remark>
    );
  if (state === "in_flight") return <Remark>Sent, and waiting for the answer</Remark>;
  if (state === "discarded") return <Remark>{delivery.reason ?? "Discarded by an operator"}</Remark>;
  if (state === "dropped") return <Remark>{delivery.reason}</Remark>;
  if (state === "delivered" && attempts.at(-1)?.verdict !== "delivered") {
    return <Remark>The attempt is not on record: it went with another change, or before a restore or rebuild.</Remark>;
  }
  if (state !== "dead") return null;
  return (
    <Step tone="bad">
      <div class="row">
        Given up.
        <LinkButton look="small" needs="admin" href={link(["dead-letters", destination])}>
          Review dead letters
        </LinkButton>
      </div>
    </Step>
  );
}

function Timeline({ delivery }: { delivery: Delivery }) {
  const { destination, state, attempts, backfill, destination_deleted_at: deletedAt } = delivery;
  const badges = (
    <>
      {deletedAt && <Badge tone="quiet">Deleted</Badge>}
      {backfill && <Badge tone="quiet">Backfill</Badge>}
      <State of={state} />
    </>
  );
  return (
    <Card
      title={deletedAt ? destination : <a href={link(["destinations", destination])}>{destination}</a>}
      actions={badges}
    >
      <ol class="timeline">
        {backfill && (
          <Remark>
            A backfill took{" "}
            <a class="in-text" href={link(["events", backfill.event_id])}>
              a snapshot
            </a>{" "}
            of the record on {moment(backfill.at)}.
          </Remark>
        )}
        {attempts.flatMap((attempt, index) => [
          attempt.left_out_before && (
            <Remark key={`gap ${index}`}>
              {count(attempt.left_out_before, "attempt is", "attempts are")} left out here.
            </Remark>
          ),
          <Step key={index} tone={toneOf(attempt.verdict)}>
            <OutcomeReport outcome={attempt}>
              {" · "}
              <Time at={attempt.at} />
              {!attempt.counted && attempt.verdict !== "delivered" && " · no attempt spent"}
            </OutcomeReport>
          </Step>,
        ])}
        <Ending delivery={delivery} />
      </ol>
    </Card>
  );
}
