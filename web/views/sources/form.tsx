// A source's form. Following a collection that has records of its own asks first.
import { go } from "../../address";
import { getAll, Problem } from "../../api/client";
import type { Collection, Status } from "../../api/shapes";
import { ask, type Question } from "../../ui/dialog";
import { toast } from "../../ui/feedback";
import { count, listed } from "../../words";
import { AddOfKind, EditOfKind, type Saving } from "../kinds/form";
import { sources } from "../kinds/kinds";

/** Those with records that would become copies of another box's. */
async function overwritten({ spec }: Saving): Promise<string[]> {
  const wanted: string[] = JSON.parse(spec).collections ?? [];
  const all = await getAll<Collection>(["collections"]);
  return all.flatMap(({ name, records, followed_by }) =>
    records > 0 && !followed_by && wanted.includes(name) ? name : [],
  );
}

/** The server counts the records that would be replaced, and refuses more than was agreed to. */
async function storeUnlessItReplaces(saving: Saving, agreed: number): Promise<string | Question> {
  try {
    await saving.put({ at_most: agreed });
  } catch (error) {
    const { code, count: records } = Problem.from(error);
    if (code !== "too_many_records") throw error;
    return {
      title: `Replace ${count(records, "record")} of ${listed(await overwritten(saving))}?`,
      body: (
        <>
          {agreed > 0 && <p>Nothing was saved, because there are more by now than you were told.</p>}
          <p>The other box's records take their place, and each that it lacks is deleted here. That can't be undone.</p>
        </>
      ),
      action: { label: "Save and replace", danger: true, run: () => storeUnlessItReplaces(saving, records) },
    };
  }
  go(["sources", saving.name]);
  return `Saved ${saving.name}.`;
}

async function save(saving: Saving): Promise<void> {
  const result = await storeUnlessItReplaces(saving, 0);
  typeof result === "string" ? toast(result) : ask(result);
}

export function AddSource({ status }: { status: Status }) {
  return <AddOfKind family={sources} taken={status.sources.map(({ name }) => name)} save={save} />;
}

export function EditSource({ name }: { name: string }) {
  return <EditOfKind family={sources} name={name} about="Any secret that you leave masked is kept." save={save} />;
}
