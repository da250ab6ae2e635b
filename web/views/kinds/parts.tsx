// What the lists and details of destinations and of sources share.
import { Info } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { link } from "../../address";
import type { Members } from "../../api/json";
import type { Resource } from "../../api/resource";
import { Button } from "../../ui/button";
import { tamed } from "../../ui/exact";
import { Loaded } from "../../ui/feedback";
import { Card, Empty, Facts } from "../../ui/layout";
import { Time, toneOf } from "../../ui/marks";
import { textOf } from "../../ui/settings";
import type { Family } from "./kinds";

interface Member {
  family: Family;
  of: { name: string; kind: string };
}

export function Named({ family, of }: Member) {
  const { icon: Icon, label } = family.kindOf(of.kind);
  return (
    <a class="named" href={link([family.part, of.name])}>
      <Icon />
      <span>
        {of.name} <small class="muted">{label}</small>
      </span>
    </a>
  );
}

interface WhyProps {
  state: string;
  why: string | null;
  of: { reason: string | null; failing_since: string | null };
}

export function Why({ state, why, of: { reason, failing_since } }: WhyProps) {
  if (!why) return null;
  return (
    <div class={`note ${state === "ok" ? "quiet" : toneOf(state)}`}>
      <Info />
      <p>
        {tamed(why)}
        {reason && reason !== why && <span class="hint">{tamed(reason)}.</span>}
        {failing_since && (
          <span class="hint">
            Began <Time at={failing_since} />.
          </span>
        )}
      </p>
    </div>
  );
}

export const isFromFile = (spec: Resource<Members>) => spec.value?.get("managed_by") === '"file"';

export function SettingsCard({ family, of, spec }: Member & { spec: Resource<Members> }) {
  const kind = family.kindOf(of.kind);
  const factsOf = (members: Members) =>
    [...kind.main, ...kind.more].map((setting): [string, ComponentChildren] => {
      const text = textOf(members, setting);
      return [setting.label, text ? <code key={setting.name}>{tamed(text)}</code> : null];
    });
  return (
    <Card title="Settings" actions={isFromFile(spec) && <span class="muted">From the configuration file</span>}>
      <Loaded from={spec}>{(members) => <Facts facts={[["Kind", kind.label], ...factsOf(members)]} />}</Loaded>
    </Card>
  );
}

/** For one that the status does not list. If it was just made, the status may only be behind. */
export function Missing({ family, spec }: { family: Family; spec: Resource<Members> }) {
  return (
    <Card>
      {spec.problem ? <Empty icon={Info} title={`There is no such ${family.noun}`} /> : <p class="loading">Loading…</p>}
    </Card>
  );
}

interface Task {
  label: string;
  about: string;
  run: () => unknown;
  danger?: boolean;
  fits?: boolean;
}

export function Maintenance({ tasks }: { tasks: Task[] }) {
  const fitting = tasks.filter(({ fits = true }) => fits);
  if (fitting.length === 0) return null;
  return (
    <Card title="Maintenance">
      <ul class="items">
        {fitting.map(({ label, about, run, danger }) => (
          <li key={label}>
            <div>{about}</div>
            <Button look={danger ? "small danger" : "small"} run={run}>
              {label}
            </Button>
          </li>
        ))}
      </ul>
    </Card>
  );
}
