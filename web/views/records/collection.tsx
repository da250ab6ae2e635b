// A collection's settings: its indexes, unique fields, ids, schema and expiry.
import type { ComponentChildren } from "preact";
import { go, link } from "../../address";
import { api, get, send } from "../../api/client";
import { indented, type Members, membersOf } from "../../api/json";
import { replacing } from "../../api/pinned";
import { useResource } from "../../api/resource";
import { can } from "../../api/session";
import { boxNow, millisecondsOf } from "../../calendar";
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

/** How many records were last written longer ago than `age`. Undefined if that can't be told. */
async function olderThan(collection: string, age: string): Promise<number | undefined> {
  const before = new Date(boxNow() - millisecondsOf(age)).toJSON();
  if (!before) return undefined;
  const path = api(["aggregate", collection], { "where.@updated_at[before]": before });
  return (await get<{ items: { count: number }[] }>(path).catch(() => undefined))?.items[0]?.count;
}

function SettingsForm({ name, stored, version }: { name: string; stored: Members; version?: string }) {
  async function save(values: FormData) {
    const spec = specOf(stored, settings, values);
    async function put(query = {}) {
      await send("PUT", api(["collections", name], query), spec, replacing(version));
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

/** A collection is not there until it has records or settings. */
const unset = membersOf('{"records":0}');

export function CollectionSettings({ name }: { name: string }) {
  const found = useResource(api(["collections", name]), { parse: settingsIn, once: true });
  const stored: typeof found = found.problem?.status === 404 ? { value: unset } : found;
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
