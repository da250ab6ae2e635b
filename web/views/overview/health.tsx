// Is everything getting through, if not why, and what is there to press. The server judges; this only shows.
import { CircleAlert, CircleCheck, TriangleAlert } from "lucide-preact";
import { link } from "../../address";
import type { Finding, Lane, Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { tamed } from "../../ui/exact";
import { Time } from "../../ui/marks";
import { number, plainly } from "../../words";
import { Remedy } from "../destinations/actions";

/** Only findings about these are ever left out, since each has a list of its own. */
const crowds = [
  { about: "destination", shownMax: 8, rest: "about destinations, in the table below" },
  { about: "source", shownMax: 8, rest: "about sources, in the table below" },
  { about: "peer", shownMax: 3, rest: "about other boxes, under Fleet" },
] as const;

const isAboutTheBox = (finding: Finding) => crowds.every(({ about }) => !finding[about]);

const tones = { ok: "good", warning: "warn", critical: "bad" };
const icons = { ok: CircleCheck, warning: TriangleAlert, critical: CircleAlert };

/** The view that says more. */
function viewOf({ name, destination, source, peer }: Finding): string[] | undefined {
  if (destination) return [name === "dead_letters" ? "dead-letters" : "destinations", destination];
  if (source) return ["sources", source];
  if (peer) return ["fleet"];
  if (name === "storage_damaged" || name === "data_lost") return ["damage"];
  return /replica|drill/.test(name) ? ["replica"] : undefined;
}

function Buttons({ finding, lanes }: { finding: Finding; lanes: Lane[] }) {
  const view = viewOf(finding);
  const isDead = finding.name === "dead_letters";
  const isHeldUp = ["failing", "throttled", "paused", "retrying"].includes(finding.name);
  const lane = isHeldUp && lanes.find(({ name }) => name === finding.destination);
  if (!view) return null;
  return (
    <div class="row">
      <LinkButton look="small" needs={isDead ? "admin" : "read"} href={link(view)}>
        {isDead ? "Review" : "Open"}
      </LinkButton>
      {lane && <Remedy lane={lane} />}
    </div>
  );
}

export function Health({ status }: { status: Status }) {
  const { state, summary, detail, findings } = status.overall;
  if (findings.length === 0 && status.outbox.last_seq === 0) return null;
  const Icon = icons[state];
  const overflows = crowds
    .map(({ about, shownMax, rest }) => ({ rest, leftOut: findings.filter((each) => each[about]).slice(shownMax) }))
    .filter(({ leftOut }) => leftOut.length > 0);
  const hidden = new Set(overflows.flatMap(({ leftOut }) => leftOut));
  const shown = findings.filter((finding) => !hidden.has(finding));
  // With many of those, the box's own would be a long way down.
  if (hidden.size > 0) shown.sort((a, b) => Number(isAboutTheBox(b)) - Number(isAboutTheBox(a)));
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
        {shown.map((finding) => (
          <li key={`${finding.name} ${finding.destination ?? finding.source ?? finding.peer}`}>
            <span class={`dot ${tones[finding.severity]}`} />
            <div>
              <strong>{finding.title}</strong>
              {finding.since && (
                <span class="muted">
                  {" · began "}
                  <Time at={finding.since} />
                </span>
              )}
              <p class="muted">{tamed(plainly(finding.detail ?? ""))}</p>
            </div>
            <Buttons finding={finding} lanes={status.destinations} />
          </li>
        ))}
        {overflows.map(({ leftOut, rest }) => (
          <li key={rest} class="muted">
            And {number(leftOut.length)} more {rest}.
          </li>
        ))}
      </ul>
    </section>
  );
}
