import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { go, link } from "../../address";
import { api, Problem, send } from "../../api/client";
import { type Members, membersOf } from "../../api/json";
import { useResource } from "../../api/resource";
import type { Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { ask } from "../../ui/dialog";
import { Loaded, ProblemNote, toast } from "../../ui/feedback";
import { Field } from "../../ui/field";
import { View } from "../../ui/layout";
import { secretNotice } from "./actions";
import { kindOf, kinds, moreSettings, type Setting } from "./kinds";
import { specOf, textOf } from "./spec";

const trail: [string, string] = ["Destinations", link(["destinations"])];

export function AddDestination({ status }: { status: Status }) {
  const [kind, setKind] = useState("webhook");
  const taken = status.destinations.map((lane) => lane.name);
  return (
    <View title="Add a destination" trail={[trail]}>
      <Form stored={new Map([["kind", JSON.stringify(kind)]])} taken={taken}>
        <fieldset class="kinds">
          <legend class="unseen">Kind</legend>
          {Object.entries(kinds).map(([name, { label, about, icon: Icon }]) => (
            <label key={name}>
              <input type="radio" name="kind" checked={name === kind} onChange={() => setKind(name)} />
              <Icon />
              <strong>{label}</strong>
              <span class="muted">{about}</span>
            </label>
          ))}
        </fieldset>
      </Form>
    </View>
  );
}

export function EditDestination({ name }: { name: string }) {
  const stored = useResource(api(["destinations", name]), { parse: membersOf });
  return (
    <View
      title={`Edit ${name}`}
      trail={[trail, [name, link(["destinations", name])]]}
      about="Its backlog is kept, and so is any secret that you leave masked."
    >
      <Loaded from={stored}>{(spec) => <Form name={name} stored={spec} />}</Loaded>
    </View>
  );
}

interface FormProps {
  /** Absent for a new destination. */
  name?: string;
  stored: Members;
  /** The names in use. PUT would replace such a destination without a word. */
  taken?: string[];
  children?: ComponentChildren;
}

const nameSetting: Setting = { name: "name", label: "Name", help: "Letters, digits, - and _.", wide: true };

function checkName(name: string, taken: string[]): void {
  const refuse = (detail: string) => new Problem(detail, { field: "name" });
  if (!/^[\w-]{1,64}$/.test(name)) throw refuse("A name is 1 to 64 letters, digits, - or _.");
  if (taken.includes(name)) throw refuse(`There is already a destination called ${name}.`);
}

function Form({ name, stored, taken = [], children }: FormProps) {
  const form = useRef<HTMLFormElement>(null);
  const [busy, setBusy] = useState(false);
  const [problem, setProblem] = useState<Problem>();

  const kind = kindOf(textOf(stored, { name: "kind", label: "Kind" }));
  const backfill: Setting = {
    name: "backfill",
    label: "Start with the records already stored",
    shape: "boolean",
    control: "checkbox",
    initial: String(kind.isIndex),
    wide: true,
  };
  const main = name ? kind.main : [...kind.main, backfill];
  const more = moreSettings(kind);
  const faulty = [nameSetting, ...main, ...more].find((each) => `${problem?.field}.`.startsWith(`${each.name}.`));

  useEffect(() => setProblem(undefined), [kind.label]);
  useEffect(() => {
    const input = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    input?.closest("details")?.setAttribute("open", "");
    input?.focus();
  }, [problem]);

  async function submit(event: SubmitEvent) {
    event.preventDefault();
    if (busy) return;
    setBusy(true);
    try {
      const values = new FormData(event.target as HTMLFormElement);
      const saved = name ?? String(values.get("name")).trim();
      if (!name) checkName(saved, taken);
      const spec = specOf(stored, [...main, ...more], values);
      const { secret } = await send<{ secret?: string }>("PUT", api(["destinations", saved]), spec);
      go(["destinations", saved]);
      if (secret?.startsWith("whsec_") && !values.get("secret")) ask(secretNotice(saved, secret));
      else toast(`Saved ${saved}.`);
    } catch (error) {
      setProblem(Problem.from(error));
    }
    setBusy(false);
  }

  const field = (setting: Setting) => (
    <Field
      key={setting === nameSetting ? setting.name : `${kind.label} ${setting.name}`}
      initial={textOf(stored, setting)}
      error={setting === faulty ? [problem?.message, problem?.hint].filter(Boolean).join(". ") : undefined}
      {...setting}
    />
  );

  return (
    <form ref={form} class="destination-form" onSubmit={submit}>
      {children}
      <div class="card">
        <div class="fields">{(name ? main : [nameSetting, ...main]).map(field)}</div>
        <details>
          <summary>More settings</summary>
          <div class="fields">{more.map(field)}</div>
        </details>
      </div>
      {problem && !faulty && <ProblemNote problem={problem} />}
      <div class="row">
        <button type="submit" class="button primary" aria-busy={busy}>
          {name ? "Save changes" : "Add destination"}
        </button>
        <LinkButton href={link(name ? ["destinations", name] : ["destinations"])}>Cancel</LinkButton>
      </div>
    </form>
  );
}
