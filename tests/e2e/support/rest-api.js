// An API on loopback that stores on PUT and removes on DELETE.
import { startReceiver } from "./receiver.js";

/** A receiver with `items`, by `COLLECTION/ID`. `fault(request)` may give a status, and the request then does nothing. */
export async function startRestApi(t, fault = () => undefined) {
  const api = await startReceiver(t, async (request) => {
    const status = await api.fault(request);
    if (status) return status;
    const subject = decodeURIComponent(request.url.slice(1));
    if (request.method === "PUT") api.items[subject] = request.json;
    else if (subject in api.items) delete api.items[subject];
    else return 404;
    return 200;
  });
  const url = `http://127.0.0.1:${api.port}/{{collection}}/{{record_id}}`;
  return Object.assign(api, { items: {}, fault, destination: (fields) => ({ kind: "rest", url, ...fields }) });
}
