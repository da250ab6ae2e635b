// Counts and sums of all the records that match, not only of this page. The server adds them up, exactly.
import { amend, type Query } from "../../address";
import { api } from "../../api/client";
import { elementsOf, membersOf } from "../../api/json";
import { useResource } from "../../api/resource";
import { Exact } from "../../ui/exact";
import { Loaded } from "../../ui/feedback";
import { Card } from "../../ui/layout";
import { number } from "../../words";
import { Cell } from "./cell";
import { canBeNamed, type KnownField } from "./fields";
import { Sheet } from "./sheet";

const summedMax = 8;
const groupsShownMax = 200;

function groupsIn(reply: string) {
  return elementsOf(membersOf(reply).get("items") ?? "[]").map((item) => {
    const members = membersOf(item);
    const [value] = membersOf(members.get("group") ?? "{}").values();
    const [sums, leftOut] = [membersOf(members.get("sum") ?? "{}"), membersOf(members.get("left_out") ?? "{}")];
    return { value, count: Number(members.get("count")), sums, leftOut };
  });
}

interface TotalsProps {
  collection: string;
  matching: Query;
  fields: KnownField[];
  columns: string[];
  group: string;
}

export function Totals({ collection, matching, fields, columns, group }: TotalsProps) {
  const usable = fields.filter(({ path, nests }) => canBeNamed(path) && !nests);
  const summed = columns
    .filter((column) => column !== group && usable.some(({ path, numeric }) => path === column && numeric))
    .slice(0, summedMax);
  // A column counts as numeric by the records in view, and others may hold anything there.
  const asked = { ...matching, group_by: group, sum: summed.join(","), skip_invalid: "true" };
  const totals = useResource(api(["aggregate", collection], asked), { parse: groupsIn });

  const chooser = (
    <label class="inline">
      Group by
      <select value={group} onChange={(event) => amend({ group: event.currentTarget.value })}>
        <option value="">Nothing</option>
        {[...new Set([...usable.map(({ path }) => path), group || []].flat())].map((path) => (
          <option key={path}>{path}</option>
        ))}
      </select>
    </label>
  );
  const head = [
    <th key="" scope="col">
      {group ? <Exact text={group} /> : <span class="unseen">Group</span>}
    </th>,
    ...["Records", ...summed.map((path) => `Sum of ${path}`)].map((label) => (
      <th key={label} scope="col" class="amount">
        {label}
      </th>
    )),
  ];
  return (
    <Card title="Totals" actions={chooser}>
      <Loaded from={totals}>
        {(groups) => (
          <>
            <Sheet label="Totals" head={head}>
              {groups.slice(0, groupsShownMax).map(({ value, count, sums, leftOut }) => (
                <tr key={value}>
                  <td>{group ? <Cell value={value} /> : "All that match"}</td>
                  <td class="amount">{number(count)}</td>
                  {summed.map((path) => (
                    <td key={path} class="amount">
                      <Cell value={sums.get(path)} />
                      {leftOut.has(path) && (
                        <div class="muted">{number(Number(leftOut.get(path)))} left out as not a number</div>
                      )}
                    </td>
                  ))}
                </tr>
              ))}
            </Sheet>
            {groups.length > groupsShownMax && (
              <footer class="card-foot muted">
                These are the first {groupsShownMax} of {number(groups.length)} groups. Add a condition to see others.
              </footer>
            )}
          </>
        )}
      </Loaded>
    </Card>
  );
}
