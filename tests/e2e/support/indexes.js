// What the tests of both index kinds share.
import { range } from "./process.js";

/** Runs any number of ops, in transactions. */
export async function transact(box, ops, size = 1000) {
  for (let at = 0; at < ops.length; at += size) await box.post("/v1/transactions", { ops: ops.slice(at, at + size) });
}

export const putOp = (collection, id, data) => ({ op: "put", collection, id: String(id), data });
export const deleteOp = (collection, id) => ({ op: "delete", collection, id: String(id) });

/** Stores records `0` to `count - 1`. */
export const fill = (box, collection, count, dataOf = (n) => ({ name: `crate ${n}` })) =>
  transact(
    box,
    range(count).map((n) => putOp(collection, n, dataOf(n))),
  );

/** The ids that the built-in search finds, best first. */
export async function find(box, words, filter = "") {
  return (await box.list(`/v1/search?q=${encodeURIComponent(words)}${filter}`)).map((item) => item.id);
}

/** The counts of a reconcile. */
export async function reconcile(box, name, options) {
  const { missing, stale, extra } = await box.post(`/v1/destinations/${name}/reconcile`, options);
  return { missing, stale, extra };
}

export const inStep = { missing: 0, stale: 0, extra: 0 };
