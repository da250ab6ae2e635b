// A source's form. Following a collection that has records of its own asks first.
import { go } from "../../address";
import { getAll } from "../../api/client";
import type { Collection, Status } from "../../api/shapes";
import { ask } from "../../ui/dialog";
import { toast } from "../../ui/feedback";
import { count, listed } from "../../words";
import { AddOfKind, EditOfKind, type Saving } from "../kinds/form";
import { sources } from "../kinds/kinds";

async function store({ name, put }: Saving): Promise<string> {
  await put();
  go(["sources", name]);
  return `Saved ${name}.`;
}

/** Those with records that would become copies of another box's. */
async function overwritten({ stored, spec }: Saving): Promise<Collection[]> {
  const before: string[] = JSON.parse(stored.get("collections") ?? "[]");
  const added = (JSON.parse(spec).collections ?? []).filter((name: string) => !before.includes(name));
  if (added.length === 0) return [];
  const all = await getAll<Collection>(["collections"]);
  return all.filter(({ name, records }) => records > 0 && added.includes(name));
}

async function save(saving: Saving): Promise<void> {
  const collections = await overwritten(saving);
  if (collections.length === 0) return toast(await store(saving));
  const records = collections.reduce((sum, each) => sum + each.records, 0);
  ask({
    title: `Replace ${count(records, "record")} of ${listed(collections.map(({ name }) => name))}?`,
    body: <p>The other box's records take their place, and each that it lacks is deleted here. That can't be undone.</p>,
    action: { label: "Save and replace", danger: true, run: () => store(saving) },
  });
}

export function AddSource({ status }: { status: Status }) {
  return <AddOfKind family={sources} taken={status.sources.map(({ name }) => name)} save={save} />;
}

export function EditSource({ name }: { name: string }) {
  return <EditOfKind family={sources} name={name} about="Any secret that you leave masked is kept." save={save} />;
}
