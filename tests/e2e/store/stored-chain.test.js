// A head office and a shop that an earlier release stored, this version must open, and they must find each other again.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { restoreInto, startOffice, untilMirrored } from "../support/chain.js";
import { assertHolds, fixtures, readHolds, versions } from "../support/fixtures.js";
import { resultOf } from "../support/inbox.js";
import { startPostgres } from "../support/postgres.js";
import { assertProblem } from "../support/problem.js";
import { scratchFolder, until } from "../support/process.js";
import { startRestApi } from "../support/rest-api.js";
import { caughtUp } from "../support/sources.js";

/** Each gives a data folder, from a copy of the fixture in `home`. */
const waysToOpen = {
  "data folders": (_t, home) => path.join(home, "data"),
  async backups(t, home) {
    await restoreInto(t, path.join(home, "restored"), path.join(home, "backup.db"));
    return path.join(home, "restored");
  },
};

async function assertStored(box, holds) {
  for (const list of ["destinations", "sources", "scheduled"])
    assertHolds(await box.list(`/v1/${list}`), holds[list], list);
  for (const name of ["orders", "prices"]) assertHolds(await box.list(`/v1/records/${name}`), holds[name], name);
}

/** Secrets come back masked, so they work only if the stored ones were kept. */
async function resume(box, target, changes) {
  const { name, managed_by, status, ...fields } = await box.get(target);
  await box.put(target, { ...fields, ...changes });
  await box.post(`${target}/resume`);
}

async function assertInboxRemembers(office) {
  assert.equal(await resultOf(office, { id: "seen", amount: 1 }), "repeat");
  await office.put("/v1/collections/payments", {});
  assert.equal((await office.post("/v1/sources/pay/retry")).stored, 1);
  assert.deepEqual(await office.get("/v1/records/payments/failed"), { id: "failed" });
}

async function assertOwedArrives(t, office) {
  const [api, postgres] = [await startRestApi(t), await startPostgres(t)];
  await resume(office, "/v1/destinations/rest", { url: api.destination().url });
  await resume(office, "/v1/destinations/postgres", { url: postgres.url });
  await resume(office, "/v1/destinations/jobs");
  const { items } = await office.post("/v1/destinations/jobs/receive", { wait: "20s" });
  assert.deepEqual(items[0].event.data, { cents: 340 });
  await until("the API's price", () => api.items["prices/tea"]?.cents === 340);
  await postgres.untilEqual(office, "prices");
}

// Earlier releases had none of this.
for (const version of versions.filter((each) => !["0.1.0", "0.2.0"].includes(each))) {
  for (const [source, open] of Object.entries(waysToOpen)) {
    test(`a chain's ${source} made by ${version} open, and what is owed arrives`, async (t) => {
      const home = scratchFolder(t);
      const [officeHome, shopHome] = ["office", "shop"].map((name) => {
        fs.cpSync(path.join(fixtures, version, name), path.join(home, name), { recursive: true });
        return path.join(home, name);
      });
      // It accepts a shop that has moved once the first has been quiet, which this shortens.
      const config = '[alerts]\npeer_silent = "1s"';
      const office = await startOffice(t, { dataDir: await open(t, officeHome), config });
      const shop = await startBox(t, { dataDir: await open(t, shopHome), config: 'name = "till-5"' });
      await assertStored(office, readHolds(officeHome));
      await assertStored(shop, readHolds(shopHome));
      assertProblem(await office.request("PUT", "/v1/records/orders/shop1~sent", {}), 409, "read_only");
      assertProblem(await shop.request("PUT", "/v1/records/prices/tea", {}), 409, "read_only");
      await assertInboxRemembers(office);
      await assertOwedArrives(t, office);

      await resume(shop, "/v1/sources/hq", { url: office.url });
      await resume(shop, "/v1/destinations/up", { url: office.url });
      await caughtUp(shop, office);
      await untilMirrored(office, shop);
    });
  }
}
