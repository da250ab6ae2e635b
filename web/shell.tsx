// What surrounds every view: signing in, navigation, and the status that all of them share.
import { Activity, Boxes, Database, Gauge, Inbox, LogOut, MailX, Send, Unplug } from "lucide-preact";
import { address, link } from "./address";
import { api, type Problem } from "./api/client";
import { useResource } from "./api/resource";
import { locked, scope, signOut, token } from "./api/session";
import type { Status } from "./api/shapes";
import { setCalendar } from "./calendar";
import { CurrentView } from "./routes";
import { useStore } from "./store";
import { Button } from "./ui/button";
import { Dialogs } from "./ui/dialog";
import { Toasts } from "./ui/feedback";
import { Badge } from "./ui/marks";
import { DoubtedClock } from "./views/clock";
import { learnKinds } from "./views/kinds/kinds";
import { SignIn } from "./views/sign-in";
import { compact, span } from "./words";

export function Shell() {
  return useStore(locked) ? <SignIn /> : <SignedIn />;
}

/** A server that takes the connection and never answers must not look healthy. */
const patienceMs = 10_000;

function readStatus(reply: string): Status {
  const status: Status = JSON.parse(reply);
  setCalendar(status.clock);
  return status;
}

function SignedIn() {
  const { value: status, problem } = useResource(api(["status"]), { parse: readStatus, withinMs: patienceMs });
  const kinds = useResource(api(["kinds"]), { parse: learnKinds, once: true });
  // Every view is drawn again with what the token may do.
  useStore(scope);
  return (
    <div class="shell">
      <Sidebar status={status} />
      <main class={problem ? "stale" : ""}>
        {problem && <Unreachable problem={problem} stale={Boolean(status)} />}
        {status && !status.clock.believed && <DoubtedClock clock={status.clock} />}
        {status && (kinds.value ?? kinds.problem) && <CurrentView status={status} reachable={!problem} />}
      </main>
      <Dialogs />
      <Toasts />
    </div>
  );
}

function Unreachable({ problem, stale }: { problem: Problem; stale: boolean }) {
  return (
    <div class="note bad unreachable" role="alert">
      <Unplug />
      <p>
        <strong>{problem.message}</strong>
        <span class="hint">
          {problem.hint} {stale && "What you see may be out of date."} Trying again…
        </span>
      </p>
    </div>
  );
}

function Sidebar({ status }: { status?: Status }) {
  const here = useStore(address).parts[0];
  const lanes = status?.destinations ?? [];
  const sources = status?.sources ?? [];
  const sections = [
    { label: "Overview", icon: Gauge, also: ["damage", "replica"] },
    {
      label: "Fleet",
      icon: Boxes,
      part: "fleet",
      trouble: status?.peers_troubled,
      unused: !status?.peers,
    },
    {
      label: "Sources",
      icon: Inbox,
      part: "sources",
      also: ["add-source"],
      trouble: sources.filter((source) => source.state === "failing" || source.failed > 0).length,
      unused: sources.length === 0,
    },
    {
      label: "Destinations",
      icon: Send,
      part: "destinations",
      also: ["add-destination"],
      trouble: lanes.filter((lane) => lane.state === "failing").length,
    },
    {
      label: "Dead letters",
      icon: MailX,
      part: "dead-letters",
      trouble: lanes.reduce((sum, lane) => sum + lane.dead, 0),
    },
    { label: "Events", icon: Activity, part: "events", also: ["scheduled", "report"] },
    { label: "Records", icon: Database, part: "records", also: ["add-record", "import", "collections"] },
  ]
    .map(({ also = [], ...section }) => ({ ...section, isHere: here === section.part || also.includes(here ?? "") }))
    .filter(({ unused, isHere }) => isHere || !unused);

  return (
    <aside class="sidebar">
      <div class="brand">
        <img src="assets/icon.svg" alt="" width="32" height="32" />
        <div>
          <strong>outboxd</strong>
          <span class="muted">{status?.name}</span>
        </div>
      </div>
      <nav aria-label="Sections">
        {sections.map(({ label, icon: Icon, part, isHere, trouble }) => (
          <a key={label} href={link(part ? [part] : [])} aria-current={isHere ? "page" : undefined}>
            <Icon />
            <span class="label">{label}</span>
            {trouble ? <span class="tally">{compact(trouble)}</span> : null}
          </a>
        ))}
      </nav>
      <div class="sidebar-foot">
        {scope.value !== "admin" && status && (
          <Badge tone="quiet">{scope.value === "read" ? "Read only" : "Not an admin"}</Badge>
        )}
        {token.value && (
          <Button look="small" icon={LogOut} run={signOut}>
            Sign out
          </Button>
        )}
        {status && (
          <p class="muted">
            Version {status.version} · up {span(status.uptime_seconds)}
          </p>
        )}
      </div>
    </aside>
  );
}
