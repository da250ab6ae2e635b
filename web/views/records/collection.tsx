// A collection's settings: its indexes, unique fields, ids, schema and expiry.
import type { ComponentChildren } from "preact";
import { go, link } from "../../address";
import { api, request, send } from "../../api/client";
import { decode, indented, type Members, membersOf } from "../../api/json";
import { useResource } from "../../api/resource";
import { can } from "../../api/session";
import { ask } from "../../ui/dialog";
import { Loaded, toast } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Form } from "../../ui/form";
import { Card, Facts, View } from "../../ui/layout";
import { type Setting, specOf, textOf } from "../../ui/settings";
import { count } from "../../words";
import { IndexBuild } from "./index-build";
import { trailTo } from "./records";

const expiry: Setting = {
  name: "expire_after",
  label: "Expire after",
  placeholder: "Never",
  help: "Such as 7d. A record is removed this long after its last write.",
};

const settings: Setting[] = [
  {
    name: "indexes",
    label: "Indexes",
    shape: "lists",
    control: "lines",
    placeholder: "total\ntill, @created_at",
    help: "One on each line, with commas between its fields. An index only makes filters and sorts faster.",
  },
  {
    name: "unique",
    label: "Unique fields",
    shape: "lists",
    control: "lines",
    placeholder: "email",
    help: "One rule on each line. No two records may share these values.",
  },
  expiry,
  {
    name: "expire_events",
    label: "When one expires",
    shape: "boolean",
    choices: [
      ["", "Only search indexes hear of it"],
      ["true", "Destinations get a deleted event"],
    ],
  },
  {
    name: "ids",
    label: "New ids",
    choices: [
      ["time", "Random, and sorted by time"],
      ["sequence", "A sequence with no gaps"],
    ],
  },
  {
    name: "schema",
    label: "Schema",
    shape: "json",
    control: "lines",
    rows: 10,
    wide: true,
    placeholder: '{"type": "object", "required": ["total"]}',
    help: "JSON Schema, draft 7. It judges each later write; stored records stay as they are.",
  },
];

function settingsIn(reply: string): Members {
  const members = membersOf(reply);
  return members.set("schema", indented(members.get("schema") ?? "null"));
}

const unitMs: Record<string, number> = { ms: 1, s: 1e3, m: 60e3, h: 3600e3, d: 86400e3 };

/** How many records were last written longer ago than `age`, by the box's clock. Undefined if that can't be told. */
async function olderThan(collection: string, age: string): Promise<number | undefined> {
  const [, amount, unit = ""] = /^([\d.]+)(ms|s|m|h|d)$/.exec(age) ?? [];
  const now = Date.parse((await request(api(["collections", collection]))).headers.get("Date") ?? "") || Date.now();
  const query = { "where.@updated_at[before]": new Date(now - Number(amount) * (unitMs[unit] ?? 0)).toJSON() };
  if (!query["where.@updated_at[before]"]) return undefined;
  const reply = await request(api(["aggregate", collection], query)).catch(() => undefined);
  return reply && decode<{ items: { count: number }[] }>(await reply.text()).items[0]?.count;
}

function SettingsForm({ name, stored, version }: { name: string; stored: Members; version?: string }) {
  async function save(values: FormData) {
    const spec = specOf(stored, settings, values);
    async function put(query = {}) {
      await send("PUT", api(["collections", name], query), spec, version ? { "If-Match": version } : {});
      go(["records", name]);
      return `Saved the settings of ${name}.`;
    }

    const age = String(values.get(expiry.name)).trim();
    if (!/^[\d.]+[a-z]+$/.test(age) || age === textOf(stored, expiry)) return toast(await put());
    const old = await olderThan(name, age);
    // More grow that old while the question is open, and the answer covers them.
    const expire = () => put({ at_most: String(Number.MAX_SAFE_INTEGER) });
    ask({
      title: `Remove records of ${name} after ${age}?`,
      body: (
        <p>
          {old === undefined
            ? "Records that are older than that"
            : `${count(old, "record is", "records are")} older than that now, and`}{" "}
          will be removed within seconds. Every other goes when it is that old. That can't be undone.
        </p>
      ),
      action: { label: "Save and expire", danger: true, run: expire },
    });
  }

  return (
    <Form
      names={settings.map((setting) => setting.name)}
      save={save}
      saveLabel="Save settings"
      back={link(["records", name])}
      edits="One of these settings"
    >
      {(errorOf) => (
        <div class="card fields">
          {settings.map((setting) => (
            <Field key={setting.name} initial={textOf(stored, setting)} error={errorOf(setting.name)} {...setting} />
          ))}
        </div>
      )}
    </Form>
  );
}

function ReadOnly({ stored }: { stored: Members }) {
  const facts = settings.map((setting): [string, ComponentChildren] => {
    const text = textOf(stored, setting);
    const choice = setting.choices?.find(([value]) => value === text)?.[1];
    return [setting.label, choice ?? (text ? <code>{text}</code> : <span class="muted">None</span>)];
  });
  return (
    <Card>
      <Facts facts={facts} />
    </Card>
  );
}

export function CollectionSettings({ name }: { name: string }) {
  const stored = useResource(api(["collections", name]), { parse: settingsIn, once: true });
  const fromFile = stored.value?.get("managed_by") === '"file"';
  const about = [
    stored.value && `${count(Number(stored.value.get("records")), "record")}.`,
    stored.value?.has("next_id") && `The next id is ${JSON.parse(stored.value.get("next_id") ?? "")}.`,
    fromFile && "These settings come from the configuration file, and are changed there.",
  ];
  return (
    <View title={`Settings of ${name}`} trail={trailTo(name)} about={about.filter(Boolean).join(" ")}>
      <IndexBuild collection={name} />
      <Loaded from={stored}>
        {(value) =>
          fromFile || !can("admin") ? (
            <ReadOnly stored={value} />
          ) : (
            <SettingsForm name={name} stored={value} version={stored.version} />
          )
        }
      </Loaded>
    </View>
  );
}
