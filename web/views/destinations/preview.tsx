// What the form's templates give for a real event, as one types. The server fills them, and sends nothing.
import { Eye } from "lucide-preact";
import { useState } from "preact/hooks";
import { objectOf } from "../../api/json";
import { tryOut, usePreview } from "../../api/preview";
import type { OutboxEvent } from "../../api/shapes";
import { Json, LongText } from "../../ui/code";
import { Field } from "../../ui/field";
import { Card, Empty } from "../../ui/layout";
import { Subject, Time } from "../../ui/marks";
import { specOf } from "../../ui/settings";
import type { Draft } from "../kinds/form";

interface Filled {
  event: OutboxEvent | null;
  taken: boolean;
  error: string | null;
  parts: { field: string; text: string }[];
}

async function fill({ name = "new", stored, settings, typed }: Draft, eventId: string, signal: AbortSignal) {
  const body = objectOf([
    ["destination", specOf(stored, settings, typed)],
    ["event_id", JSON.stringify(eventId || null)],
  ]);
  return tryOut<Filled>(["destinations", name, "preview"], body, signal);
}

export function TemplatePreview(draft: Draft) {
  const [eventId, setEventId] = useState("");
  const { value, problem } = usePreview((signal) => fill(draft, eventId, signal), [draft.typed, eventId]);

  const labelOf = (field: string) => draft.settings.find(({ name }) => name === field)?.label ?? field;
  return (
    <Card title="What it would send" actions={<span class="muted">Nothing is sent</span>}>
      {problem && (
        <Empty icon={Eye} title="Nothing to show yet">
          {problem.field ? problem.message.replace(problem.field, labelOf(problem.field)) : problem.message}
        </Empty>
      )}
      {value?.event === null && (
        <Empty icon={Eye} title="It takes none of the newest events">
          Check the events and conditions that it asks for, or name an event below.
        </Empty>
      )}
      {value?.event && <Parts filled={value} event={value.event} labelOf={labelOf} />}
      <div class="card-foot" onInput={(event) => setEventId((event.target as HTMLInputElement).value.trim())}>
        <Field name="event" label="Try another event" placeholder="evt_…" />
      </div>
    </Card>
  );
}

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === "object";
  } catch {
    return false;
  }
}

function Parts({ filled, event, labelOf }: { filled: Filled; event: OutboxEvent; labelOf: (field: string) => string }) {
  return (
    <div class="filled">
      <p>
        For <strong>{event.type}</strong> <Subject of={event} />, written <Time at={event.timestamp} />
      </p>
      {!filled.taken && <p class="warning">This destination would not take this event.</p>}
      {filled.error && <p class="error">{filled.error}</p>}
      {filled.parts.map(({ field, text }) => (
        <figure key={field}>
          <figcaption>{labelOf(field).replace(/ template$/, "")}</figcaption>
          {isJson(text) ? <Json text={text} /> : <LongText text={text} />}
        </figure>
      ))}
      <details>
        <summary>The event's data</summary>
        <Json text={event.data} />
      </details>
    </div>
  );
}
