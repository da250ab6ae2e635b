import { CircleCheck, FlaskConical, Info, KeyRound, Pause, Pencil, Send } from "lucide-preact";
import { link } from "../../address";
import { api } from "../../api/client";
import { type Members, membersOf } from "../../api/json";
import { refreshMs, usePages, useResource } from "../../api/resource";
import { can } from "../../api/session";
import type { Lane, OwedDelivery, Status } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { Loaded } from "../../ui/feedback";
import { Card, Empty, Facts, View } from "../../ui/layout";
import { State, Subject, Time, toneOf } from "../../ui/marks";
import { textOf } from "../../ui/settings";
import { type Column, PagedTable } from "../../ui/table";
import { moment, number } from "../../words";
import { WhyItWaits } from "../waiting";
import * as actions from "./actions";
import { kindOf } from "./kinds";
import { DeadCount, oldestOf } from "./list";
import { explain, stateOf } from "./state";

export function DestinationDetail({ name, status }: { name: string; status: Status }) {
  const lane = status.destinations.find((each) => each.name === name);
  const spec = useResource(api(["destinations", name]), { parse: membersOf });
  const fromFile = spec.value?.get("managed_by") === '"file"';
  return (
    <View
      title={name}
      trail={[["Destinations", link(["destinations"])]]}
      badge={lane && <State of={stateOf(lane)} />}
      actions={lane && can("admin") && <Buttons lane={lane} editable={!fromFile} />}
    >
      {lane ? (
        <>
          <Why lane={lane} />
          {lane.overlap_until && <Overlap until={lane.overlap_until} />}
          <Figures lane={lane} />
          <Backlog name={name} />
          {can("admin") && (
            <div class="columns top">
              <Card
                title={`${kindOf(lane.kind).label} settings`}
                actions={fromFile && <span class="muted">From the configuration file</span>}
              >
                <Loaded from={spec}>{(value) => <Settings lane={lane} spec={value} />}</Loaded>
              </Card>
              <Maintenance lane={lane} editable={!fromFile} />
            </div>
          )}
        </>
      ) : (
        <Card>
          {spec.problem ? <Empty icon={Send} title="There is no such destination" /> : <p class="loading">Loading…</p>}
        </Card>
      )}
    </View>
  );
}

function Buttons({ lane, editable }: { lane: Lane; editable: boolean }) {
  return (
    <>
      <Button icon={FlaskConical} run={() => actions.test(lane.name)}>
        Test
      </Button>
      {editable && (
        <LinkButton icon={Pencil} href={link(["destinations", lane.name, "edit"])}>
          Edit
        </LinkButton>
      )}
      {lane.state !== "paused" && (
        <Button icon={Pause} run={() => actions.pause(lane.name)}>
          Pause
        </Button>
      )}
      <actions.Remedy lane={lane} />
    </>
  );
}

function Why({ lane }: { lane: Lane }) {
  const state = stateOf(lane);
  const why = explain(lane);
  if (!why) return null;
  return (
    <div class={`note ${state === "ok" ? "quiet" : toneOf(state)}`}>
      <Info />
      <p>
        {why}
        {lane.reason && lane.reason !== why && <span class="hint">{lane.reason}.</span>}
        {lane.failing_since && (
          <span class="hint">
            Began <Time at={lane.failing_since} />.
          </span>
        )}
      </p>
    </div>
  );
}

function Overlap({ until }: { until: string }) {
  return (
    <div class="note quiet">
      <KeyRound />
      <p>
        The old signing secret also signs until {moment(until)}.
        <span class="hint">By then the receiver must have the new one.</span>
      </p>
    </div>
  );
}

function Figures({ lane }: { lane: Lane }) {
  const figures = {
    Pending: number(lane.pending),
    Delayed: lane.delayed > 0 ? number(lane.delayed) : null,
    "In flight": number(lane.in_flight),
    Oldest: oldestOf(lane),
    "Next try": <Time at={lane.next_try_at} />,
    Delivered: number(lane.delivered),
    "Dead letters": <DeadCount lane={lane} />,
  };
  return (
    <Card>
      <Facts look="figures" facts={Object.entries(figures)} />
    </Card>
  );
}

const backlogColumns: Column<OwedDelivery>[] = [
  { label: "Event", look: "lead", cell: (owed) => <a href={link(["events", owed.event_id])}>{owed.type}</a> },
  { label: "Subject", look: "lead", cell: (owed) => <Subject of={owed} /> },
  {
    label: "State",
    look: "wide",
    cell: (owed) => (
      <div class="state-and-why">
        <State of={owed.state} />
        <span class="muted clamped">
          <WhyItWaits of={owed} />
        </span>
      </div>
    ),
  },
  { label: "Attempts", look: "number", cell: (owed) => number(owed.attempt_count) },
];

function Backlog({ name }: { name: string }) {
  const pages = usePages<OwedDelivery>(["deliveries"], { destination: name, limit: 8, explain: "true" }, refreshMs);
  const empty = <Empty icon={CircleCheck} title="Nothing is waiting" />;
  return (
    <Card title="Backlog">
      <PagedTable
        pages={pages}
        columns={backlogColumns}
        keyOf={(owed) => `${owed.seq} ${owed.event_id}`}
        empty={empty}
      />
    </Card>
  );
}

function Settings({ lane, spec }: { lane: Lane; spec: Members }) {
  const kind = kindOf(lane.kind);
  const settings = [...kind.main, ...kind.more];
  return (
    <Facts
      facts={settings.map((setting) => {
        const text = textOf(spec, setting);
        return [setting.label, text ? <code key={setting.name}>{text}</code> : null];
      })}
    />
  );
}

function Maintenance({ lane, editable }: { lane: Lane; editable: boolean }) {
  const { isIndex } = kindOf(lane.kind);
  const tasks = [
    { label: "Reconcile", about: "Compare the index with the records.", run: actions.reconcile, fits: isIndex },
    { label: "Replay", about: "Send past events again.", run: actions.replay },
    { label: "Backfill", about: "Send the stored records that it takes.", run: actions.backfill },
    {
      label: "Rotate secret",
      about: "Sign with a new secret.",
      run: actions.rotateSecret,
      fits: lane.kind === "webhook" && editable,
    },
    { label: "Discard backlog", about: "Give up all that is pending.", run: actions.discardBacklog, look: "danger" },
    { label: "Delete", about: "Remove it, with all it is owed.", run: actions.remove, look: "danger", fits: editable },
  ];
  return (
    <Card title="Maintenance">
      <ul class="items">
        {tasks
          .filter(({ fits = true }) => fits)
          .map(({ label, about, run, look = "" }) => (
            <li key={label}>
              <div>{about}</div>
              <Button look={`small ${look}`} run={() => run(lane)}>
                {label}
              </Button>
            </li>
          ))}
      </ul>
    </Card>
  );
}
