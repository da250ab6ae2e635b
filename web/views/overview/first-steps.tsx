import { Check, Plus } from "lucide-preact";
import { link } from "../../address";
import { token } from "../../api/session";
import type { Status } from "../../api/shapes";
import { LinkButton } from "../../ui/button";
import { Code } from "../../ui/code";
import { Card } from "../../ui/layout";

function firstWrite(): string {
  const url = new URL("v1/records/orders/1001", location.href);
  const authorization = token.value ? ' -H "Authorization: Bearer $TOKEN"' : "";
  return `curl -X PUT ${url}${authorization} -d '{"item":"Blue kettle","total":12950}'`;
}

/** Shown until the box has its first event. */
export function FirstSteps({ status }: { status: Status }) {
  if (status.outbox.last_seq > 0) return null;
  const added = status.destinations.some((lane) => lane.kind !== "index");
  return (
    <Card title="First steps">
      <ol class="items steps">
        <li>
          <span class="step">1</span>
          <div>
            <strong>Start something that takes events</strong>
            <p class="muted">Any webhook receiver will do. This one prints its address, and then what it gets.</p>
            <Code copy="outboxd listen" />
          </div>
        </li>
        <li>
          <span class={added ? "step good" : "step"}>{added ? <Check aria-label="Done" /> : 2}</span>
          <div>
            <strong>Add it as a destination</strong>
            <p class="muted">Every later change is queued for it, and retried until it arrives.</p>
          </div>
          <LinkButton look={added ? "" : "primary"} icon={Plus} href={link(["add-destination"])}>
            Add a webhook
          </LinkButton>
        </li>
        <li>
          <span class="step">3</span>
          <div>
            <strong>Write a record</strong>
            <p class="muted">It is stored together with its event, which you can then follow under Events.</p>
            <Code copy={firstWrite()} />
          </div>
        </li>
      </ol>
    </Card>
  );
}
