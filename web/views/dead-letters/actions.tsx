// Redriving and discarding. The letters are counted on the server, and the answer covers those alone.
import { api, countNow, get } from "../../api/client";
import type { Cause, List } from "../../api/shapes";
import { ask } from "../../ui/dialog";
import { reached, Shortfall, type Told } from "../../ui/feedback";
import { count, listed, plainly } from "../../words";
import { WrongMirror } from "../destinations/actions";
import { readDestination } from "../kinds/current";

/** Which dead letters of a destination are meant. */
export interface Choice {
  destination: string;
  ids?: string[];
  last_error?: string;
}

const verbs = {
  redrive: {
    label: "Redrive",
    done: "Redrove",
    warning: "Each is queued again with fresh attempts, and may arrive after newer events.",
  },
  discard: { label: "Discard", done: "Discarded", warning: "They will never be delivered. This can't be undone." },
};

type Verb = keyof typeof verbs;

interface Acted {
  redriven?: number;
  discarded?: number;
  superseded?: number;
  through?: number;
}

const namesShownMax = 3;

const retired = (verb: string, superseded: number) =>
  superseded === 0
    ? ""
    : ` ${count(superseded, "dead letter")} ${verb} retired unsent, so as not to overwrite a later version.`;

function tallyOf(replies: Acted[]) {
  const sum = (of: (acted: Acted) => number | undefined) => replies.reduce((total, each) => total + (of(each) ?? 0), 0);
  const [letters, superseded] = [sum((each) => each.redriven ?? each.discarded), sum((each) => each.superseded)];
  return { letters, superseded, all: letters + superseded };
}

function resultOf(verb: Verb, replies: Acted[], counted: number, whose: string): Told {
  const { letters, superseded, all } = tallyOf(replies);
  if (letters === 0 && superseded > 0) return new Shortfall(`Nothing was sent.${retired("got", superseded)}`);
  const success = `${verbs[verb].done} ${count(letters, "dead letter")} of ${whose}.${retired("got", superseded)}`;
  return reached(all, counted, success);
}

/** Gives a way to act on the choice, for as long as its destination stays as it is now. */
async function pin(verb: Verb, choice: Choice) {
  const { kind, change } = await readDestination(choice.destination);
  const act = (body = {}) => change<Acted>("POST", api(["dead-letters", verb]), { ...choice, ...body });
  return { ...choice, kind, act };
}

export async function confirm(verb: Verb, choices: Choice[], afterwards?: () => void): Promise<Told | undefined> {
  const { label, warning } = verbs[verb];
  const parts = await Promise.all(choices.map((choice) => pin(verb, choice)));
  const counts = await Promise.all(parts.map(({ act }) => act(countNow)));
  const { all, superseded } = tallyOf(counts);
  const [first] = parts;
  if (!first || all === 0) {
    afterwards?.();
    return new Shortfall("Those dead letters are already gone.");
  }
  const names = choices.map(({ destination }) => destination);
  const whose = names.length > namesShownMax ? count(names.length, "destination") : listed(names);
  const actOnAll = (more = {}) =>
    Promise.all(parts.map(({ act }, index) => act({ through: counts[index]?.through, ...more })));
  ask({
    title: `${label} ${count(all, "dead letter")} of ${whose}?`,
    body: (
      <>
        {first.last_error && <p class="muted">Only those with this cause: {plainly(first.last_error)}</p>}
        <p>
          {warning} Any that come from now on are left alone.{retired("will be", superseded)}
        </p>
        {verb === "discard" && <WrongMirror name={whose} kind={first.kind} />}
      </>
    ),
    action: {
      label,
      danger: verb === "discard",
      async run() {
        // So that one destination that has changed stops them all.
        if (parts.length > 1) await actOnAll({ dry_run: true });
        const replies = await actOnAll();
        afterwards?.();
        return resultOf(verb, replies, all, whose);
      },
    },
  });
}

export async function redriveAll(): Promise<Told | undefined> {
  const { items } = await get<List<Cause>>(api(["dead-letters", "causes"]));
  const names = [...new Set(items.map((cause) => cause.destination))];
  return confirm(
    "redrive",
    names.map((destination) => ({ destination })),
  );
}

/** Gives the action for one letter that is being looked at. */
export async function redriving(destination: string, id: string): Promise<() => Promise<Told>> {
  const { act } = await pin("redrive", { destination, ids: [id] });
  return async () => resultOf("redrive", [await act()], 1, destination);
}
