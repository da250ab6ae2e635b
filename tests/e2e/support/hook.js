// A box with one webhook destination, `hook`, which is where most tests of deliveries start.
import { startBox } from "./box.js";
import { startReceiver } from "./receiver.js";

/** `answer` is the receiver's, `fields` are the destination's, and `options` are the box's. */
export async function startHook(t, answer, fields, options) {
  const receiver = await startReceiver(t, answer);
  const box = await startBox(t, options);
  await box.put("/v1/destinations/hook", receiver.destination(fields));
  return { box, receiver };
}

/** Stores `orders/ID` for each id in one transaction, and gives the receipts. */
export async function putOrders(box, ids, dataOf = () => ({})) {
  const ops = ids.map((id, at) => ({ op: "put", collection: "orders", id: String(id), data: dataOf(id, at) }));
  return (await box.post("/v1/transactions", { ops })).results;
}

/** The trace of a receipt's event on its way to one destination. */
export async function deliveryOf(box, receipt, name = "hook") {
  const { deliveries } = await box.get(`/v1/events/${receipt.event_id}`);
  return deliveries.find(({ destination }) => destination === name);
}

/** The ids of the records that the receiver took, in order of arrival. */
export const idsTaken = (receiver) => receiver.events().map((event) => event.record_id);

/** A retry policy that waits for nothing. */
export const quickly = (max_attempts) => ({ base: "5ms", cap: "10ms", max_attempts });

/** A promise that the test resolves by calling its `open`. */
export function gate() {
  let open;
  const promise = new Promise((resolve) => {
    open = resolve;
  });
  return Object.assign(promise, { open });
}
