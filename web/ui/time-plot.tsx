// Lines over the last hour.
import { useMemo } from "preact/hooks";
import type uPlot from "uplot";
import { boxNow, wallTime } from "../calendar";
import { colour, type Look, Plot } from "./plot";

export interface Line {
  /** A custom property that holds a colour of six hexadecimal digits. */
  colour: string;
  /** Null leaves a gap. */
  values: (number | null)[];
}

interface TimePlotProps {
  label: string;
  /** Seconds since 1970. */
  times: number[];
  lines: Line[];
  onPoint: (index: number | null) => void;
}

/** A box that has just started shows this much time, so that its first steps are not stretched over the chart. */
const secondsShownMin = 300;

const lookOf = (lines: Line[]): Look => ({
  scales: {
    x: {
      range: ({ data: [times] }) => {
        const end = times[times.length - 1] ?? boxNow() / 1000;
        return [Math.min(times[0] ?? end, end - secondsShownMin), end];
      },
    },
    y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.1, 1)] },
  },
  across: {
    space: 60,
    incrs: [60, 120, 300, 600, 900, 1800],
    values: (_, at) => at.map((seconds) => wallTime(seconds * 1000).slice(11, 16)),
  },
  series: lines.map((line) => ({
    stroke: () => colour(line.colour),
    fill: () => `${colour(line.colour)}22`,
    width: 1.5,
  })),
});

export function TimePlot({ times, lines, ...plot }: TimePlotProps) {
  const data = useMemo<uPlot.AlignedData>(() => [times, ...lines.map((line) => line.values)], [times, lines]);
  return <Plot {...plot} look={lookOf(lines)} data={data} />;
}
