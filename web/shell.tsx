// What surrounds every view: signing in, navigation, and the status that all of them share.
import { Activity, Database, Gauge, LogOut, MailX, Send, Unplug } from "lucide-preact";
import { address, link } from "./address";
import { api, type Problem } from "./api/client";
import { refreshMs, useResource } from "./api/resource";
import { locked, scope, signOut, token } from "./api/session";
import type { Status } from "./api/shapes";
import { CurrentView } from "./routes";
import { useStore } from "./store";
import { Button } from "./ui/button";
import { Dialogs } from "./ui/dialog";
import { Toasts } from "./ui/feedback";
import { Badge } from "./ui/marks";
import { learnKinds } from "./views/destinations/kinds";
import { SignIn } from "./views/sign-in";
import { compact, span } from "./words";

export function Shell() {
  return useStore(locked) ? <SignIn /> : <SignedIn />;
}

function SignedIn() {
  const { value: status, problem } = useResource<Status>(api(["status"]), { everyMs: refreshMs });
  const kinds = useResource(api(["kinds"]), { parse: learnKinds });
  // Every view is drawn again with what the token may do.
  useStore(scope);
  return (
    <div class="shell">
      <Sidebar status={status} />
      <main class={problem ? "stale" : ""}>
        {problem && <Unreachable problem={problem} stale={Boolean(status)} />}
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
  const sections = [
    { label: "Overview", icon: Gauge, also: ["damage", "replica"] },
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
    { label: "Events", icon: Activity, part: "events", also: ["scheduled"] },
    { label: "Records", icon: Database, part: "records", also: ["add-record", "import", "collections"] },
  ];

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
        {sections.map(({ label, icon: Icon, part, also = [], trouble }) => (
          <a
            key={label}
            href={link(part ? [part] : [])}
            aria-current={here === part || also.includes(here ?? "") ? "page" : undefined}
          >
            <Icon />
            {label}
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
