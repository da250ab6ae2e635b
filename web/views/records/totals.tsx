// Counts and sums of all the records that match, not only of this page.
import { amend, type Query } from "../../address";
import { api, request } from "../../api/client";
import { useReading } from "../../api/resource";
import { Loaded } from "../../ui/feedback";
import { Menu } from "../../ui/field";
import { Card } from "../../ui/layout";
import { canBeNamed, type KnownField, leavesOf, times, typeAt } from "./fields";
import { TotalsChart } from "./totals-chart";
import { type Group, groupsIn, groupsShownMax, keyOf, labelOfTerm, partsOf, TotalsSheet, units } from "./totals-sheet";

/** What one aggregate takes. */
const summedMax = 8;

function pathsFor(collection: string, asked: Query, summed: string[]): string[] {
  return Array.from({ length: Math.ceil(summed.length / summedMax) || 1 }, (_, index) =>
    api(["aggregate", collection], {
      ...asked,
      sum: summed.slice(index * summedMax, (index + 1) * summedMax).join(","),
    }),
  );
}

/** The groups of the first, with the figures of all. */
async function readGroups(paths: string[], signal: AbortSignal): Promise<Group[]> {
  const replies = await Promise.all(paths.map(async (path) => (await request(path, { signal })).text()));
  const [groups = [], ...others] = replies.map(groupsIn);
  const byKey = new Map(groups.map((group) => [keyOf(group), group]));
  for (const other of others.flat()) {
    for (const [heading, figure] of other.figures) byKey.get(keyOf(other))?.figures.set(heading, figure);
  }
  return groups;
}

interface TotalsProps {
  collection: string;
  matching: Query;
  fields: KnownField[];
  columns: string[];
  query: URLSearchParams;
}

export function Totals({ collection, matching, fields, columns, query }: TotalsProps) {
  const group = query.get("group") ?? "";
  const numeric = fields.filter(({ path, hasNumbers }) => hasNumbers && canBeNamed(path)).map(({ path }) => path);
  const summed = [...new Set([...columns, ...numeric])].filter((path) => path !== group && numeric.includes(path));
  // A field counts as numeric by some of the records, and others may hold anything there.
  const paths = pathsFor(collection, { ...matching, group_by: group, skip_invalid: "true" }, summed);
  const totals = useReading(paths.join(" "), async (signal) => {
    const groups = await readGroups(paths, signal);
    return { value: partsOf(group).unit ? groups.reverse() : groups };
  });

  const terms = [...Object.keys(times), ...leavesOf(fields).filter(canBeNamed)].flatMap((path) =>
    typeAt(fields, path) === "time" ? units.map((unit) => `${path}:${unit}`) : path,
  );
  const choices = [...new Set(["", ...terms, group])].map((term): [string, string] => [
    term,
    term ? labelOfTerm(term) : "Nothing",
  ]);
  return (
    <Card
      title="Totals"
      actions={<Menu label="Group by" value={group} choices={choices} choose={(term) => amend({ group: term })} />}
    >
      <Loaded from={totals}>
        {(groups) => (
          <>
            {group && groups.length > 0 && (
              <TotalsChart
                groups={groups.slice(0, groupsShownMax)}
                term={group}
                measure={query.get("chart") ?? ""}
                choose={(chart) => amend({ chart }, "replace")}
              />
            )}
            <TotalsSheet groups={groups} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
