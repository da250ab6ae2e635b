// What the form's templates give for a real event, as one types. The server fills them, and sends nothing.
import { Eye } from "lucide-preact";
import { useEffect, useState } from "preact/hooks";
import { api, Problem, request } from "../../api/client";
import { decode, type Members, objectOf } from "../../api/json";
import type { Resource } from "../../api/resource";
import type { OutboxEvent } from "../../api/shapes";
import { Json, LongText } from "../../ui/code";
import { Field } from "../../ui/field";
import { Card, Empty } from "../../ui/layout";
import { Subject, Time } from "../../ui/marks";
import { type Setting, specOf } from "../../ui/settings";

interface Filled {
  event: OutboxEvent | null;
  taken: boolean;
  error: string | null;
  parts: { field: string; text: string }[];
}

interface Draft {
  name: string;
  stored: Members;
  settings: Setting[];
  typed: FormData;
}

const typingPauseMs = 300;

async function fill({ name, stored, settings, typed }: Draft, eventId: string, signal: AbortSignal): Promise<Filled> {
  const body = objectOf([
    ["destination", specOf(stored, settings, typed)],
    ["event_id", JSON.stringify(eventId || null)],
  ]);
  const reply = await request(api(["destinations", name, "preview"]), { method: "POST", body, signal });
  return decode(await reply.text());
}

export function TemplatePreview(draft: Draft) {
  const [eventId, setEventId] = useState("");
  const [{ value, problem }, setFilled] = useState<Resource<Filled>>({});
  useEffect(() => {
    const running = new AbortController();
    const timer = setTimeout(async () => {
      const result = await fill(draft, eventId, running.signal).then(
        (value) => ({ value }),
        (error) => ({ problem: Problem.from(error) }),
      );
      if (!running.signal.aborted) setFilled(result);
    }, typingPauseMs);
    return () => {
      clearTimeout(timer);
      running.abort();
    };
  }, [draft.typed, eventId]);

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
