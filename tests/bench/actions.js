// An operator's actions on many deliveries at once.
import assert from "node:assert/strict";
import * as tools from "./tools.js";

/** Each figure is the seconds until the action has answered and all that it owes is in the queue. */
async function actions(t, count) {
  const url = await tools.fastReceiver(t);
  const box = await tools.boxWith(t, { hook: { url } });
  const figures = {};
  const time = async (name, target, pending) => {
    const began = performance.now();
    await box.post(target, target.includes("dead-letters") ? { destination: "hook" } : {});
    await box.untilLane("hook", (lane) => lane.pending === pending && lane.backfill === null);
    figures[`${name} s`] = tools.secondsSince(began);
  };
  const hook = "/v1/destinations/hook";
  const discard = async (name) => {
    const began = performance.now();
    assert.equal((await box.post("/v1/deliveries/discard", { destination: "hook" })).discarded, count);
    figures[`${name} s`] = tools.secondsSince(began);
  };
  await tools.pileUp(box, ["hook"], count);
  await discard("discard");
  await time("backfill", `${hook}/backfill`, count);
  await discard("second discard");
  await time("replay", `${hook}/replay`, count);

  const rejectAll = async () => {
    await box.post(`${hook}/resume`);
    await tools.allDelivered(box);
    await box.post(`${hook}/pause`);
  };
  await box.put(hook, { kind: "webhook", concurrency: 64, url: await tools.fastReceiver(t, 400) });
  await rejectAll();
  await time("redrive", "/v1/dead-letters/redrive", count);
  await rejectAll();
  await time("discard dead letters", "/v1/dead-letters/discard", 0);
  return figures;
}

export const actionScenarios = {
  "actions-100": (t) => actions(t, 100),
  "actions-50k": (t) => actions(t, 50_000),
};
