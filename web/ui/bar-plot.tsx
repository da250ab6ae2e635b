import { useMemo, useRef } from "preact/hooks";
import uPlot from "uplot";
import { colour, type Look, Plot } from "./plot";

export interface Bar {
  /** Whole numbers that rise. One that is passed over leaves a gap. */
  place: number;
  label: string;
  value: number;
}

const labelPixels = 96;
const labelCharacters = 14;

function lookOf(bars: () => Bar[]): Look {
  const range = (): [number, number] => [(bars()[0]?.place ?? 0) - 0.6, (bars().at(-1)?.place ?? 0) + 0.6];

  /** As many as have room, and none that the chart's edge would cut. */
  function labelled(plot: uPlot): Bar[] {
    const [from, to] = range();
    const apart = ((to - from) * labelPixels) / Math.max(plot.width - labelPixels / 2, 1);
    let next = from;
    return bars().filter(({ place }) => {
      if (place < next || (place > to - apart / 4 && next > from)) return false;
      next = place + apart;
      return true;
    });
  }

  const cut = (label: string) => (label.length > labelCharacters ? `${label.slice(0, labelCharacters - 1)}…` : label);
  return {
    scales: {
      x: { time: false, range },
      y: { range: (_plot, least, most) => [Math.min((least ?? 0) * 1.1, 0), Math.max((most ?? 0) * 1.1, 0) || 1] },
    },
    across: {
      splits: (plot) => labelled(plot).map(({ place }) => place),
      values: (plot) => labelled(plot).map(({ label }) => cut(label)),
    },
    series: [{ paths: uPlot.paths.bars?.({ size: [0.7, 56] }), fill: () => colour("--accent"), width: 0 }],
  };
}

export function BarPlot({ bars, ...plot }: { label: string; bars: Bar[]; onPoint: (index: number | null) => void }) {
  const latest = useRef(bars);
  latest.current = bars;
  const data = useMemo<uPlot.AlignedData>(
    () => [bars.map(({ place }) => place), bars.map(({ value }) => value)],
    [bars],
  );
  return <Plot {...plot} look={lookOf(() => latest.current)} data={data} />;
}
