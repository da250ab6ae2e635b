// One record, and its history.
import { Activity, Eraser, Pencil, SearchX, Trash2 } from "lucide-preact";
import { link } from "../../address";
import { api } from "../../api/client";
import { absent, type Pinned, pinned } from "../../api/pinned";
import { usePages, useResource } from "../../api/resource";
import type { OutboxEvent, Status } from "../../api/shapes";
import { Button, LinkButton } from "../../ui/button";
import { Json } from "../../ui/code";
import { ask } from "../../ui/dialog";
import { inLine } from "../../ui/exact";
import { Loaded } from "../../ui/feedback";
import { Card, Empty, View } from "../../ui/layout";
import { EventPages } from "../events";
import { followedNote, followerOf, trailTo, useCollections } from "./records";

export interface RecordKey {
  collection: string;
  id: string;
}

const nameOf = ({ collection, id }: RecordKey) => `${collection}/${inLine(id)}`;

/** `change` is pinned to the version that is in view. */
function remove(key: RecordKey, change: Pinned): void {
  ask({
    title: `Delete ${nameOf(key)}?`,
    body: <p>Destinations hear that it was deleted. Its data stays in its events until those are pruned.</p>,
    action: {
      label: "Delete",
      danger: true,
      run: () => change("DELETE", api(["records", key.collection, key.id]), "").then(() => `Deleted ${nameOf(key)}.`),
    },
  });
}

function erase(key: RecordKey, change: Pinned): void {
  ask({
    title: `Erase ${nameOf(key)}?`,
    body: (
      <ul class="consequences">
        <li>Its data leaves the record, all its events, dead letters and search, and then the box's files.</li>
        <li>Deliveries that are still owed for it are given up. Destinations are told to erase it too.</li>
        <li>Its id stays, and earlier backups keep its data. Nothing here can bring it back.</li>
      </ul>
    ),
    action: {
      label: "Erase for good",
      danger: true,
      async run() {
        await change("DELETE", api(["records", key.collection, key.id], { erase: "true" }), "");
        return `Erased ${nameOf(key)}.`;
      },
    },
  });
}

export function RecordDetail({ status, ...key }: RecordKey & { status: Status }) {
  const { collection, id } = key;
  const record = useResource(api(["records", collection, id]), { parse: (text) => text });
  const collections = useCollections();
  const follower = followerOf(collections.value, collection);
  const missing = record.problem?.status === 404;
  const damaged = record.problem?.code === "data_damaged";
  const change = pinned(nameOf(key), damaged ? undefined : missing ? absent : record.version);
  const owner = missing ? undefined : record.owner;
  const ownerNote = owner && `Read-only here: it is a copy of a record of ${owner}, and is changed on that box.`;
  const mayAct = (record.value ?? record.problem) && (collections.value ?? collections.problem) && !follower;
  const actions = (
    <>
      {!missing && !owner && (
        <>
          <LinkButton
            icon={Pencil}
            needs="write"
            href={
              damaged
                ? link(["add-record"], { collection, id, replace: "yes" })
                : link(["records", collection, id, "edit"])
            }
          >
            {damaged ? "Write it again" : "Edit"}
          </LinkButton>
          <Button look="danger" icon={Trash2} needs="write" run={() => remove(key, change)}>
            Delete
          </Button>
        </>
      )}
      <Button look="danger" icon={Eraser} needs="admin" run={() => erase(key, change)}>
        Erase
      </Button>
    </>
  );
  return (
    <View
      title={id}
      trail={trailTo(collection)}
      about={follower ? followedNote(follower) : ownerNote}
      actions={mayAct && actions}
    >
      <Card title="Record">
        {missing ? (
          <Empty icon={SearchX} title="There is no such record">
            If it was deleted, and not erased, its last event holds what it was.
          </Empty>
        ) : (
          <Loaded from={record}>{(text) => <Json text={text} />}</Loaded>
        )}
      </Card>
      <History {...key} prunedThrough={status.outbox.pruned_through} />
    </View>
  );
}

function History({ collection, id, prunedThrough }: RecordKey & { prunedThrough: number }) {
  const query = { subject: `${collection}/${id}`, backfills: "true", order: "desc" };
  const pages = usePages<OutboxEvent>(["events"], query);
  const oldest = pages.value?.items.at(-1);
  // Pruning leaves the events that a dead letter needs, so even a history that starts at the start can have gaps.
  const startsLate = !pages.value?.next_cursor && oldest?.type !== `${collection}.created`;
  const hasGap = prunedThrough > 0 && pages.value && (startsLate || (oldest?.seq ?? 0) <= prunedThrough);
  return (
    <Card title="Its events">
      {hasGap && (
        <div class="note quiet">
          <p>
            This history may have gaps.
            <span class="hint">Events up to seq {prunedThrough} were pruned, but for those that are still needed.</span>
          </p>
        </div>
      )}
      <EventPages pages={pages} empty={<Empty icon={Activity} title="No events are kept for it" />} />
    </Card>
  );
}
