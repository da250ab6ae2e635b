import { Database, FolderPlus, Plus, Settings2, Upload } from "lucide-preact";
import { useEffect } from "preact/hooks";
import { amend, go, link } from "../../address";
import { api } from "../../api/client";
import { useResource } from "../../api/resource";
import type { Collection, List } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { ask } from "../../ui/dialog";
import { Loaded } from "../../ui/feedback";
import { Field, Filter } from "../../ui/field";
import { Card, Empty, View } from "../../ui/layout";
import { checkedName } from "../../ui/settings";
import { number } from "../../words";
import { Hits } from "./hits";
import { CollectionTable } from "./table";

export const useCollections = () => useResource<List<Collection>>(api(["collections"], { limit: 1000 }));

/** The source that alone writes the collection, if one does. */
export const followerOf = (collections: List<Collection> | undefined, collection?: string) =>
  collections?.items.find(({ name }) => name === collection)?.followed_by;

export const followedNote = (source: string) => `Read-only here: the source ${source} follows it from another box.`;

export const trailTo = (collection?: string): [string, string][] => [
  ["Records", link(["records"])],
  ...(collection ? [[collection, link(["records", collection])] as [string, string]] : []),
];

export function Records({ collection, query }: { collection?: string; query: URLSearchParams }) {
  const collections = useCollections();
  const [words = "", prefix = ""] = ["q", "prefix"].map((name) => query.get(name) ?? "");
  // A search starts out over every collection. Browsing starts with the first, and the address then says which that was.
  const first = query.get("first") ?? collections.value?.items[0]?.name;
  const chosen = collection ?? (words || prefix ? undefined : first);
  const isUnsaid = chosen && !collection && !query.has("first");
  useEffect(() => {
    if (isUnsaid) amend({ first }, "replace");
  }, [isUnsaid]);
  const search = { name: "q", label: collection ? `Search ${collection}` : "Search all records", value: words };
  const byId = { name: "prefix", label: "Id starts with", value: prefix, exact: true };
  const follower = followerOf(collections.value, chosen);

  return (
    <View
      title="Records"
      about={follower ? followedNote(follower) : "What is stored on this box."}
      actions={<Actions collection={chosen} isFollowed={Boolean(follower)} />}
    >
      <Loaded from={collections}>
        {({ items }) =>
          items.length === 0 ? (
            <Card>
              <Empty icon={Database} title="No records yet">
                Import a file, or write one with PUT /v1/records/COLLECTION/ID.
              </Empty>
            </Card>
          ) : (
            <div class="browser">
              <nav class="collections" aria-label="Collections">
                {(words || prefix) && (
                  <a href={link(["records"], { q: words, prefix })} aria-current={chosen ? undefined : "page"}>
                    All collections
                  </a>
                )}
                {items.map(({ name, records }) => (
                  <a
                    key={name}
                    href={link(["records", name], { q: words, prefix })}
                    aria-current={name === chosen ? "page" : undefined}
                  >
                    <span>{name}</span> <span class="muted">{number(records)}</span>
                  </a>
                ))}
              </nav>
              <div class="stack">
                <Filter inputs={[search, byId]} button="Search" />
                {chosen && !words ? (
                  <CollectionTable collection={chosen} query={query} isFollowed={Boolean(follower)} />
                ) : (
                  <Hits collection={chosen} query={query} />
                )}
              </div>
            </div>
          )
        }
      </Loaded>
    </View>
  );
}

function nameCollection(): void {
  ask({
    title: "New collection",
    body: (
      <Field name="name" label="Name" help="Its indexes, rules and expiry can then be set before it has records." />
    ),
    action: {
      label: "Go on",
      onlyLooks: true,
      run: async (form) => void go(["collections", checkedName(String(form.get("name")), "")]),
    },
  });
}

function Actions({ collection, isFollowed }: { collection?: string; isFollowed: boolean }) {
  const into = { collection: isFollowed ? undefined : collection };
  return (
    <>
      <Button icon={FolderPlus} needs="admin" run={nameCollection}>
        New collection
      </Button>
      {collection && (
        <LinkButton icon={Settings2} href={link(["collections", collection])}>
          Settings
        </LinkButton>
      )}
      <LinkButton icon={Upload} needs="write" href={link(["import"], into)}>
        Import
      </LinkButton>
      <LinkButton look="primary" icon={Plus} needs="write" href={link(["add-record"], into)}>
        New record
      </LinkButton>
    </>
  );
}
