// What the disk has spoilt, and what is left for a person to do about it.
import { Check, ShieldCheck } from "lucide-preact";
import { link } from "../address";
import { api, getAll, post, request } from "../api/client";
import { usePages } from "../api/resource";
import { can } from "../api/session";
import type { Status } from "../api/shapes";
import { Button, LinkButton } from "../ui/button";
import { ask } from "../ui/dialog";
import { download } from "../ui/download";
import { Exact, tamed } from "../ui/exact";
import { reached, Shortfall, type Told, Warning } from "../ui/feedback";
import { Card, Empty, Facts, View } from "../ui/layout";
import { Badge, Time } from "../ui/marks";
import { type Column, PagedTable } from "../ui/table";
import { count } from "../words";

interface Damage {
  found_at: string;
  detail: string;
  lost: boolean;
  damaged: boolean;
  record: string | null;
}

const alertsOf = (status: Status) =>
  status.alerts.filter(({ name }) => name === "storage_damaged" || name === "data_lost");

function Standing({ status }: { status: Status }) {
  const names = alertsOf(status).map((alert) => alert.name);
  if (names.length === 0) return <Badge tone="good">No alert</Badge>;
  return <Badge tone="bad">{names.includes("data_lost") ? "Data was lost" : "Damaged"}</Badge>;
}

const lastScrub = ({ scrub }: Status) => (scrub.last_at ? <Time at={scrub.last_at} /> : "Not yet");

export function DamageCard({ status }: { status: Status }) {
  return (
    <Card
      title="Integrity"
      actions={
        <LinkButton look="small" href={link(["damage"])}>
          Damage report
        </LinkButton>
      }
    >
      <Facts
        look="figures"
        facts={[
          ["Damage", <Standing key="standing" status={status} />],
          ["Last full check", lastScrub(status)],
          ["Erasures under way", status.erasures_pending || null],
        ]}
      />
    </Card>
  );
}

/** They outlast accepting the losses. */
async function damagedRecords(): Promise<number> {
  const findings = await getAll<Damage>(["damage"]);
  return new Set(findings.flatMap(({ record, damaged }) => (damaged && record) || [])).size;
}

async function acceptLosses(): Promise<Told | undefined> {
  const { cleared } = await post<{ cleared: number }>(["damage", "clear"], { dry_run: true });
  const left = await damagedRecords();
  const stays = left > 0 && `${count(left, "damaged record")} can't be read until written again or deleted.`;
  if (cleared === 0) return new Shortfall(`There are no losses to accept. ${stays || ""}`);
  ask({
    title: `Accept ${count(cleared, "loss", "losses")}?`,
    body: (
      <>
        <p>The alerts end, and backups count as sound again. What was lost does not come back.</p>
        {stays && <Warning>{stays}</Warning>}
      </>
    ),
    action: {
      label: "Accept",
      danger: true,
      async run() {
        const done = await post<{ cleared: number }>(["damage", "clear"], { at_most: cleared });
        return reached(done.cleared, cleared, `Accepted ${count(done.cleared, "loss", "losses")}.`);
      },
    },
  });
}

async function saveWhatIsLeft(box: string): Promise<void> {
  download(await (await request(api(["backup"], { allow_damage: "true" }))).blob(), `outboxd-${box}-damaged.db`);
}

function Advice({ status }: { status: Status }) {
  const steps = [
    {
      title: "Keep the last sound backup, and save what is left",
      detail: "Restored into another folder with --paused, an earlier backup can be read for what was lost.",
      button: (
        <Button look="small" needs="admin" run={() => saveWhatIsLeft(status.name)}>
          Download what is left
        </Button>
      ),
    },
    {
      title: "Write each damaged record again, or delete it",
      detail: "They are linked below. Until then they can't be read, and lists leave them out.",
    },
    {
      title: "Backfill the destinations that missed events",
      detail: "Where events are lost and their records are not, a backfill sends the records as they are.",
      button: (
        <LinkButton look="small" href={link(["destinations"])}>
          Destinations
        </LinkButton>
      ),
    },
    {
      title: "Plan a new disk, and accept the losses",
      detail: "A disk that has spoilt data once is likely to do it again.",
      button: (
        <Button look="small danger" icon={Check} needs="admin" run={acceptLosses}>
          Accept the losses
        </Button>
      ),
    },
  ];
  return (
    <Card title="What to do">
      <ol class="items">
        {steps.map(({ title, detail, button }, index) => (
          <li key={title}>
            <span class="step">{index + 1}</span>
            <div>
              <strong>{title}</strong>
              <p class="muted">{detail}</p>
            </div>
            {button}
          </li>
        ))}
      </ol>
    </Card>
  );
}

function RecordLink({ subject }: { subject: string }) {
  const [collection = "", ...id] = subject.split("/");
  return (
    <a href={link(["records", collection, id.join("/")])}>
      <Exact text={subject} />
    </a>
  );
}

const columns: Column<Damage>[] = [
  {
    label: "State",
    cell: ({ lost, damaged }) => (
      <Badge tone={lost || damaged ? "bad" : "good"}>{lost ? "Lost" : damaged ? "Damaged" : "Mended"}</Badge>
    ),
  },
  { label: "What", look: "wide", cell: (damage) => tamed(damage.detail) },
  { label: "Record", look: "lead", cell: ({ record }) => record && <RecordLink subject={record} /> },
  { label: "Found", look: "number", cell: (damage) => <Time at={damage.found_at} /> },
];

function Findings() {
  const pages = usePages<Damage>(["damage"]);
  const empty = (
    <Empty icon={ShieldCheck} title="No damage was found">
      Each read checks what it reads, and a slow full check reads the rest.
    </Empty>
  );
  return (
    <Card title="Findings">
      <PagedTable pages={pages} columns={columns} keyOf={(damage) => damage.found_at + damage.detail} empty={empty} />
    </Card>
  );
}

export function DamageReport({ status }: { status: Status }) {
  const alerts = alertsOf(status);
  return (
    <View
      title="Damage"
      trail={[["Overview", link([])]]}
      badge={<Standing status={status} />}
      about={[
        "The box mends what it can by itself, and never serves altered data. Last full check: ",
        lastScrub(status),
      ]}
    >
      {alerts.map(({ name, detail }) => (
        <div key={name} class="note bad">
          <p>
            {name === "data_lost" ? "What could not be saved" : "What is still damaged"}
            <span class="hint">{tamed(detail)}</span>
          </p>
        </div>
      ))}
      {alerts.length > 0 && <Advice status={status} />}
      {can("admin") ? <Findings /> : <p class="muted">The list of findings needs an admin token.</p>}
    </View>
  );
}
