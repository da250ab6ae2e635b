// Is everything getting through, if not why, and what is there to press.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { link } from "../../address";
import type { Alert, Lane, Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Time } from "../../ui/marks";
import { capitalise, count } from "../../words";
import { Remedy } from "../destinations/actions";
import { explain, stateOf } from "../destinations/state";

interface Finding {
  tone: "bad" | "warn";
  title: string;
  detail: string | null;
  since?: string | null;
  action?: ComponentChildren;
}

const findingsShownMax = 8;
const saturated = "The box is at one of its limits";

const stateWords: Record<string, string> = {
  failing: "is failing",
  throttled: "is throttled",
  paused: "is paused",
  retrying: "is retrying",
};

/** Alerts that are missing here are told by the findings of a destination, or by their name. */
const alertWords: Record<string, string> = {
  writes_refused: "Writes are refused",
  disk_low: "The disk is nearly full",
  backup_failed: "The last backup failed",
  reload_failed: "The configuration was not reloaded",
  certificate_expiring: "The TLS certificate needs renewing",
  certificate_unusable: "The new TLS certificate cannot be used",
  events_backlog: "Events arrive faster than they are queued",
};

const open = (href: string, label: string) => (
  <LinkButton look="small" href={href}>
    {label}
  </LinkButton>
);

function laneFindings(lane: Lane, alerts: Alert[]): Finding[] {
  const findings: Finding[] = [];
  const state = stateOf(lane);
  // One that paused itself, because it answered that it is gone, has this alert too.
  const broken = alerts.some((alert) => alert.name === "destination_failing" && alert.destination === lane.name);
  if (state !== "ok") {
    findings.push({
      tone: state === "failing" || broken ? "bad" : "warn",
      title: `${lane.name} ${stateWords[state]}, with ${count(lane.pending, "delivery", "deliveries")} waiting`,
      detail: explain(lane),
      since: lane.failing_since,
      action: [open(link(["destinations", lane.name]), "Open"), <Remedy key="remedy" lane={lane} small />],
    });
  }
  if (lane.dead > 0) {
    findings.push({
      tone: "bad",
      title: `${lane.name} has ${count(lane.dead, "dead letter")}`,
      detail: "Given up on, and kept until you redrive or discard them.",
      action: open(link(["dead-letters", lane.name]), "Review"),
    });
  }
  return findings;
}

function alertFindings({ name, destination, detail, since }: Alert, lanes: Lane[]): Finding[] {
  if (name === "destination_failing" || name === "dead_letters") return [];
  const lane = lanes.find((each) => each.name === destination);
  if (name === "destination_backlog" && lane) {
    const action = open(link(["destinations", lane.name]), "Open");
    return stateOf(lane) === "ok" ? [{ tone: "warn", title: `${lane.name} is behind`, detail, since, action }] : [];
  }
  const tone = name === "writes_refused" ? "bad" : "warn";
  return [{ tone, title: alertWords[name] ?? capitalise(name), detail, since }];
}

/** The status names one cause of saturation. Where that is a destination in trouble, it has a finding already. */
function saturationFindings({ state, reason, destinations }: Status): Finding[] {
  const told = destinations.some((lane) => lane.state !== "ok" && reason?.startsWith(`${lane.name}: `));
  return state === "saturated" && !told ? [{ tone: "warn", title: saturated, detail: reason }] : [];
}

function findingsOf(status: Status): Finding[] {
  const { alerts, destinations } = status;
  const all = [
    ...alerts.flatMap((alert) => alertFindings(alert, destinations)),
    ...saturationFindings(status),
    ...destinations.flatMap((lane) => laneFindings(lane, alerts)),
  ];
  return all.sort((a, b) => Number(b.tone === "bad") - Number(a.tone === "bad"));
}

function verdictOn(status: Status, findings: Finding[]): [tone: "good" | "warn" | "bad", string, string] {
  const pending = status.destinations.reduce((sum, lane) => sum + lane.pending, 0);
  const waiting =
    pending > 0 ? `${count(pending, "delivery is", "deliveries are")} queued on disk.` : "Nothing is waiting.";
  if (status.state === "writes_refused") {
    return ["bad", "New writes are refused", "Free some disk space. Reads and deliveries go on meanwhile."];
  }
  if (findings[0]?.tone === "bad") return ["bad", "Not everything is getting through", `Nothing is lost. ${waiting}`];
  if (findings.length === 1 && findings[0]?.title === saturated) return ["warn", "Working through a backlog", waiting];
  if (findings.length > 0) return ["warn", `${count(findings.length, "thing needs", "things need")} a look`, waiting];
  return ["good", "Everything is getting through", waiting];
}

export function Health({ status }: { status: Status }) {
  const findings = findingsOf(status);
  if (findings.length === 0 && status.outbox.last_seq === 0) return null;
  const [tone, headline, detail] = verdictOn(status, findings);
  const Icon = { good: CircleCheck, warn: TriangleAlert, bad: CircleAlert }[tone];
  return (
    <section class="card health" aria-label="Health">
      <header class={tone}>
        <Icon />
        <div>
          <h2 aria-live="polite">{headline}</h2>
          <p>{detail}</p>
        </div>
      </header>
      <ul class="items">
        {findings.slice(0, findingsShownMax).map(({ tone, title, detail, since, action }) => (
          <li key={title.replace(/,.*/, "")}>
            <span class={`dot ${tone}`} />
            <div>
              <strong>{title}</strong>
              {since && (
                <span class="muted">
                  {" · began "}
                  <Time at={since} />
                </span>
              )}
              <p class="muted">{detail}</p>
            </div>
            {action && <div class="row">{action}</div>}
          </li>
        ))}
        {findings.length > findingsShownMax && (
          <li class="muted">And {findings.length - findingsShownMax} more, in the table below.</li>
        )}
      </ul>
    </section>
  );
}
