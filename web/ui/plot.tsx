// uPlot, fitted to its box and to the colour scheme.
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { compact } from "../words";

export interface Line {
  /** A custom property that holds a colour of six hexadecimal digits. */
  colour: string;
  /** Null leaves a gap. */
  values: (number | null)[];
}

interface PlotProps {
  label: string;
  /** Seconds since 1970. */
  times: number[];
  lines: Line[];
  onPoint: (index: number | null) => void;
}

/** A box that has just started shows this much time, so that its first steps are not stretched over the chart. */
const secondsShownMin = 300;

const colour = (property: string) => getComputedStyle(document.body).getPropertyValue(property).trim();

const clock = (seconds: number) => new Date(seconds * 1000).toTimeString().slice(0, 5);

function optionsFor(box: HTMLElement, { lines, onPoint }: PlotProps): uPlot.Options {
  const axis: uPlot.Axis = { stroke: () => colour("--muted"), font: "11px Inter, sans-serif", ticks: { show: false } };
  return {
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 6 } },
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
    scales: {
      x: {
        range: ({ data: [times] }) => {
          const end = times[times.length - 1] ?? Date.now() / 1000;
          return [Math.min(times[0] ?? end, end - secondsShownMin), end];
        },
      },
      y: { range: (_plot, _least, most) => [0, Math.max((most ?? 0) * 1.1, 1)] },
    },
    axes: [
      {
        ...axis,
        size: 24,
        space: 60,
        incrs: [60, 120, 300, 600, 900, 1800],
        grid: { show: false },
        values: (_, at) => at.map(clock),
      },
      {
        ...axis,
        size: 40,
        space: 26,
        grid: { stroke: () => colour("--line"), width: 1 },
        values: (_, at) => at.map(compact),
      },
    ],
    series: [
      {},
      ...lines.map((line) => ({
        stroke: () => colour(line.colour),
        fill: () => `${colour(line.colour)}22`,
        width: 1.5,
        points: { show: false },
      })),
    ],
  };
}

export function Plot(props: PlotProps) {
  const box = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);

  useEffect(() => {
    const element = box.current as HTMLElement;
    const drawn = new uPlot(optionsFor(element, props), undefined, element);
    plot.current = drawn;
    const resizing = new ResizeObserver(() =>
      drawn.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    resizing.observe(element);
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.onchange = () => drawn.redraw();
    return () => {
      scheme.onchange = null;
      resizing.disconnect();
      drawn.destroy();
    };
  }, []);

  useEffect(() => {
    plot.current?.setData([props.times, ...props.lines.map((line) => line.values)]);
  }, [props.times, props.lines]);

  return <div ref={box} class="plot" role="img" aria-label={props.label} />;
}
