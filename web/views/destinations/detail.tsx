import { FlaskConical, KeyRound, Pause, Pencil, Play, RotateCw } from "lucide-preact";
import { link } from "../../address";
import { api } from "../../api/client";
import { membersOf } from "../../api/json";
import { type Pinned, pinned } from "../../api/pinned";
import { useResource } from "../../api/resource";
import { can } from "../../api/session";
import type { Alert, Lane, Status } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { Code } from "../../ui/code";
import { Warning } from "../../ui/feedback";
import { Card, Facts, View } from "../../ui/layout";
import { State, Time } from "../../ui/marks";
import { moment, number } from "../../words";
import { destinations } from "../kinds/kinds";
import { isFromFile, Maintenance, Missing, SettingsCard, Why } from "../kinds/parts";
import * as actions from "./actions";
import { Backlog } from "./backlog";
import { DeadCount, oldestOf } from "./list";
import { reconcile } from "./reconcile";
import { explain, stateOf } from "./state";

export function DestinationDetail({ name, status }: { name: string; status: Status }) {
  const spec = useResource(api(["destinations", name]), { parse: membersOf });
  const lane = status.destinations.find((each) => each.name === name);
  const ahead = status.alerts.find((alert) => alert.name === "mirror_ahead" && alert.destination === name);
  const editable = !isFromFile(spec);
  return (
    <View
      title={name}
      trail={[destinations.trail]}
      badge={lane && <State of={stateOf(lane)} />}
      actions={lane && can("admin") && <Buttons lane={lane} editable={editable} change={pinned(name, spec.version)} />}
    >
      {lane ? (
        <>
          <Why state={stateOf(lane)} why={explain(lane)} of={lane} />
          {ahead && <Warning>{ahead.detail}</Warning>}
          {lane.overlap_until && <Overlap until={lane.overlap_until} />}
          <Figures lane={lane} />
          {lane.workers && !lane.workers.last_seen_at && <FirstWorker name={name} />}
          <Backlog lane={lane} />
          {can("admin") && (
            <div class="columns top">
              <SettingsCard family={destinations} of={lane} spec={spec} />
              <Maintenance tasks={tasksOf(lane, editable, ahead)} />
            </div>
          )}
        </>
      ) : (
        <Missing family={destinations} spec={spec} />
      )}
    </View>
  );
}

/** Each keeps its place whatever the state, so that none comes to lie under a finger that meant another. */
function Buttons({ lane, editable, change }: { lane: Lane; editable: boolean; change: Pinned }) {
  const { name, state } = lane;
  const isPaused = state === "paused";
  return (
    <>
      {!lane.workers && (
        <Button icon={FlaskConical} run={() => actions.test(name, change)}>
          Test
        </Button>
      )}
      {editable && (
        <LinkButton icon={Pencil} href={link(["destinations", name, "edit"])}>
          Edit
        </LinkButton>
      )}
      <Button
        look={isPaused ? "steady primary" : "steady"}
        icon={isPaused ? Play : Pause}
        run={() => (isPaused ? actions.resume : actions.pause)(name, change)}
      >
        {isPaused ? "Resume" : "Pause"}
      </Button>
      <Button
        look={state === "failing" ? "primary" : ""}
        icon={RotateCw}
        run={isPaused ? undefined : () => actions.retry(name, change)}
      >
        Retry now
      </Button>
    </>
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
  const { workers } = lane;
  const figures = {
    Pending: number(lane.pending),
    Delayed: lane.delayed > 0 ? number(lane.delayed) : null,
    [workers ? "With workers" : "In flight"]: number(lane.in_flight),
    "Idle workers": workers && number(workers.waiting),
    "Last asked": workers && <Time at={workers.last_seen_at} />,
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

function FirstWorker({ name }: { name: string }) {
  return (
    <Card title="Start a worker">
      <div class="filled">
        <p class="muted">Its events wait here until a worker asks for them. This runs a command for each:</p>
        <Code copy={`outboxd work ${name} -- ./your-script`} />
      </div>
    </Card>
  );
}

const tasksOf = (lane: Lane, editable: boolean, ahead?: Alert) => [
  {
    label: "Reconcile",
    about: "Make sure that it equals the records.",
    run: () => reconcile(lane, Boolean(ahead)),
    fits: destinations.kindOf(lane.kind).isMirror,
  },
  { label: "Replay", about: "Send past events again.", run: () => actions.replay(lane) },
  { label: "Backfill", about: "Send the stored records that it takes.", run: () => actions.backfill(lane) },
  {
    label: "Rotate secret",
    about: "Sign with a new secret.",
    run: () => actions.rotateSecret(lane),
    fits: lane.kind === "webhook" && editable,
  },
  {
    label: "Discard backlog",
    about: lane.delayed > 0 ? "Give up all that is pending or delayed." : "Give up all that is pending.",
    run: () => actions.discardBacklog(lane),
    danger: true,
  },
  {
    label: "Delete",
    about: "Remove it, with all it is owed.",
    run: () => actions.remove(lane),
    danger: true,
    fits: editable,
  },
];
