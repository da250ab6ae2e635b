// Is everything getting through, if not why, and what is there to press. The server judges; this only shows.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-preact";
import { link } from "../../address";
import type { Finding, Lane, Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Time } from "../../ui/marks";
import { plainly } from "../../words";
import { Remedy } from "../destinations/actions";

const findingsShownMax = 8;

const tones = { ok: "good", warning: "warn", critical: "bad" };
const icons = { ok: CircleCheck, warning: TriangleAlert, critical: CircleAlert };

/** The view that says more. */
function viewOf({ name, destination }: Finding): string[] | undefined {
  if (destination) return [name === "dead_letters" ? "dead-letters" : "destinations", destination];
  if (name === "storage_damaged" || name === "data_lost") return ["damage"];
  return /replica|drill/.test(name) ? ["replica"] : undefined;
}

function Buttons({ finding, lanes }: { finding: Finding; lanes: Lane[] }) {
  const view = viewOf(finding);
  const isDead = finding.name === "dead_letters";
  const lane = !isDead && finding.name !== "behind" && lanes.find(({ name }) => name === finding.destination);
  if (!view) return null;
  return (
    <div class="row">
      <LinkButton look="small" needs={isDead ? "admin" : "read"} href={link(view)}>
        {isDead ? "Review" : "Open"}
      </LinkButton>
      {lane && <Remedy lane={lane} small />}
    </div>
  );
}

export function Health({ status }: { status: Status }) {
  const { state, summary, detail, findings } = status.overall;
  if (findings.length === 0 && status.outbox.last_seq === 0) return null;
  const Icon = icons[state];
  return (
    <section class="card health" aria-label="Health">
      <header class={tones[state]}>
        <Icon />
        <div>
          <h2 aria-live="polite">{summary}</h2>
          <p>{detail}</p>
        </div>
      </header>
      <ul class="items">
        {findings.slice(0, findingsShownMax).map((finding) => (
          <li key={`${finding.name} ${finding.destination}`}>
            <span class={`dot ${tones[finding.severity]}`} />
            <div>
              <strong>{finding.title}</strong>
              {finding.since && (
                <span class="muted">
                  {" · began "}
                  <Time at={finding.since} />
                </span>
              )}
              <p class="muted">{plainly(finding.detail ?? "")}</p>
            </div>
            <Buttons finding={finding} lanes={status.destinations} />
          </li>
        ))}
        {findings.length > findingsShownMax && (
          <li class="muted">And {findings.length - findingsShownMax} more, in the table below.</li>
        )}
      </ul>
    </section>
  );
}
