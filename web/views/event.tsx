// One event, and what became of it at each destination.
import { Send } from "lucide-preact";
import { link } from "../address";
import { api } from "../api/client";
import { refreshMs, useResource } from "../api/resource";
import type { Delivery, OutboxEvent, TracedEvent } from "../api/shapes";
import { LinkButton } from "../ui/button";
import { Json } from "../ui/code";
import { Loaded } from "../ui/feedback";
import { Card, Empty, Facts, View } from "../ui/layout";
import { State, Time, toneOf } from "../ui/marks";
import { moment } from "../words";
import { OutcomeReport } from "./outcome";

export function EventDetail({ id }: { id: string }) {
  const event = useResource<TracedEvent>(api(["events", id]), { everyMs: refreshMs });
  return (
    <View title={event.value?.type ?? "Event"} trail={[["Events", link(["events"])]]}>
      <Loaded from={event}>
        {(value) => (
          <div class="columns top">
            <div class="stack">
              <About event={value} />
              <Card title="Data">
                <Json text={value.data} />
              </Card>
            </div>
            <div class="stack">
              {value.deliveries.map((delivery) => (
                <Timeline key={delivery.destination} delivery={delivery} />
              ))}
              {value.deliveries.length === 0 && (
                <Card>
                  <Empty icon={Send} title="No destination takes this event" />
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
    Subject: subject && <a href={related}>{subject}</a>,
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

function Timeline({ delivery }: { delivery: Delivery }) {
  const { destination, state, attempts, next_attempt_at } = delivery;
  return (
    <Card title={<a href={link(["destinations", destination])}>{destination}</a>} actions={<State of={state} />}>
      <ol class="timeline">
        {attempts.map((attempt, index) => (
          <li key={index}>
            <span class={`dot ${toneOf(attempt.verdict)}`} />
            <OutcomeReport outcome={attempt}>
              {" · "}
              <Time at={attempt.at} />
              {!attempt.counted && attempt.verdict !== "delivered" && " · no attempt spent"}
            </OutcomeReport>
          </li>
        ))}
        {state === "pending" && (
          <li>
            <span class="dot quiet" />
            <p class="muted">
              {next_attempt_at ? ["Next attempt ", <Time key="at" at={next_attempt_at} />] : "Waiting for its turn"}
            </p>
          </li>
        )}
        {state === "dead" && (
          <li>
            <span class="dot bad" />
            <div class="row">
              Given up.
              <LinkButton look="small" href={link(["dead-letters", destination])}>
                Review dead letters
              </LinkButton>
            </div>
          </li>
        )}
      </ol>
    </Card>
  );
}
