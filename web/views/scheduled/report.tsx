// Setting up an event that repeats, with the totals of the records since the last time.
import { Eye } from "lucide-preact";
import { useState } from "preact/hooks";
import { go, link } from "../../address";
import { api, Problem, send } from "../../api/client";
import { type JsonText, type Members, membersOf } from "../../api/json";
import { replacing } from "../../api/pinned";
import { tryOut, usePreview } from "../../api/preview";
import { useResource } from "../../api/resource";
import { boxZone } from "../../calendar";
import { Json } from "../../ui/code";
import { inLine } from "../../ui/exact";
import { Loaded, toast } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Form } from "../../ui/form";
import { Card, Empty, Facts, View } from "../../ui/layout";
import { type Setting, specOf, textOf } from "../../ui/settings";
import { moment } from "../../words";
import { useCollections } from "../records/records";
import { groupsIn, TotalsSheet } from "../records/totals-sheet";

const keySetting: Setting = { name: "key", label: "Name", placeholder: "takings", help: "Its key in the schedule." };

const fieldList = (name: string, label: string, help?: string): Setting => ({
  name: `report.${name}`,
  label,
  shape: "list",
  help,
});

const settingsFor = (collections: string[]): Setting[] => [
  { name: "type", label: "Event type", placeholder: "till.takings", help: "Destinations take it by this type." },
  {
    name: "repeat",
    label: "Repeats",
    placeholder: "0 22 * * *",
    suggestions: ["@hourly", "@daily", "@weekly", "@monthly", "0 22 * * *", "0 22 * * mon-sat"],
    help: "Such as @daily, or a cron line: minute, hour, day, month and weekday.",
  },
  { name: "tz", label: "Time zone", placeholder: boxZone(), suggestions: Intl.supportedValuesOf("timeZone") },
  { name: "report.collection", label: "Collection", suggestions: collections },
  fieldList("group_by", "Group by", "Here and below: fields, with commas between them."),
  fieldList("sum", "Sum of"),
  fieldList("avg", "Average of"),
  fieldList("min", "Least of"),
  fieldList("max", "Greatest of"),
  { name: "report.where", label: "Only records where", shape: "json", placeholder: '{"status": "paid"}', wide: true },
];

const sentMembers = ["key", "type", "subject", "data", "repeat", "tz", "report"];

const sendableOf = (reply: string): Members =>
  new Map([...membersOf(reply)].filter(([name, value]) => sentMembers.includes(name) && value !== "null"));

/** The server would take it without these, as another kind of event. */
function eventOf(stored: Members, settings: Setting[], values: FormData): JsonText {
  const needed = settings.filter(({ name }) => ["key", "type", "repeat", "report.collection"].includes(name));
  const lacking = needed.find(({ name }) => !String(values.get(name)).trim());
  if (lacking) throw new Problem(`${lacking.label} is required.`, { field: lacking.name });
  return specOf(stored, settings, values);
}

interface Foreseen {
  next: string[];
  data: JsonText;
}

function Foresight({ next, data }: Foreseen) {
  const groups = groupsIn(data);
  const from = membersOf(data).get("from") ?? "null";
  const facts = {
    Next: next.map((time) => <div key={time}>{moment(time)}</div>),
    Covers: from === "null" ? "All records so far" : `The records since ${moment(JSON.parse(from))}`,
  };
  return (
    <>
      <Facts facts={Object.entries(facts)} />
      <TotalsSheet groups={groups} />
      <div class="filled">
        <details>
          <summary>The event's data</summary>
          <Json text={data} />
        </details>
      </div>
    </>
  );
}

function ReportPreview({ draft, typed }: { draft: (values: FormData) => JsonText; typed: FormData }) {
  const look = async (signal: AbortSignal) => tryOut<Foreseen>(["scheduled", "preview"], draft(typed), signal);
  const { value, problem } = usePreview(look, [typed]);
  return (
    <Card title="If it went now" actions={<span class="muted">Nothing is sent</span>}>
      {problem && (
        <Empty icon={Eye} title="Nothing to show yet">
          {problem.message}
        </Empty>
      )}
      {value && <Foresight {...value} />}
    </Card>
  );
}

/** Without a `version` it is a new one. */
function ReportForm({ stored, version }: { stored: Members; version?: string }) {
  const [typed, setTyped] = useState<FormData>();
  const own = settingsFor(useCollections().value?.items.map(({ name }) => name) ?? []);
  const settings = version ? own : [keySetting, ...own];
  const draft = (values: FormData) => eventOf(stored, settings, values);

  async function save(values: FormData, once: object) {
    const headers = { ...once, ...replacing(version) };
    const saved = await send<{ key: string; deliver_at: string }>(
      "POST",
      api(["events"]),
      draft(values),
      headers,
    ).catch((error) => {
      if (version || error.status !== 412) throw error;
      throw new Problem("Something is already scheduled under this name.", { field: "key" });
    });
    go(["scheduled"], { key: saved.key });
    toast(`Saved ${inLine(saved.key)}. It next goes on ${moment(saved.deliver_at)}.`);
  }

  return (
    <div class="beside">
      <Form
        names={settings.map(({ name }) => name)}
        save={save}
        saveLabel={version ? "Save changes" : "Schedule it"}
        back={link(["scheduled"])}
        edits={version && "The report"}
        watch={setTyped}
      >
        {(errorOf) => (
          <div class="card fields">
            {settings.map((setting) => (
              <Field key={setting.name} initial={textOf(stored, setting)} error={errorOf(setting.name)} {...setting} />
            ))}
          </div>
        )}
      </Form>
      {typed && <ReportPreview draft={draft} typed={typed} />}
    </div>
  );
}

function StoredReport({ scheduledKey }: { scheduledKey: string }) {
  const stored = useResource(api(["scheduled", scheduledKey]), { parse: sendableOf, once: true });
  return <Loaded from={stored}>{(members) => <ReportForm stored={members} version={stored.version} />}</Loaded>;
}

export function Report({ scheduledKey }: { scheduledKey?: string }) {
  return (
    <View
      title={scheduledKey ? `Edit ${scheduledKey}` : "New report"}
      trail={[
        ["Events", link(["events"])],
        ["Scheduled", link(["scheduled"])],
      ]}
      about="An event that repeats, with the totals of the records that were created since the last one."
    >
      {scheduledKey ? <StoredReport scheduledKey={scheduledKey} /> : <ReportForm stored={new Map()} />}
    </View>
  );
}
