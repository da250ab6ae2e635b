// Records as a table with a column for each field. On a phone it scrolls sideways.
import { ArrowDown, ArrowUp } from "lucide-preact";
import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { amended, link } from "../../address";
import { firstPage } from "../../api/resource";
import type { StoredRecord } from "../../api/shapes";
import { Exact } from "../../ui/exact";
import { Time } from "../../ui/marks";
import { Cell } from "./cell";
import { canBeNamed, cellsOf, type KnownField, labelOf, typeAt, valueAt } from "./fields";

export function Sheet({
  label,
  head,
  children,
}: {
  label: string;
  head: ComponentChildren;
  children: ComponentChildren;
}) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, and the keyboard must reach it.
    <section class="sheet" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>{head}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </section>
  );
}

type Direction = "ascending" | "descending" | undefined;

function Heading({
  label,
  look,
  direction,
  href,
}: {
  label: string;
  look?: string;
  direction: Direction;
  href?: string;
}) {
  const words = <Exact text={label} />;
  return (
    <th scope="col" class={look} aria-sort={direction}>
      {href ? (
        <a href={href}>
          {words}
          {direction && (direction === "ascending" ? <ArrowUp /> : <ArrowDown />)}
        </a>
      ) : (
        words
      )}
    </th>
  );
}

interface RecordSheetProps {
  records: (Pick<StoredRecord, "id" | "data"> & Partial<StoredRecord>)[];
  columns: string[];
  fields: KnownField[];
  /** For records that are stored: they are then linked, and the headings sort them. */
  stored?: { collection: string; sort: string; order: string };
}

export function RecordSheet({ records, columns, fields, stored }: RecordSheetProps) {
  const rows = useMemo(() => records.map((record) => ({ record, values: cellsOf(record) })), [records]);
  const looks = columns.map((path) => (typeAt(fields, path) === "number" ? "amount" : undefined));
  const byId = stored && !stored.sort ? (stored.order === "desc" ? "descending" : "ascending") : undefined;
  const sorted = (sort: string | null, order?: string) => stored && amended({ sort, order, ...firstPage });

  const head = [
    <Heading key="" label="Id" direction={byId} href={sorted(null, byId === "ascending" ? "desc" : undefined)} />,
    columns.map((path, index) => {
      const direction = stored?.sort === path ? "ascending" : stored?.sort === `-${path}` ? "descending" : undefined;
      const href = canBeNamed(path) ? sorted(direction === "ascending" ? `-${path}` : path) : undefined;
      return <Heading key={path} label={labelOf(path)} look={looks[index]} direction={direction} href={href} />;
    }),
  ];
  return (
    <Sheet label="Records" head={head}>
      {rows.map(({ record, values }) => (
        <tr key={record.id}>
          <td class="id" title={record.id}>
            {stored ? (
              <a href={link(["records", stored.collection, record.id])}>
                <Exact text={record.id} />
              </a>
            ) : (
              <Exact text={record.id} />
            )}
          </td>
          {columns.map((path, index) => {
            const time = path === "@created_at" ? record.created_at : path === "@updated_at" && record.updated_at;
            return (
              <td key={path} class={looks[index]}>
                {time ? <Time at={time} /> : <Cell value={valueAt(values, path)} />}
              </td>
            );
          })}
        </tr>
      ))}
    </Sheet>
  );
}
