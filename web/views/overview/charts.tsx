import { useMemo, useState } from "preact/hooks";
import { api } from "../../api/client";
import { useResource } from "../../api/resource";
import type { History, Status } from "../../api/shapes";
import { wallTime } from "../../calendar";
import { type Line, TimePlot } from "../../ui/time-plot";
import { compact, number } from "../../words";

const reloadMs = 5000;

/** The rate above a chart is the mean of this long a time, since one step alone jumps about. */
const meanSeconds = 60;

const sum = (values: (number | null)[]) => values.reduce<number>((total, value) => total + (value ?? 0), 0);

/** A red line along the foot of the chart would look like trouble where there was none. */
const withoutLulls = (values: number[]) =>
  values.map((value, index) => (values[index - 1] || value || values[index + 1] ? value : null));

export function Charts({ status }: { status: Status }) {
  const history = useResource<History>(api(["history"]), { everyMs: reloadMs }).value;
  const { items = [], step_seconds: step = 1 } = history ?? {};

  const { times, writes, deliveries, backlog } = useMemo(() => {
    // The newest step is still filling, and would show as a drop.
    const whole = items.slice(0, -1);
    const rates = (key: "writes" | "deliveries" | "failures") => whole.map((item) => item[key] / step);
    return {
      times: whole.map((item) => Date.parse(item.at) / 1000),
      writes: [{ colour: "--accent", values: rates("writes") }],
      deliveries: [
        { colour: "--good-mark", values: rates("deliveries") },
        { colour: "--bad-mark", values: withoutLulls(rates("failures")) },
      ],
      backlog: [{ colour: "--warn-mark", values: whole.map((item) => item.pending) }],
    };
  }, [history]);

  const total = (key: "writes" | "deliveries" | "failures") => sum(items.map((item) => item[key]));
  const mean = (key: "writes" | "deliveries") => {
    // Just after a start there is only the step that is still filling.
    const recent = items.length > 1 ? items.slice(0, -1).slice(-meanSeconds / step) : items;
    return sum(recent.map((item) => item[key])) / step / Math.max(recent.length, 1);
  };
  const pending = sum(status.destinations.map((lane) => lane.pending));
  const peak = Math.max(pending, ...items.map((item) => item.pending));
  const failed = total("failures") > 0 ? ` · ${compact(total("failures"))} failed` : "";

  return (
    <div class="columns three">
      <Chart title="Writes" unit="per second" now={mean("writes")} times={times} lines={writes}>
        {`Last hour: ${compact(total("writes"))}`}
      </Chart>
      <Chart title="Deliveries" unit="per second" now={mean("deliveries")} times={times} lines={deliveries}>
        {`Last hour: ${compact(total("deliveries"))}${failed}`}
      </Chart>
      <Chart title="Backlog" unit="pending" format={number} now={pending} times={times} lines={backlog}>
        {`Peak: ${number(peak)}`}
      </Chart>
    </div>
  );
}

interface ChartProps {
  title: string;
  unit: string;
  now: number;
  format?: (value: number) => string;
  times: number[];
  lines: Line[];
  /** The hour in a few words. */
  children: string;
}

function Chart({ title, unit, now, format = compact, times, lines, children }: ChartProps) {
  const [index, setIndex] = useState<number | null>(null);
  const pointed = index === null ? undefined : times[index];
  const [value, failures] = lines.map((line) => (index === null ? undefined : line.values[index]));
  return (
    <section class="card chart">
      <header>
        <h2>{title}</h2>
        <span class="muted">{pointed ? wallTime(pointed * 1000).slice(11) : children}</span>
      </header>
      <p>
        <strong>{format(value ?? now)}</strong> <span class="muted">{unit}</span>
        {failures ? <span class="error"> · {compact(failures)} failed</span> : null}
      </p>
      <TimePlot label={`${title} over time. ${children}`} times={times} lines={lines} onPoint={setIndex} />
    </section>
  );
}
