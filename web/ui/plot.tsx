// uPlot, fitted to its box and to the colour scheme.
import { useEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { compact } from "../words";

/** Of a custom property, as it is now. */
export const colour = (property: string) => getComputedStyle(document.body).getPropertyValue(property).trim();

/** What differs between the kinds of chart. */
export interface Look {
  scales: uPlot.Scales;
  across: uPlot.Axis;
  series: uPlot.Series[];
}

interface PlotProps {
  label: string;
  /** Read once. */
  look: Look;
  data: uPlot.AlignedData;
  onPoint: (index: number | null) => void;
}

function optionsFor(box: HTMLElement, { look, onPoint }: PlotProps): uPlot.Options {
  const axis: uPlot.Axis = { stroke: () => colour("--muted"), font: "11px Inter, sans-serif", ticks: { show: false } };
  return {
    width: box.clientWidth,
    height: box.clientHeight,
    padding: [8, 14, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false, y: false }, points: { size: 6 } },
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? null)] },
    scales: look.scales,
    axes: [
      { ...axis, size: 24, grid: { show: false }, ...look.across },
      {
        ...axis,
        size: 44,
        space: 26,
        grid: { stroke: () => colour("--line"), width: 1 },
        values: (_, at) => at.map(compact),
      },
    ],
    series: [{}, ...look.series.map((series) => ({ points: { show: false }, ...series }))],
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
    plot.current?.setData(props.data);
  }, [props.data]);

  return <div ref={box} class="plot" role="img" aria-label={props.label} />;
}
