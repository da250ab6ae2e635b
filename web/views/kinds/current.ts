// A destination or a source as it is when a question is asked. The answer applies to those settings alone.
import { api, request, versionOf } from "../../api/client";
import { type Pinned, pinned } from "../../api/pinned";
import type { Lane, Source } from "../../api/shapes";
import { destinations, type Family, type Kind, sources } from "./kinds";

export interface Current<Row> {
  status: Row;
  kind: Kind;
  change: Pinned;
}

async function readCurrent<Row>(family: Family, name: string): Promise<Current<Row>> {
  const reply = await request(api([family.part, name]));
  const { status, kind } = await reply.json();
  return { status, kind: family.kindOf(kind), change: pinned(name, versionOf(reply)) };
}

export const readDestination = (name: string) => readCurrent<Lane>(destinations, name);

export const readSource = (name: string) => readCurrent<Source>(sources, name);
