import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import type { Pages } from "../api/resource";
import { Button } from "./button";
import { Loaded } from "./feedback";

export interface Column<Row> {
  label: string;
  /** Shown in place of the label. */
  head?: ComponentChildren;
  /** On a phone a row becomes a block, in which `wide` takes a line and a `number` shows its label. */
  look?: "lead" | "wide" | "number" | "buttons" | "tick";
  cell: (row: Row) => ComponentChildren;
}

interface TableProps<Row> {
  columns: Column<Row>[];
  keyOf: (row: Row) => string | number;
}

export function Table<Row>({ rows, columns, keyOf }: TableProps<Row> & { rows: Row[] }) {
  return (
    <table class="rows">
      <thead>
        <tr>
          {columns.map(({ label, head, look }) => (
            <th key={label} scope="col" class={look}>
              {head ?? <span class={look === "buttons" ? "unseen" : ""}>{label}</span>}
            </th>
          ))}
        </tr>
      </thead>
      <tbody>
        {rows.map((row) => (
          <tr key={keyOf(row)}>
            {columns.map(({ label, look, cell }) => (
              <td key={label} class={look} data-label={label}>
                {cell(row)}
              </td>
            ))}
          </tr>
        ))}
      </tbody>
    </table>
  );
}

export function PagedTable<Row>(props: TableProps<Row> & { pages: Pages<Row>; empty: ComponentChildren }) {
  const { pages, empty, ...table } = props;
  return (
    <Paged pages={pages} empty={empty}>
      {(rows) => <Table rows={rows} {...table} />}
    </Paged>
  );
}

interface PagedProps<Row> {
  pages: Pages<Row>;
  empty: ComponentChildren;
  children: (rows: Row[]) => ComponentChildren;
}

const searchedSoFar = <p class="loading">Nothing so far. The next page looks further.</p>;

/** The rows and the buttons stay while the next page loads, so that neither the focus nor the scrolling is lost. */
export function Paged<Row>({ pages, empty, children }: PagedProps<Row>) {
  const top = useRef<HTMLDivElement>(null);
  const turn = (to?: () => void) =>
    to &&
    (() => {
      to();
      // The keyboard stays with the button, in view. A hand wants the first row.
      const above = (top.current?.getBoundingClientRect().top ?? 0) < 0;
      if (above && !document.activeElement?.matches(":focus-visible")) top.current?.scrollIntoView();
    });
  return (
    <>
      <div ref={top} class="paged" aria-busy={pages.turning}>
        <Loaded from={pages}>
          {({ items, next_cursor }) => (items.length > 0 ? children(items) : next_cursor ? searchedSoFar : empty)}
        </Loaded>
      </div>
      {(pages.number > 1 || pages.value?.next_cursor || (pages.turning && pages.value)) && (
        <footer class="card-foot">
          <span class="muted" aria-live="polite">
            Page {pages.number}
          </span>
          <div class="row">
            <Button look="small" run={turn(pages.first)}>
              First
            </Button>
            <Button look="small" icon={ChevronLeft} run={turn(pages.previous)}>
              Previous
            </Button>
            <Button look="small" run={turn(pages.next)}>
              Next <ChevronRight />
            </Button>
          </div>
        </footer>
      )}
    </>
  );
}
