// Adding and editing a destination or a source.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { link, type Query } from "../../address";
import { api, Problem, send } from "../../api/client";
import { type JsonText, type Members, membersOf } from "../../api/json";
import { replacing } from "../../api/pinned";
import { useResource } from "../../api/resource";
import { Loaded } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { Form } from "../../ui/form";
import { View } from "../../ui/layout";
import { checkedName, type Setting, specOf, textOf } from "../../ui/settings";
import type { Family, Kind } from "./kinds";

/** What the form holds. */
export interface Draft {
  /** Absent until a new one is saved. */
  name?: string;
  kind: Kind;
  stored: Members;
  settings: Setting[];
  typed: FormData;
}

export interface Saving extends Draft {
  name: string;
  isNew: boolean;
  spec: JsonText;
  /** The warnings beside its fields. */
  warnings: string[];
  put<T>(query?: Query): Promise<T>;
}

interface Hooks {
  family: Family;
  save: (saving: Saving) => Promise<unknown>;
  /** Drawn beside the form, as one types. */
  beside?: (draft: Draft) => ComponentChildren;
}

/** `taken` are the names in use. */
export function AddOfKind({ taken, ...hooks }: Hooks & { taken: string[] }) {
  const { family } = hooks;
  const [kind, setKind] = useState("webhook");
  return (
    <View title={`Add a ${family.noun}`} trail={[family.trail]}>
      <KindForm {...hooks} stored={new Map([["kind", JSON.stringify(kind)]])} taken={taken}>
        <fieldset class="kinds">
          <legend class="unseen">Kind</legend>
          {Object.entries(family.kinds).map(([name, { label, about, icon: Icon }]) => (
            <label key={name}>
              <input type="radio" name="kind" checked={name === kind} onInput={() => setKind(name)} />
              <Icon />
              <strong>{label}</strong>
              <span class="muted">{about}</span>
            </label>
          ))}
        </fieldset>
      </KindForm>
    </View>
  );
}

export function EditOfKind({ name, about, ...hooks }: Hooks & { name: string; about: string }) {
  const { part, trail } = hooks.family;
  const stored = useResource(api([part, name]), { parse: membersOf, once: true });
  return (
    <View title={`Edit ${name}`} trail={[trail, [name, link([part, name])]]} about={about}>
      <Loaded from={stored}>
        {(spec) => <KindForm {...hooks} name={name} stored={spec} version={stored.version} />}
      </Loaded>
    </View>
  );
}

interface FormProps extends Hooks {
  name?: string;
  stored: Members;
  version?: string;
  taken?: string[];
  children?: ComponentChildren;
}

const nameSetting: Setting = { name: "name", label: "Name", help: "Letters, digits, - and _.", wide: true };

function KindForm({ family, save, beside, name, stored, version, taken = [], children }: FormProps) {
  const [typed, setTyped] = useState<FormData>();
  const kind = family.kindOf(textOf(stored, { name: "kind" }));
  const main = name ? kind.main : [...kind.main, ...kind.whenMade];
  const settings = [...main, ...kind.more];
  const warningOf = (setting: Setting, values?: FormData) => setting.warn?.(String(values?.get(setting.name) ?? ""));

  async function submit(values: FormData) {
    const saved = name ?? checkedName(String(values.get("name")), "name");
    const nameTaken = new Problem(`There is already a ${family.noun} called ${saved}.`, { field: "name" });
    if (taken.includes(saved)) throw nameTaken;
    const spec = specOf(stored, settings, values);
    const put = <T,>(query?: Query) =>
      send<T>("PUT", api([family.part, saved], query), spec, replacing(version)).catch((error) =>
        Promise.reject(!name && error.status === 412 ? nameTaken : error),
      );
    const warnings = settings.flatMap((setting) => warningOf(setting, values) ?? []);
    await save({ name: saved, isNew: !name, kind, stored, settings, typed: values, spec, warnings, put });
  }

  const aside = typed && beside?.({ name, kind, stored, settings, typed });
  return (
    <div class={aside ? "beside" : ""}>
      <Form
        names={[nameSetting, ...settings].map((setting) => setting.name)}
        save={submit}
        saveLabel={name ? "Save changes" : `Add ${family.noun}`}
        back={link(name ? [family.part, name] : [family.part])}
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
                {kind.more.length > 0 && (
                  <details>
                    <summary>More settings</summary>
                    <div class="fields">{kind.more.map(field)}</div>
                  </details>
                )}
              </div>
            </>
          );
        }}
      </Form>
      {aside}
    </div>
  );
}
