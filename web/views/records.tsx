import { Database, SearchX } from "lucide-preact";
import { link } from "../address";
import { api } from "../api/client";
import { refreshMs, usePages, useResource } from "../api/resource";
import type { Collection, Hit, List, StoredRecord } from "../api/shapes";
import { Json, Preview } from "../ui/code";
import { Loaded } from "../ui/feedback";
import { Filter } from "../ui/field";
import { Card, Empty, View } from "../ui/layout";
import { Time } from "../ui/marks";
import { type Column, PagedTable } from "../ui/table";
import { number } from "../words";
import { PastEvents } from "./events";

export function Records({ collection, words, prefix }: { collection?: string; words: string; prefix: string }) {
  const collections = useResource<List<Collection>>(api(["collections"], { limit: 1000 }), { everyMs: 5 * refreshMs });
  // A search starts out over every collection; browsing starts with the first.
  const chosen = collection ?? (words ? undefined : collections.value?.items[0]?.name);
  const search = { name: "q", label: collection ? `Search ${collection}` : "Search all records", value: words };
  const byId = { name: "prefix", label: "Id starts with", value: prefix };

  return (
    <View title="Records" about="What is stored on this box.">
      <Loaded from={collections}>
        {({ items }) =>
          items.length === 0 ? (
            <Card>
              <Empty icon={Database} title="No records yet">
                Write one with PUT /v1/records/COLLECTION/ID.
              </Empty>
            </Card>
          ) : (
            <div class="browser">
              <nav class="collections" aria-label="Collections">
                {words && (
                  <a href={link(["records"], { q: words })} aria-current={chosen ? undefined : "page"}>
                    All collections
                  </a>
                )}
                {items.map(({ name, records }) => (
                  <a
                    key={name}
                    href={link(["records", name], { q: words })}
                    aria-current={name === chosen ? "page" : undefined}
                  >
                    <span>{name}</span> <span class="muted">{number(records)}</span>
                  </a>
                ))}
              </nav>
              <div class="stack">
                <Filter
                  view={collection ? ["records", collection] : ["records"]}
                  inputs={[search, byId]}
                  button="Search"
                />
                <Card>
                  {words ? (
                    <Hits words={words} collection={collection} />
                  ) : (
                    chosen && <Browse collection={chosen} prefix={prefix} />
                  )}
                </Card>
              </div>
            </div>
          )
        }
      </Loaded>
    </View>
  );
}

const noMatch = <Empty icon={SearchX} title="No records match" />;

function Browse({ collection, prefix }: { collection: string; prefix: string }) {
  const pages = usePages<StoredRecord>(["records", collection], { prefix });
  const columns: Column<StoredRecord>[] = [
    { label: "Id", look: "lead", cell: ({ id }) => <a href={link(["records", collection, id])}>{id}</a> },
    { label: "Data", look: "wide", cell: (record) => <Preview text={record.data} /> },
    { label: "Updated", look: "number", cell: (record) => <Time at={record.updated_at} /> },
  ];
  return <PagedTable pages={pages} columns={columns} keyOf={(record) => record.id} empty={noMatch} />;
}

const subjectOf = (hit: Hit) => `${hit.collection}/${hit.id}`;

const hitColumns: Column<Hit>[] = [
  {
    label: "Record",
    look: "lead",
    cell: (hit) => <a href={link(["records", hit.collection, hit.id])}>{subjectOf(hit)}</a>,
  },
  { label: "Match", look: "wide", cell: (hit) => hit.snippet || <Preview text={hit.data} /> },
];

function Hits({ words, collection }: { words: string; collection?: string }) {
  const pages = usePages<Hit>(["search"], { q: words, collection });
  return <PagedTable pages={pages} columns={hitColumns} keyOf={subjectOf} empty={noMatch} />;
}

export function RecordDetail({ collection, id }: { collection: string; id: string }) {
  const record = useResource(api(["records", collection, id]), { everyMs: refreshMs, parse: (text) => text });
  return (
    <View
      title={id}
      trail={[
        ["Records", link(["records"])],
        [collection, link(["records", collection])],
      ]}
    >
      <Card title="Record">
        {record.problem?.status === 404 ? (
          <Empty icon={SearchX} title="There is no such record">
            If it was deleted, its last event below holds what it was.
          </Empty>
        ) : (
          <Loaded from={record}>{(text) => <Json text={text} />}</Loaded>
        )}
      </Card>
      <Card title="Its events">
        <PastEvents filter={{ subject: `${collection}/${id}` }} everyMs={5 * refreshMs} />
      </Card>
    </View>
  );
}
