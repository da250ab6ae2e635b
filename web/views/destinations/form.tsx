import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { go, link } from "../../address";
import { api, Problem, send } from "../../api/client";
import { type Members, membersOf } from "../../api/json";
import { useResource } from "../../api/resource";
import type { Status } from "../../api/shapes";
import { ask } from "../../ui/dialog";
import { Loaded, toast } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Form } from "../../ui/form";
import { View } from "../../ui/layout";
import { type Setting, specOf, textOf } from "../../ui/settings";
import { secretNotice } from "./actions";
import { kindOf, kinds } from "./kinds";
import { TemplatePreview } from "./preview";

const trail: [string, string] = ["Destinations", link(["destinations"])];

export function AddDestination({ status }: { status: Status }) {
  const [kind, setKind] = useState("webhook");
  const taken = status.destinations.map((lane) => lane.name);
  return (
    <View title="Add a destination" trail={[trail]}>
      <DestinationForm stored={new Map([["kind", JSON.stringify(kind)]])} taken={taken}>
        <fieldset class="kinds">
          <legend class="unseen">Kind</legend>
          {Object.entries(kinds).map(([name, { label, about, icon: Icon }]) => (
            <label key={name}>
              <input type="radio" name="kind" checked={name === kind} onInput={() => setKind(name)} />
              <Icon />
              <strong>{label}</strong>
              <span class="muted">{about}</span>
            </label>
          ))}
        </fieldset>
      </DestinationForm>
    </View>
  );
}

export function EditDestination({ name }: { name: string }) {
  const stored = useResource(api(["destinations", name]), { parse: membersOf, once: true });
  return (
    <View
      title={`Edit ${name}`}
      trail={[trail, [name, link(["destinations", name])]]}
      about="Its backlog is kept, and so is any secret that you leave masked."
    >
      <Loaded from={stored}>{(spec) => <DestinationForm name={name} stored={spec} version={stored.version} />}</Loaded>
    </View>
  );
}

interface FormProps {
  /** Absent for a new destination. */
  name?: string;
  stored: Members;
  version?: string;
  /** The names in use. */
  taken?: string[];
  children?: ComponentChildren;
}

const nameSetting: Setting = { name: "name", label: "Name", help: "Letters, digits, - and _.", wide: true };

const nameTaken = (name: string) => new Problem(`There is already a destination called ${name}.`, { field: "name" });

function checkName(name: string, taken: string[]): void {
  if (!/^[\w-]{1,64}$/.test(name)) throw new Problem("A name is 1 to 64 letters, digits, - or _.", { field: "name" });
  if (taken.includes(name)) throw nameTaken(name);
}

function DestinationForm({ name, stored, version = "*", taken = [], children }: FormProps) {
  const [typed, setTyped] = useState<FormData>();
  const kind = kindOf(textOf(stored, { name: "kind", label: "Kind" }));
  const main = name ? kind.main : [...kind.main, ...kind.whenMade];
  const settings = [...main, ...kind.more];
  const warningOf = (setting: Setting, values?: FormData) => setting.warn?.(String(values?.get(setting.name) ?? ""));

  async function save(values: FormData) {
    const saved = name ?? String(values.get("name")).trim();
    if (!name) checkName(saved, taken);
    const condition = name ? { "If-Match": version } : { "If-None-Match": "*" };
    const spec = specOf(stored, settings, values);
    const { secret } = await send<{ secret?: string }>("PUT", api(["destinations", saved]), spec, condition).catch(
      (error) => Promise.reject(!name && error.status === 412 ? nameTaken(saved) : error),
    );
    go(["destinations", saved]);
    if (secret?.startsWith("whsec_") && !values.get("secret")) ask(secretNotice(saved, secret));
    toast([`Saved ${saved}.`, ...settings.flatMap((setting) => warningOf(setting, values) ?? [])].join(" "));
  }

  return (
    <div class={kind.isIndex ? "" : "beside"}>
      <Form
        names={[nameSetting, ...settings].map((setting) => setting.name)}
        save={save}
        saveLabel={name ? "Save changes" : "Add destination"}
        back={link(name ? ["destinations", name] : ["destinations"])}
        edits={name}
        watch={setTyped}
        edition={kind.label}
      >
        {(errorOf) => {
          const field = (setting: Setting) => (
            <Field
              key={setting === nameSetting ? setting.name : `${kind.label} ${setting.name}`}
              initial={textOf(stored, setting)}
              error={errorOf(setting.name)}
              warning={warningOf(setting, typed)}
              {...setting}
            />
          );
          return (
            <>
              {children}
              <div class="card">
                <div class="fields">{(name ? main : [nameSetting, ...main]).map(field)}</div>
                <details>
                  <summary>More settings</summary>
                  <div class="fields">{kind.more.map(field)}</div>
                </details>
              </div>
            </>
          );
        }}
      </Form>
      {typed && !kind.isIndex && (
        <TemplatePreview key={kind.label} name={name ?? "new"} stored={stored} settings={settings} typed={typed} />
      )}
    </div>
  );
}
