// What every kind of destination promises, and what they promise together.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { sinks } from "../support/sinks.js";

/** One attempt spent would make a dead letter. */
const unforgiving = { base: "20ms", cap: "100ms", max_attempts: 1 };
const write = (box, id) => box.put(`/v1/records/orders/${id}`, { name: "crate" });
const arrived = async (sink) => (await sink.ids()).sort();

describe("sinks", { concurrency: 3 }, () => {
  for (const [kind, start] of Object.entries(sinks)) {
    test(`${kind} keeps the sink contract`, async (t) => {
      const box = await startBox(t);
      const sink = await start(t, box);
      const route = "/v1/destinations/out";
      const destination = { ...sink.destination, retry: unforgiving };

      // Unknown and bad fields are named, and nothing is saved.
      for (const [field, value, code] of [
        ["colour", "red", "unknown_field"],
        [...sink.badField, "invalid_field"],
      ]) {
        const { status, json } = await box.request("PUT", route, { ...destination, [field]: value });
        assert.deepEqual([status, json.code], [422, code]);
        assert.ok(json.detail.includes(field), json.detail);
      }
      assert.equal((await box.request("GET", route)).status, 404);

      // It delivers, and so does its test.
      const replies = [await box.put(route, destination)];
      await write(box, "a");
      await box.drained("out");
      assert.deepEqual(await arrived(sink), ["a"]);
      assert.equal((await box.post(`${route}/test`)).verdict, "delivered");

      // What GET shows can be PUT back, and the masked secrets still work.
      const { status: _before, ...shown } = await box.get(route);
      replies.push(shown, await box.put(route, shown));
      const { status: _after, ...shownAgain } = await box.get(route);
      assert.deepEqual(shownAgain, shown);
      await write(box, "b");
      await box.drained("out");
      assert.deepEqual(await arrived(sink), ["a", "b"]);

      // While it is unreachable it is failing and no attempt is spent. Then it recovers by itself.
      await sink.stop();
      await write(box, "c");
      await write(box, "d");
      const failing = await box.untilLane("out", ({ state }) => state === "failing");
      assert.deepEqual([failing.pending, failing.dead], [2, 0]);
      assert.ok(failing.failing_since && failing.last_error);
      if (kind !== "index") {
        replies.push(await box.post(`${route}/test`));
        assert.equal(replies.at(-1).verdict, "unreachable");
      }
      await sink.start();
      const recovered = await box.drained("out");
      assert.deepEqual([recovered.state, recovered.dead], ["ok", 0]);
      assert.deepEqual(await arrived(sink), ["a", "b", "c", "d"]);

      const everythingShown = JSON.stringify([replies, failing, await box.get("/v1/destinations"), box.log]);
      for (const secret of sink.secrets) assert.ok(!everythingShown.includes(secret), secret);
    });
  }

  test("one write reaches every kind, and with any one down the others do not wait for it", async (t) => {
    const box = await startBox(t);
    const kinds = Object.keys(sinks);
    const all = {};
    for (const kind of kinds) {
      all[kind] = await sinks[kind](t, box);
      await box.put(`/v1/destinations/${kind}`, { ...all[kind].destination, retry: unforgiving });
    }
    const written = [];
    const writeAndFindIn = async (id, takers) => {
      written.push(id);
      await write(box, id);
      for (const kind of takers) {
        await box.drained(kind);
        assert.deepEqual(await arrived(all[kind]), [...written].sort(), kind);
      }
    };

    await writeAndFindIn("first", kinds);
    for (const down of kinds) {
      await all[down].stop();
      await writeAndFindIn(
        `without-${down}`,
        kinds.filter((kind) => kind !== down),
      );
      assert.equal((await box.lane(down)).pending, 1);
      await all[down].start();
      await box.drained(down);
    }
    await writeAndFindIn("last", kinds);
  });
});
