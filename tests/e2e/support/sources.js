// Sources that fetch by themselves: a subscription, and a shop that follows head office.
import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";
import { startBox } from "./box.js";
import { until } from "./process.js";

/** Waits until the source's status satisfies `check`, and gives it. */
export const untilSource = (box, name, check) =>
  until(`${name} to satisfy ${check}`, async () => {
    const { status } = await box.get(`/v1/sources/${name}`);
    return check(status) && status;
  });

/** Makes or replaces the source `sensors`, and waits until the broker has agreed. */
export async function subscribe(box, source) {
  await box.put("/v1/sources/sensors", source);
  await untilSource(box, "sensors", (status) => status.subscribed);
}

export const following = (owner, fields) => ({
  kind: "outboxd",
  url: `http://127.0.0.1:${owner.port}`,
  collections: ["prices"],
  every: "100ms",
  ...fields,
});

/** A box with the source `hq`. */
export async function startShop(t, owner, fields, options) {
  const shop = await startBox(t, options);
  await shop.put("/v1/sources/hq", following(owner, fields));
  return shop;
}

/** All that a copy shares with its owner's record. */
export const copiesIn = async (box, target = "prices") =>
  (await box.list(`/v1/records/${target}`)).map(({ id, created_at, updated_at, data }) => ({
    id,
    created_at,
    updated_at,
    data,
  }));

/** Waits until the shop's prices are those that the owner lists under `query`. */
export async function caughtUp(shop, owner, query = "") {
  const wanted = await copiesIn(owner, `prices${query}`);
  await until("the copy", async () => isDeepStrictEqual(await copiesIn(shop), wanted)).catch(async () =>
    assert.deepEqual(await copiesIn(shop), wanted, JSON.stringify((await shop.get("/v1/status")).sources)),
  );
}
