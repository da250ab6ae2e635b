import { go } from "../../address";
import type { Status } from "../../api/shapes";
import { toast } from "../../ui/feedback";
import { AddOfKind, EditOfKind, type Saving } from "../kinds/form";
import { sources } from "../kinds/kinds";

async function save({ name, put }: Saving): Promise<void> {
  await put();
  go(["sources", name]);
  toast(`Saved ${name}.`);
}

export function AddSource({ status }: { status: Status }) {
  return <AddOfKind family={sources} taken={status.sources.map(({ name }) => name)} save={save} />;
}

export function EditSource({ name }: { name: string }) {
  return <EditOfKind family={sources} name={name} about="Any secret that you leave masked is kept." save={save} />;
}
