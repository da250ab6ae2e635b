// A destination's form. A change that would delete from it, or end a wait, asks first.
import type { ComponentChildren } from "preact";
import { go, type Query } from "../../address";
import { getAll, Problem } from "../../api/client";
import { membersOf } from "../../api/json";
import type { Collection, Status } from "../../api/shapes";
import { millisecondsOf } from "../../calendar";
import { ask, type Question } from "../../ui/dialog";
import { toast, Warning } from "../../ui/feedback";
import { textOf } from "../../ui/settings";
import { count, listed } from "../../words";
import { readDestination } from "../kinds/current";
import { AddOfKind, type Draft, EditOfKind, type Saving } from "../kinds/form";
import { destinations } from "../kinds/kinds";
import { deliveries, secretNotice } from "./actions";
import { TemplatePreview } from "./preview";

const hasTemplates = ({ kind, settings }: Draft) => !kind.isMirror || settings.some(({ name }) => name === "body");

const beside = (draft: Draft) => hasTemplates(draft) && <TemplatePreview key={draft.kind.label} {...draft} />;

export function AddDestination({ status }: { status: Status }) {
  const taken = status.destinations.map((lane) => lane.name);
  return <AddOfKind family={destinations} {...{ taken, save, beside }} />;
}

export function EditDestination({ name }: { name: string }) {
  const about = "Its backlog is kept, and so is any secret that you leave masked.";
  return <EditOfKind family={destinations} {...{ name, about, save, beside }} />;
}

async function store({ name, typed, warnings, put }: Saving, query?: Query): Promise<string> {
  const { secret } = await put<{ secret?: string }>(query);
  go(["destinations", name]);
  if (secret?.startsWith("whsec_") && !typed.get("secret")) ask(secretNotice(name, secret));
  return [`Saved ${name}.`, ...warnings].join(" ");
}

async function save(saving: Saving): Promise<void> {
  const result = (await earlySending(saving)) ?? (await storeUnlessItDeletes(saving, 0));
  typeof result === "string" ? toast(result) : ask(result);
}

/** A new delay also counts for what is waiting. */
async function earlySending(saving: Saving): Promise<Question | undefined> {
  const { name, stored, spec } = saving;
  const [before = "", after = ""] = [stored, membersOf(spec)].map((members) => textOf(members, { name: "delay" }));
  const isShorter = millisecondsOf(after || "0s") < millisecondsOf(before);
  const waiting = isShorter ? (await readDestination(name)).status.delayed : 0;
  if (waiting === 0) return;
  const isGone = !(millisecondsOf(after) > 0);
  return {
    title: isGone ? `Send ${deliveries(waiting)} to ${name} now?` : `Shorten the wait of ${deliveries(waiting)}?`,
    body: (
      <p>
        They are waiting for the delay of {before} to pass.{" "}
        {isGone ? "Without it, all go at once." : `Each that is older than ${after} goes at once, and the rest sooner.`}{" "}
        That can't be undone.
      </p>
    ),
    action: { label: "Save and send", danger: true, run: () => store(saving) },
  };
}

/** The server counts what a mirror would lose, and refuses more than was agreed to. */
async function storeUnlessItDeletes(saving: Saving, agreed: number): Promise<string | Question> {
  const { name, kind, isNew } = saving;
  try {
    return await store(saving, kind.isMirror && !isNew ? { at_most: agreed } : {});
  } catch (error) {
    const { code, count: records } = Problem.from(error);
    if (code !== "too_many_records") throw error;
    return {
      title: `Remove ${count(records, "record")} from ${name}?`,
      body: (
        <>
          {agreed > 0 && <p>Nothing was saved, because there are more by now than you were told.</p>}
          <p>With these settings it no longer takes them, so they are deleted there. They stay on this box.</p>
          {await unknownCollections(saving)}
        </>
      ),
      action: { label: "Save and remove", danger: true, run: () => storeUnlessItDeletes(saving, records) },
    };
  }
}

async function unknownCollections({ spec }: Saving): Promise<ComponentChildren> {
  const items = await getAll<Collection>(["collections"]);
  const wanted: string[] = JSON.parse(spec).collections ?? [];
  const unknown = wanted.filter((each) => !each.includes("*") && !items.some(({ name }) => name === each));
  return unknown.length > 0 && <Warning>No collection is called {listed(unknown)}.</Warning>;
}
