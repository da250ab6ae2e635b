// The copy off the box: how far behind it is, and whether it has been proved.
import { CloudOff, FlaskConical } from "lucide-preact";
import { link } from "../address";
import { post } from "../api/client";
import type { Replica } from "../api/replica-shapes";
import { Button, LinkButton } from "../ui/button";
import { Code } from "../ui/code";
import { ask } from "../ui/dialog";
import { Card, Empty, Facts, View } from "../ui/layout";
import { Badge, Time, type Tone } from "../ui/marks";
import { Progress } from "../ui/progress";
import { moment, number, size, span } from "../words";

const states: Record<Replica["state"], { tone: Tone; label: string; advice?: string }> = {
  ok: { tone: "good", label: "Up to date" },
  starting: { tone: "busy", label: "Starting" },
  copying: { tone: "busy", label: "Copying" },
  failing: {
    tone: "warn",
    label: "Failing",
    advice:
      "Nothing reaches the replica meanwhile. Check its disk, or the link and the credentials. The box keeps trying.",
  },
  behind: {
    tone: "warn",
    label: "Behind",
    advice:
      "Writes and deliveries go on, but the newest are on this disk alone. Check the link, the credentials and the room there. The box then catches up by itself.",
  },
  conflict: {
    tone: "bad",
    label: "In conflict",
    advice:
      "Neither box's data is overwritten. If this box replaces a lost one, restore it from the replica. Otherwise give one of them a replica.url of its own.",
  },
};

function ReplicaState({ replica }: { replica: Replica }) {
  const { tone, label } = states[replica.state];
  return <Badge tone={tone}>{label}</Badge>;
}

/** A lag would say that all before it can be restored. */
const lagOf = (replica: Replica) => (replica.last_at ? span(replica.lag_seconds) : "Nothing copied");

function LastDrill({ drill }: { drill: Replica["drill"] }) {
  if (!drill.last_at) return <>{drill.running ? "Running" : "None yet"}</>;
  return (
    <span class={drill.ok ? "" : "error"}>
      {drill.ok ? "Passed" : "Failed"} <Time at={drill.last_at} />
    </span>
  );
}

export function ReplicaCard({ replica }: { replica: Replica | null }) {
  return (
    <Card
      title="Replica"
      actions={
        <LinkButton look="small" href={link(["replica"])}>
          Details
        </LinkButton>
      }
    >
      {replica ? (
        <Facts
          look="figures"
          facts={[
            ["State", <ReplicaState key="state" replica={replica} />],
            ["Lag", lagOf(replica)],
            ["Last drill", <LastDrill key="drill" drill={replica.drill} />],
          ]}
        />
      ) : (
        <Facts look="figures" facts={[["Copy off the box", "None"]]} />
      )}
    </Card>
  );
}

function runDrill(): void {
  ask({
    title: "Run a drill?",
    body: (
      <p>It downloads the whole replica into scratch space on the box, and checks it. It changes and sends nothing.</p>
    ),
    action: { label: "Run it", run: () => post(["replica", "drill"]).then(() => "The drill has begun.") },
  });
}

const percent = (label: string, done: number | null) =>
  done !== null && <Progress label={label} done={done} total={100} detail={`${Math.floor(done)}%`} />;

function Copy({ replica }: { replica: Replica }) {
  const facts = {
    Where: <code>{replica.url}</code>,
    Lag: lagOf(replica),
    "Restores to": replica.last_at ? moment(replica.last_at) : "Nothing yet",
    "Goes back to":
      replica.first_at && `${moment(replica.first_at)}${replica.history_lost ? ". Its earlier history was lost" : ""}`,
    Snapshot: <Time at={replica.snapshot.last_at} />,
    Encrypted: replica.encrypted ? "Yes. Keep a copy of the key away from the box" : "No",
    Uploaded: `${size(replica.uploaded_bytes)} since the server started`,
  };
  return (
    <Card title="The copy">
      <Facts facts={Object.entries(facts)} />
      {percent("Uploading a snapshot", replica.snapshot.percent)}
    </Card>
  );
}

function Drill({ drill }: { drill: Replica["drill"] }) {
  const facts = {
    Last: <LastDrill drill={drill} />,
    Cause: drill.last_error && <span class="error">{drill.last_error}</span>,
    Restored: drill.moment && `${number(drill.records ?? 0)} records, as of ${moment(drill.moment)}`,
    Next: drill.next_at ? <Time at={drill.next_at} /> : drill.every ? null : "Only when you ask",
  };
  return (
    <Card
      title="The drill"
      actions={
        <Button look="small" icon={FlaskConical} needs="admin" run={drill.running ? undefined : runDrill}>
          Run a drill
        </Button>
      }
    >
      <Facts facts={Object.entries(facts)} />
      {drill.running && percent("Restoring into scratch space", drill.percent ?? 0)}
    </Card>
  );
}

export function ReplicaReport({ replica }: { replica: Replica | null }) {
  const { tone, advice } = states[replica?.state ?? "ok"];
  return (
    <View
      title="Replica"
      trail={[["Overview", link([])]]}
      badge={replica && <ReplicaState replica={replica} />}
      about="A continuous copy off the box. A drill proves that it can be restored."
    >
      {replica ? (
        <>
          {(advice || replica.last_error) && (
            <div class={`note ${advice ? tone : "warn"}`}>
              <p>
                {replica.last_error} <span class="hint">{advice}</span>
              </p>
            </div>
          )}
          <div class="columns top">
            <Copy replica={replica} />
            <Drill drill={replica.drill} />
          </div>
        </>
      ) : (
        <Card>
          <Empty icon={CloudOff} title="This box has no replica">
            What was written since its last backup is on one disk alone. Add this to the configuration file, and
            restart.
          </Empty>
          <div class="card-body">
            <Code copy={'[replica]\nurl = "file:///mnt/stick/till-3"'} />
          </div>
        </Card>
      )}
    </View>
  );
}
