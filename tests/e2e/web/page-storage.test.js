// The page against a disk that is really full, a replica whose disk is really unmounted, and S3.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { startBox } from "../support/box.js";
import { keepWriting, openPage, startBrowser } from "../support/browser.js";
import { MiB, smallDisk } from "../support/disk.js";
import { makeKey } from "../support/keys.js";
import { s3Replica, startMinio } from "../support/minio.js";
import { freePort, range, run } from "../support/process.js";
import { replicated } from "../support/replica.js";

async function drill(tab) {
  await tab.press("Run a drill");
  await tab.answer("Run a drill?", "Run it");
}

test("in a browser", async (t) => {
  const browser = await startBrowser(t);

  await t.test("a full disk is named above nine failing destinations, and a refused record is not lost", async (t) => {
    const disk = await smallDisk(t, 200 * MiB);
    const box = await startBox(t, { dataDir: path.join(disk.folder, "data"), wrapper: disk.wrapper });
    const url = `http://127.0.0.1:${await freePort()}/`;
    for (const n of range(9)) await box.put(`/v1/destinations/shop${n}`, { kind: "webhook", url });
    await box.put("/v1/records/orders/1", {});
    const tab = await openPage(t, browser, box);
    const health = tab.page.getByLabel("Health");
    await tab.see("And 1 more about destinations");
    disk.fill(70 * MiB);
    await health.getByRole("listitem").first().getByText("The disk is nearly full").waitFor();
    await tab.assertAccessibleEverywhere("disk-low");

    disk.fill();
    await tab.visit("add-record?collection=orders&id=2");
    await tab.fill({ Data: '{"total":5}' });
    await tab.press("Add record");
    await tab.see(/disk is full/);
    await tab.assertAccessibleEverywhere("disk-full-form");
    const other = await tab.another("");
    await other.see(/Writes are refused/);
    await other.assertAccessibleEverywhere("disk-full");
    disk.free();
    await other.page
      .getByText(/Writes are refused/)
      .first()
      .waitFor({ state: "detached" });
    await tab.press("Add record");
    await tab.see("Saved 2.");
    assert.deepEqual(await box.get("/v1/records/orders/2"), { total: 5 });
  });

  await t.test("a replica whose disk is unmounted is not up to date, and its drill says why", async (t) => {
    const stick = await smallDisk(t, 32 * MiB);
    const config = `[replica]\nurl = "file://${stick.folder}/till"\nevery = "200ms"\n`;
    const box = await startBox(t, { config, wrapper: stick.wrapper });
    await box.put("/v1/records/orders/1", {});
    await replicated(box);
    const tab = await openPage(t, browser, box, "replica");
    await tab.see("Up to date");

    const [command, ...words] = stick.wrapper;
    const unmounted = await run(t, command, [...words, "umount", "--lazy", stick.folder]);
    assert.equal(unmounted.code, 0, unmounted.stderr);
    // With nothing to copy, it must still notice.
    await tab.see(/^(Failing|Behind)$/);
    keepWriting(t, box);
    await drill(tab);
    await tab.see(/^Failed/);
    const cause = await tab.page.locator(".facts > div", { hasText: "Cause" }).textContent();
    assert.match(cause, /nothing is mounted/);
    assert.equal((await box.get("/v1/status")).replica.history_lost, false);
    await tab.assertAccessibleEverywhere("replica-away");
    await tab.follow("Overview");
    await tab.see("The replica is behind");
    assert.equal(await tab.page.getByText("Up to date").count(), 0);
    await tab.assertAccessibleEverywhere("replica-away-overview");
  });

  await t.test("a replica on S3 says that nothing was copied until its login works, and is then proved", async (t) => {
    const minio = await startMinio(t);
    const key = await makeKey(t);
    const configWith = (fields) => key.config + s3Replica(minio.endpoint, "till", { every: "200ms", ...fields });
    const box = await startBox(t, { config: configWith({ secret_key: "a-wrong-secret" }) });
    const tab = await openPage(t, browser, box, "replica");
    await tab.see("Nothing copied");
    await tab.see(/SignatureDoesNotMatch/);
    assert.doesNotMatch(await tab.page.locator("main").textContent(), /Up to date|a-wrong-secret/);
    await tab.assertAccessibleEverywhere("replica-s3-refused");

    await box.restart("SIGTERM", { config: configWith({}) });
    keepWriting(t, box);
    await tab.see("Up to date");
    await drill(tab);
    await tab.see(/^Passed/);
    await tab.assertAccessibleEverywhere("replica-s3");
  });
});
