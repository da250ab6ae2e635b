import { ChevronLeft, ChevronRight } from "lucide-preact";
import type { ComponentChildren } from "preact";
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
    <table>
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
    <>
      <Loaded from={pages}>{({ items }) => (items.length > 0 ? <Table rows={items} {...table} /> : empty)}</Loaded>
      {(pages.previous || pages.next) && (
        <footer class="card-foot">
          <span class="muted">Page {pages.number}</span>
          <div class="row">
            <Button look="small" icon={ChevronLeft} run={pages.previous}>
              Previous
            </Button>
            <Button look="small" run={pages.next}>
              Next <ChevronRight />
            </Button>
          </div>
        </footer>
      )}
    </>
  );
}
