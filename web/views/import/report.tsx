import { useMemo } from "preact/hooks";
import type { BadRow } from "../../api/client";
import { Button } from "../../ui/button";
import { tamed } from "../../ui/exact";
import { ProblemNote, Warning } from "../../ui/feedback";
import { Card, Facts } from "../../ui/layout";
import { Progress } from "../../ui/progress";
import { type Column, Table } from "../../ui/table";
import { count, number, size } from "../../words";
import { fieldsOf, leavesOf } from "../records/fields";
import { useCollections } from "../records/records";
import { RecordSheet } from "../records/sheet";
import type { Job, Plan, Result } from "./job";

const badColumns: Column<BadRow>[] = [
  { label: "Line", look: "number", cell: (row) => number(row.line) },
  {
    label: "What is wrong",
    look: "wide",
    cell: ({ detail, hint }) => (
      <>
        {tamed(detail)} {hint && <p class="muted">{hint}</p>}
      </>
    ),
  },
];

function BadRows({ rows }: { rows: BadRow[] }) {
  return rows.length > 0 && <Table rows={rows} columns={badColumns} keyOf={(row) => row.line + row.detail} />;
}

function Running({ isDryRun, progress: { unit, done, total } }: Required<Pick<Job, "isDryRun" | "progress">>) {
  if (unit === "rows") {
    return (
      <Progress
        label="Writing records"
        detail={`${number(done)} of ${count(total, "row")}`}
        done={done}
        total={total}
      />
    );
  }
  const label = done < total ? "Sending the file" : "Checking the file";
  const detail = `${size(done)} of ${size(total)}. Nothing is written ${isDryRun ? "by a preview" : "until all is checked"}.`;
  return <Progress label={label} detail={detail} done={done} total={total} />;
}

function FirstRecords({ records }: { records: NonNullable<Result["records"]> }) {
  const fields = useMemo(() => fieldsOf(records), [records]);
  return <RecordSheet records={records} fields={fields} columns={leavesOf(fields)} />;
}

function Remarks({ result, isDryRun }: { result: Result; isDryRun: boolean }) {
  const { passed_over = [], removed_fields = {}, suggested_types = {}, conflicts = [], conflicted = 0 } = result;
  const remarks: [string, string[]][] = [
    [
      isDryRun ? "Fields that would go" : "Fields that went",
      Object.entries(removed_fields).map(([name, records]) => `${name} (${count(records, "record")})`),
    ],
    ["Text that looks like a type", Object.entries(suggested_types).map(([name, type]) => `${name} (${type})`)],
    [`${count(conflicted, "record")} passed over, as the file may be out of date`, conflicts.map(({ id }) => id)],
    ["No part of the table", passed_over.map(({ line, text }) => `line ${line} (${text})`)],
  ];
  return remarks
    .filter(([, items]) => items.length > 0)
    .map(([label, items]) => (
      <p key={label} class="card-body muted">
        {label}: {tamed(items.join(", "))}
      </p>
    ));
}

export function Report({ job: { isDryRun, progress, result, problem }, stop }: { job: Job; stop: () => void }) {
  const title = isDryRun ? "Preview" : result ? "Imported" : "Import";
  return (
    <Card
      title={title}
      actions={
        isDryRun ? (
          <span class="muted">Nothing is written yet</span>
        ) : (
          progress && (
            <Button look="small danger" run={stop}>
              Stop
            </Button>
          )
        )
      }
    >
      {progress && <Running isDryRun={isDryRun} progress={progress} />}
      {problem && <ProblemNote problem={problem} />}
      {result && (
        <Facts
          look="figures"
          facts={[
            [isDryRun ? "To create" : "Created", number(result.created)],
            [isDryRun ? "To change" : "Changed", number(result.updated)],
            [isDryRun ? "To remove" : "Removed", number(result.deleted)],
            ["Unchanged", number(result.unchanged)],
            [isDryRun ? "To skip" : "Skipped", number(result.skipped)],
          ]}
        />
      )}
      {result && <Remarks result={result} isDryRun={isDryRun} />}
      <BadRows rows={result?.errors ?? problem?.errors ?? []} />
      {result?.records && result.records.length > 0 && <FirstRecords records={result.records} />}
    </Card>
  );
}

/** What pressing Import will do. */
export function Consequences({ plan: { collection, idFields }, result }: { plan: Plan; result: Result }) {
  const stored = useCollections().value?.items.find(({ name }) => name === collection)?.records ?? 0;
  const { created, updated, deleted } = result;
  return (
    <>
      {idFields.length === 0 && stored > 0 && created > 0 && (
        <Warning>
          No column makes the id, so these rows come on top of the {count(stored, "record")} in {collection}, and change
          none of them.
        </Warning>
      )}
      <p>
        This will create {count(created, "record")} in {collection}, change {number(updated)} and remove{" "}
        {number(deleted)}.
      </p>
    </>
  );
}
