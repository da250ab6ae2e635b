import { Pause, Pencil, Play } from "lucide-preact";
import { go, link } from "../../address";
import { api } from "../../api/client";
import { membersOf } from "../../api/json";
import { type Pinned, pinned } from "../../api/pinned";
import { useResource } from "../../api/resource";
import { can } from "../../api/session";
import type { Source, Status } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { Code } from "../../ui/code";
import { ask } from "../../ui/dialog";
import { tamed } from "../../ui/exact";
import { Card, Facts, View } from "../../ui/layout";
import { State, Time } from "../../ui/marks";
import { count, number } from "../../words";
import { readSource } from "../kinds/current";
import { sources } from "../kinds/kinds";
import { isFromFile, Maintenance, Missing, SettingsCard, Why } from "../kinds/parts";
import { FailedMessages } from "./failed";
import { explain, FailedCount } from "./list";

export function SourceDetail({ name, status }: { name: string; status: Status }) {
  const spec = useResource(api(["sources", name]), { parse: membersOf });
  const source = status.sources.find((each) => each.name === name);
  const editable = !isFromFile(spec);
  const deletion = { label: "Delete", about: "Remove it. Its records stay.", run: () => remove(name), danger: true };
  return (
    <View
      title={name}
      trail={[sources.trail]}
      badge={source && <State of={source.state} />}
      actions={source && can("admin") && <Buttons {...{ source, editable }} change={pinned(name, spec.version)} />}
    >
      {source ? (
        <>
          <Why state={source.state} why={explain(source)} of={source} />
          <Figures source={source} />
          {can("admin") && source.failed > 0 && <FailedMessages name={name} />}
          {source.inbox && <InboxAddress path={source.inbox} listen={status.inbox_listen} />}
          {can("admin") && (
            <div class="columns top">
              <SettingsCard family={sources} of={source} spec={spec} />
              <Maintenance tasks={editable ? [deletion] : []} />
            </div>
          )}
        </>
      ) : (
        <Missing family={sources} spec={spec} />
      )}
    </View>
  );
}

function Buttons({ source: { name, state }, editable, change }: { source: Source; editable: boolean; change: Pinned }) {
  const isPaused = state === "paused";
  async function turn() {
    await change("POST", api(["sources", name, isPaused ? "resume" : "pause"]));
    return isPaused ? `Resumed ${name}.` : `Paused ${name}. It takes nothing in until you resume it.`;
  }
  return (
    <>
      {editable && (
        <LinkButton icon={Pencil} href={link(["sources", name, "edit"])}>
          Edit
        </LinkButton>
      )}
      <Button look={isPaused ? "steady primary" : "steady"} icon={isPaused ? Play : Pause} run={turn}>
        {isPaused ? "Resume" : "Pause"}
      </Button>
    </>
  );
}

function Figures({ source }: { source: Source }) {
  const figures = {
    Stored: number(source.stored),
    "Last stored": <Time at={source.last_stored_at} />,
    Repeats: number(source.repeats),
    Refused: source.inbox ? number(source.refused) : null,
    "Not stored": <FailedCount of={source} />,
    "Turned away": source.turned_away > 0 ? <span class="error">{number(source.turned_away)}</span> : null,
  };
  return (
    <Card title="Messages" actions={<span class="muted">Since the server started</span>}>
      <Facts look="figures" facts={Object.entries(figures)} />
      {source.last_refusal && <p class="card-body muted">Last refusal: {tamed(source.last_refusal)}</p>}
    </Card>
  );
}

function InboxAddress({ path, listen }: { path: string; listen: string | null }) {
  return (
    <Card title="Its address">
      <div class="filled">
        <p class="muted">
          Give the sender this path, under the name by which it reaches this box.
          {listen && ` It is also served on ${listen}, which has only inboxes.`}
        </p>
        <Code copy={new URL(`.${path}`, location.href).href} />
      </div>
    </Card>
  );
}

async function remove(name: string): Promise<void> {
  const { status, change } = await readSource(name);
  ask({
    title: `Delete ${name}?`,
    body: (
      <p>
        Nothing more comes in through it, and the records that it stored stay.
        {status.failed > 0 && ` ${count(status.failed, "message")} that it could not store will be gone for good.`}
      </p>
    ),
    action: {
      label: "Delete",
      danger: true,
      async run() {
        await change("DELETE", api(["sources", name], { at_most: status.failed }), "");
        go(["sources"]);
        return `Deleted ${name}.`;
      },
    },
  });
}
