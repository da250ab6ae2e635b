// One figure of each group, as bars. Days and hours with no records leave gaps.
import { useMemo, useState } from "preact/hooks";
import { unquoted } from "../../api/json";
import { dayMs } from "../../calendar";
import { BarPlot } from "../../ui/bar-plot";
import { inLine } from "../../ui/exact";
import { Menu } from "../../ui/field";
import { type Group, labelOfTerm, partsOf, shortened } from "./totals-sheet";

const places = {
  hour: (start: string) => Math.floor(Date.parse(start) / 3_600_000),
  day: (day: string) => Date.parse(day) / dayMs,
  month: (month: string) => Number(month.slice(0, 4)) * 12 + Number(month.slice(5)),
};

function barsOf(groups: Group[], term: string, measure: string) {
  const { unit } = partsOf(term);
  return groups
    .map((group, index) => {
      const name = group.terms.get(term) ?? "null";
      const exact = group.figures.get(measure)?.value.replace("null", "0") ?? String(group.count);
      const full = inLine(unquoted(shortened(term, name)));
      const label = unit === "hour" ? full.slice(5) : full;
      return { place: unit ? places[unit](unquoted(name)) : index, label, full, exact, value: Number(exact) };
    })
    .filter(({ place, value }) => Number.isFinite(place) && Number.isFinite(value))
    .sort((a, b) => a.place - b.place);
}

interface ChartProps {
  groups: Group[];
  term: string;
  /** A heading of the totals. */
  measure: string;
  choose: (measure: string) => void;
}

export function TotalsChart({ groups, term, measure, choose }: ChartProps) {
  const [index, setIndex] = useState<number | null>(null);
  const headings = ["Records", ...(groups[0]?.figures.keys() ?? [])];
  const shown = headings.includes(measure) ? measure : "Records";
  const bars = useMemo(() => barsOf(groups, term, shown), [groups, term, shown]);
  const pointed = index === null ? undefined : bars[index];
  return (
    <div class="chart bars">
      <header>
        <Menu label="Chart" value={shown} choices={headings.map((heading) => [heading, heading])} choose={choose} />
        <span class="muted">{pointed && `${pointed.full}: ${pointed.exact}`}</span>
      </header>
      <BarPlot label={`${shown} for ${labelOfTerm(term)}, as in the table below`} bars={bars} onPoint={setIndex} />
    </div>
  );
}
