// The groups of an aggregate or a report, as a table. The server adds up exactly, so the numbers stay text.
import { elementsOf, type JsonText, type Members, membersOf } from "../../api/json";
import { Exact } from "../../ui/exact";
import { number } from "../../words";
import { Cell } from "./cell";
import { labelOf } from "./fields";
import { Sheet } from "./sheet";

export interface Group {
  /** Its value for each term of `group_by`. */
  terms: Members;
  count: number;
  /** By heading, such as "Sum of total". */
  figures: Map<string, { value: JsonText; leftOut: number }>;
}

const measures = { sum: "Sum", avg: "Average", min: "Least", max: "Greatest" };

export const groupsIn = (reply: JsonText): Group[] =>
  elementsOf(membersOf(reply).get("items") ?? "[]").map((item) => {
    const members = membersOf(item);
    const part = (name: string) => membersOf(members.get(name) ?? "{}");
    const leftOut = part("left_out");
    const figures = Object.entries(measures).flatMap(([name, word]) =>
      Array.from(
        part(name),
        ([path, value]) => [`${word} of ${path}`, { value, leftOut: Number(leftOut.get(path) ?? 0) }] as const,
      ),
    );
    return { terms: part("group"), count: Number(members.get("count")), figures: new Map(figures) };
  });

export const keyOf = ({ terms }: Group) => [...terms.values()].join();

export const units = ["hour", "day", "month"] as const;

/** `@created_at:day` is a path and a unit. */
export function partsOf(term: string): { path: string; unit?: (typeof units)[number] } {
  const unit = units.find((each) => term.endsWith(`:${each}`));
  return { path: unit ? term.slice(0, -unit.length - 1) : term, unit };
}

export function labelOfTerm(term: string): string {
  const { path, unit } = partsOf(term);
  return unit ? `${labelOf(path)}, by ${unit}` : labelOf(path);
}

/** An hour is named by its start, in the box's time zone. */
export const shortened = (term: string, value: JsonText): JsonText =>
  partsOf(term).unit === "hour" ? value.replace(/T(\d\d:\d\d).*"/, ' $1"') : value;

export const groupsShownMax = 200;

export function TotalsSheet({ groups }: { groups: Group[] }) {
  const terms = [...(groups[0]?.terms.keys() ?? [])];
  const headings = [...(groups[0]?.figures.keys() ?? [])];
  if (groups.length === 0) return <p class="loading">There are no records to add up.</p>;
  const head = [
    terms.length === 0 && (
      <th key="" scope="col">
        <span class="unseen">Group</span>
      </th>
    ),
    terms.map((term) => (
      <th key={term} scope="col">
        <Exact text={labelOfTerm(term)} />
      </th>
    )),
    ["Records", ...headings].map((label) => (
      <th key={label} scope="col" class="amount">
        {label}
      </th>
    )),
  ];
  return (
    <>
      <Sheet label="Totals" head={head}>
        {groups.slice(0, groupsShownMax).map((group) => (
          <tr key={keyOf(group)}>
            {terms.length === 0 && <td>All that match</td>}
            {Array.from(group.terms, ([term, value]) => (
              <td key={term}>
                <Cell value={shortened(term, value)} />
              </td>
            ))}
            <td class="amount">{number(group.count)}</td>
            {headings.map((heading) => {
              const { value, leftOut = 0 } = group.figures.get(heading) ?? {};
              return (
                <td key={heading} class="amount">
                  <Cell value={value === "null" ? undefined : value} />
                  {leftOut > 0 && <div class="muted">{number(leftOut)} left out as not a number</div>}
                </td>
              );
            })}
          </tr>
        ))}
      </Sheet>
      {groups.length > groupsShownMax && (
        <footer class="card-foot muted">
          These are {groupsShownMax} of {number(groups.length)} groups. Add a condition to see others.
        </footer>
      )}
    </>
  );
}
