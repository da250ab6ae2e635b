// A seed draws writes, and faults of a real box and a real PostgreSQL. The timing is the machine's.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { startBox } from "./box.js";
import { deleteOp, inStep, putOp, reconcile, transact } from "./indexes.js";
import { backUpBox, startPostgres } from "./postgres.js";
import { range, until } from "./process.js";

const route = "/v1/destinations/out";
const collections = ["orders", "stock"];

/** Gives a function that draws a whole number below its argument. */
function dice(seed) {
  let throws = 0;
  return (sides) => createHash("sha256").update(`${seed} ${throws++}`).digest().readUInt32BE() % sides;
}

/** Ends with the tables equal to the records. Nobody asks for a repair but after a restore of the box. */
export async function runSeed(t, seed, steps) {
  const [server, box] = await Promise.all([startPostgres(t), startBox(t)]);
  const draw = dice(seed);
  const pick = (items) => items[draw(items.length)];
  const anyRecord = () => `/v1/records/${pick(collections)}/${draw(30)}`;
  const anyData = () => ({ paid: draw(3) > 0, total: draw(1000) });
  const tryWrite = async (method, target, body) => {
    const { status, text } = await box.request(method, target, body);
    assert.ok(status < 300 || status === 404, text);
  };

  let onlyPaid = false;
  const point = () =>
    box.put(
      `${route}?at_most=1000`,
      server.destination({ retry: { base: "20ms", cap: "100ms" }, ...(onlyPaid && { where: { paid: true } }) }),
    );
  const settle = async () => {
    await box.post(`${route}/resume`);
    await box.drained("out");
  };
  let [dump, putServerBack, restoreBox] = [];
  /** The first call saves a state, and the next goes back to it. */
  const goBack = async (saved, save) => (saved ? void (await saved()) : save());

  const writes = {
    put: () => tryWrite("PUT", anyRecord(), anyData()),
    patch: () => tryWrite("PATCH", anyRecord(), anyData()),
    delete: () => tryWrite("DELETE", anyRecord()),
    erase: () => tryWrite("DELETE", `${anyRecord()}?erase=true`),
    transaction: () =>
      transact(
        box,
        range(20).flatMap(() => {
          const key = [pick(collections), draw(30)];
          return [putOp(...key, anyData()), ...(draw(3) === 0 ? [deleteOp(...key)] : [])];
        }),
      ),
  };
  const faults = {
    settle,
    pause: () => box.post(`${route}/pause`),
    "kill the box": () => box.restart("SIGKILL"),
    async "kill the server"() {
      await server.kill();
      await writes.transaction();
      await server.start();
    },
    "cut the connection": () =>
      server.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'till'"),
    drop: () => server.sql(`DROP TABLE IF EXISTS ${pick(collections)}`),
    "change the filter"() {
      onlyPaid = !onlyPaid;
      return point();
    },
    async "dump, or load the dump"() {
      // A box would make a table between the script dropping it and making it.
      await box.stop("SIGKILL");
      dump = await goBack(dump, async () => server.sql.bind(null, await server.dump()));
      await box.start();
    },
    async "copy the server, or put it back"() {
      putServerBack = await goBack(putServerBack, server.backUp);
    },
    async "back the box up, or restore it"() {
      const isRestore = Boolean(restoreBox);
      restoreBox = await goBack(restoreBox, () => backUpBox(t, box));
      if (!isRestore) return;
      wasRestored = true;
      await point();
      await settle();
      await box.post(`${route}/reconcile`, { lost: pick(["adopt", "remove", "keep"]) });
    },
  };

  let wasRestored = false;
  const taken = [];
  try {
    await point();
    for (const _ of range(steps)) {
      const [name, step] = pick(Object.entries(draw(3) > 0 ? writes : faults));
      taken.push(name);
      await step();
    }
    await settle();
    const choice = pick(["adopt", "remove"]);
    const belongs = ({ data }) => !onlyPaid || data.paid;
    // A start looks at the tables at once, where a running box may take 10 s.
    await box.restart("SIGKILL");
    await settle();
    if (wasRestored) await box.post(`${route}/reconcile`, { lost: choice });
    for (const collection of collections) await server.untilEqual(box, collection, { belongs });
    assert.equal((await box.drained("out")).dead, 0);
    assert.deepEqual(await reconcile(box, "out"), inStep);
    await until(
      "the alerts to end",
      async () => !(await box.get("/v1/status")).alerts.some(({ destination }) => destination === "out"),
    );
  } catch (error) {
    t.diagnostic(`Seed ${seed} took these steps: ${taken.join("; ")}`);
    throw error;
  }
}
