import { until } from "./process.js";

/** Stores the records under the ids 0, 1, 2, … */
export async function storeAll(box, collection, records) {
  const ops = records.map((data, id) => ({ op: "put", collection, id: `${id}`, data }));
  while (ops.length > 0) await box.post("/v1/transactions", { ops: ops.splice(0, 1000) });
}

/** Waits until the collection's indexes are ready. */
export const built = (box, collection, seconds) =>
  until(
    `the indexes of ${collection}`,
    async () => (await box.get(`/v1/collections/${collection}`)).building === null,
    seconds,
  );
