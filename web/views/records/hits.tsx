import { SearchX } from "lucide-preact";
import { link } from "../../address";
import { usePages } from "../../api/resource";
import type { Hit } from "../../api/shapes";
import { Preview } from "../../ui/code";
import { Exact, tamed } from "../../ui/exact";
import { Card, Empty } from "../../ui/layout";
import { type Column, PagedTable } from "../../ui/table";
import { Chips, conditionsIn } from "./conditions";

const subjectOf = (hit: Hit) => `${hit.collection}/${hit.id}`;

/** Each value keeps to its place, whichever way it is read. */
const Snippet = ({ text }: { text: string }) =>
  text.split(/( · )/).map((part, index) => (index % 2 === 0 ? <bdi key={index}>{tamed(part)}</bdi> : part));

const columns: Column<Hit>[] = [
  {
    label: "Record",
    look: "lead",
    cell: (hit) => (
      <a href={link(["records", hit.collection, hit.id])}>
        {hit.collection}/<Exact text={hit.id} />
      </a>
    ),
  },
  {
    label: "Match",
    look: "wide",
    cell: (hit) => (hit.snippet ? <Snippet text={hit.snippet} /> : <Preview text={hit.data} />),
  },
];

const lags: Record<string, string> = {
  paused: "The search index is paused, so later changes are not found.",
  rebuilding: "The search index is being made again, so some records are not found yet.",
};

export function Hits({ collection, query }: { collection?: string; query: URLSearchParams }) {
  const conditions = conditionsIn(query);
  const pages = usePages<Hit>(["search"], {
    q: query.get("q"),
    prefix: query.get("prefix"),
    collection,
    ...conditions,
  });
  const lag = lags[(pages.value as { index?: string } | undefined)?.index ?? ""];
  return (
    <Card>
      {lag && (
        <div class="note warn">
          <p>{lag}</p>
        </div>
      )}
      <Chips conditions={conditions} />
      <PagedTable
        pages={pages}
        columns={columns}
        keyOf={subjectOf}
        empty={<Empty icon={SearchX} title="No records match" />}
      />
    </Card>
  );
}
