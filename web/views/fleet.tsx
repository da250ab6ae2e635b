// The boxes that report to this one, the worst first. All their words are the other box's.
import { Boxes, SearchX } from "lucide-preact";
import { api, getAll, request, versionOf } from "../api/client";
import { type Pinned, pinned } from "../api/pinned";
import { usePagesOf, useReading } from "../api/resource";
import { can } from "../api/session";
import type { Peer } from "../api/shapes";
import { Button } from "../ui/button";
import { ask, type Question } from "../ui/dialog";
import { Exact, tamed } from "../ui/exact";
import { Loaded } from "../ui/feedback";
import { Filter } from "../ui/field";
import { Card, Empty, Facts, View } from "../ui/layout";
import { Badge, None, Time, type Tone } from "../ui/marks";
import { type Column, PagedTable } from "../ui/table";
import { listed, moment, number } from "../words";

interface Standing {
  label: string;
  tone: Tone;
  holds: (peer: Peer) => unknown;
  why: (peer: Peer) => string | null;
}

const reported = ({ summary, alerts }: Peer) => alerts[0]?.detail ?? summary;

const well: Standing = { label: "OK", tone: "good", holds: () => true, why: reported };

/** The worst first. What a silent box said last may no longer be so. */
const standings: Standing[] = [
  { label: "In conflict", tone: "bad", holds: (peer) => peer.conflict, why: (peer) => peer.conflict },
  { label: "Silent", tone: "bad", holds: (peer) => peer.silent, why: (peer) => `Since ${moment(peer.last_seen)}` },
  { label: "Critical", tone: "bad", holds: (peer) => peer.state === "critical", why: reported },
  { label: "Warning", tone: "warn", holds: (peer) => peer.state === "warning", why: reported },
  { label: "No report", tone: "quiet", holds: (peer) => !peer.state, why: () => "It has not said how it is yet" },
  well,
];

const standingOf = (peer: Peer) => standings.find(({ holds }) => holds(peer)) ?? well;

const rankOf = (peer: Peer) => standings.indexOf(standingOf(peer));

const byName = new Intl.Collator("en", { numeric: true });

const worstFirst = (a: Peer, b: Peer) =>
  rankOf(a) - rankOf(b) ||
  (a.silent && b.silent ? a.last_seen.localeCompare(b.last_seen) : 0) ||
  byName.compare(a.name, b.name);

const forgetting = ({ name }: Peer, change: Pinned): Question => ({
  title: `Forget ${name}?`,
  body: <p>Its records stay, and its alerts end. The next box that comes with its token is taken for it.</p>,
  action: {
    label: "Forget",
    danger: true,
    run: () => change("DELETE", api(["peers", name]), "").then(() => `Forgot ${name}.`),
  },
});

/** It is forgotten only while it is the same box, and as silent or in conflict as it is shown here. */
async function inspect(name: string): Promise<void> {
  const reply = await request(api(["peers", name]));
  const peer: Peer = await reply.json();
  const change = pinned(name, versionOf(reply));
  const alerts = peer.alerts.map(({ name, detail }, index) => <p key={index}>{tamed(detail ?? name ?? "")}</p>);
  const { label, tone } = standingOf(peer);
  const facts = {
    State: <Badge tone={tone}>{label}</Badge>,
    "Last seen": moment(peer.last_seen),
    Conflict: peer.conflict && tamed(peer.conflict),
    "Sends here": listed(peer.collections) || null,
    "Reported at": peer.reported_at && moment(peer.reported_at),
    "Calls itself": peer.box && <Exact text={peer.box} />,
    Version: peer.version && <Exact text={peer.version} />,
    "It said": peer.summary && tamed(peer.summary),
    Backlog: peer.backlog === null ? null : number(peer.backlog),
    Alerts: alerts.length > 0 ? alerts : null,
  };
  ask({
    title: peer.name,
    body: <Facts facts={Object.entries(facts)} />,
    dismissal: "Close",
    action: can("admin")
      ? { label: "Forget it…", onlyLooks: true, run: async () => forgetting(peer, change) }
      : undefined,
  });
}

const Name = ({ peer }: { peer: Peer }) => (
  <Button look="small peer" run={() => inspect(peer.name)}>
    {peer.name}
  </Button>
);

function Trouble({ peer }: { peer: Peer }) {
  const { label, tone, why } = standingOf(peer);
  return (
    <div class="state-and-why">
      <Badge tone={tone}>{label}</Badge>
      <span class="muted clamped">{tamed(why(peer) ?? "")}</span>
    </div>
  );
}

const columns: Column<Peer>[] = [
  { label: "Name", look: "lead", cell: (peer) => <Name peer={peer} /> },
  { label: "State", look: "wide", cell: (peer) => <Trouble peer={peer} /> },
  { label: "Last seen", look: "number", cell: (peer) => <Time at={peer.last_seen} /> },
  { label: "Backlog", look: "number", cell: ({ backlog }) => (backlog === null ? <None /> : number(backlog)) },
  { label: "Version", look: "number", cell: ({ version }) => (version ? <Exact text={version} /> : <None />) },
];

function Peers({ peers }: { peers: Peer[] }) {
  const troubled = peers.filter((peer) => standingOf(peer) !== well);
  const others = peers.filter((peer) => standingOf(peer) === well);
  const pages = usePagesOf(troubled);
  return (
    <>
      {troubled.length > 0 && (
        <Card title={`Need a look: ${number(troubled.length)}`}>
          <PagedTable pages={pages} columns={columns} keyOf={(peer) => peer.name} empty={null} />
        </Card>
      )}
      {others.length > 0 && (
        <Card title={`Getting through: ${number(others.length)}`}>
          <div class="peers">
            {others.map((peer) => (
              <Name key={peer.name} peer={peer} />
            ))}
          </div>
        </Card>
      )}
    </>
  );
}

export function Fleet({ name }: { name: string }) {
  const all = useReading("peers", async (signal) => ({
    value: (await getAll<Peer>(["peers"], signal)).sort(worstFirst),
  }));
  const fits = (peer: Peer) => peer.name.toLowerCase().includes(name.toLowerCase());
  return (
    <View title="Fleet" about="The boxes that send their records here or follow this one's, as each last reported.">
      <Filter inputs={[{ name: "name", label: "Name", value: name }]} button="Filter" />
      <Loaded from={all}>
        {(peers) =>
          peers.some(fits) ? (
            <Peers peers={peers.filter(fits)} />
          ) : (
            <Card>
              <Empty icon={name ? SearchX : Boxes} title={name ? "No box has such a name" : "No box reports here"} />
            </Card>
          )
        }
      </Loaded>
    </View>
  );
}
