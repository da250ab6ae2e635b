// One seed: two shops mirror orders up and follow prices down, while lines are cut and every box is killed, restored and
// asked to erase. The seed fixes the steps, and not how they overlap with the boxes' own work.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { backUp, contents, restore, startLine, startOffice, startShop, tokenOf, untilSame } from "./chain.js";
import { range, until } from "./process.js";

function diceOf(seed) {
  let state = Math.imul(seed, 0x9e3779b1) | 1;
  const below = (limit) => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) % limit;
  };
  return { below, among: (choices) => choices[below(choices.length)] };
}

async function openShop(t, office, name, dice) {
  const line = await startLine(t, office);
  line.mood = "up";
  line.fate = () => (line.mood === "flaky" ? dice.among(["cut", "unanswered", null]) : line.mood === "down" && "cut");
  const box = await startShop(t, line, name);
  const source = { kind: "outboxd", url: line.url, token: tokenOf(name), collections: ["prices"], every: "100ms" };
  await box.put("/v1/sources/down", source);
  return { name, box, line, collection: "orders", backup: await backUp(t, box), held: new Set() };
}

/** What a restored shop has lost is fetched back or given up, once it can ask. */
async function settleLosses({ box }, lost) {
  await until("the reconcile", async () => {
    await box.drained("up");
    return (await box.request("POST", "/v1/destinations/up/reconcile", { repair: true, lost })).status === 200;
  });
}

export async function runChain(t, seed, steps) {
  const [dice, noise] = [diceOf(seed), diceOf(-seed)];
  const names = ["shop1", "shop2"];
  // So that a peer reports every second.
  const office = await startOffice(t, { shops: names, config: '[alerts]\npeer_silent = "3s"' });
  await office.put("/v1/records/prices/always", {});
  const shops = await Promise.all(names.map((name) => openShop(t, office, name, noise)));
  const sides = [{ box: office, collection: "prices", backup: await backUp(t, office) }, ...shops];
  let version = 0;

  const erase = async (box, target) => assert.equal((await box.request("DELETE", `${target}?erase=true`)).status, 200);
  const target = ({ collection }) => `/v1/records/${collection}/${dice.below(12)}`;
  const put = (side) => side.box.put(target(side), { version: ++version });
  const actions = {
    put: [12, put],
    "put many": [
      3,
      ({ box, collection }) => {
        const ops = range(40).map((id) => ({ op: "put", collection, id: `${id}`, data: { version: ++version } }));
        return box.post("/v1/transactions", { ops });
      },
    ],
    delete: [5, (side) => side.box.request("DELETE", target(side))],
    erase: [2, (side) => erase(side.box, target(side))],
    "erase a copy": [
      1,
      async () => {
        const [shop, id] = [dice.among(shops), dice.below(12)];
        await erase(office, `/v1/records/orders/${shop.name}~${id}`);
        shop.held.add(`${id}`);
      },
    ],
    "change a line": [
      4,
      () => Object.assign(dice.among(shops).line, { mood: dice.among(["up", "up", "flaky", "down"]) }),
    ],
    "deliver an old batch": [
      3,
      async () => {
        const { line } = dice.among(shops);
        const batches = line.requests.filter(({ url }) => url === "/v1/mirror/batch");
        if (batches.length > 0) await line.pass(noise.among(batches));
      },
    ],
    wait: [5, () => sleep(dice.below(150))],
    kill: [2, ({ box }) => box.restart("SIGKILL")],
    "back up": [2, async (side) => Object.assign(side, { backup: await backUp(t, side.box) })],
    restore: [
      2,
      async (side) => {
        await restore(t, side.box, side.backup);
        side.wasRestored = true;
      },
    ],
  };
  const urn = Object.entries(actions).flatMap(([name, [weight]]) => Array(weight).fill(name));
  const story = [];
  for (let step = 0; step < steps; step++) {
    const [name, side] = [dice.among(urn), dice.among(sides)];
    story.push(`${name} (${side.name ?? "office"})`);
    await actions[name][1](side);
  }

  const what = (copy) => `seed ${seed}, ${copy}, after: ${story.join(", ")}`;
  for (const { line } of shops) line.mood = "up";
  for (const shop of shops) {
    // Any other must come right by itself.
    if (shop.wasRestored) await settleLosses(shop, dice.among(["adopt", "remove"]));
    const owned = async () => Object.entries(await contents(shop.box, "orders")).filter(([id]) => !shop.held.has(id));
    const copies = async () => Object.entries(await contents(office, "orders", shop.name));
    await untilSame(copies, owned, what(`the orders of ${shop.name}`));
    const pricesOf = (box) => () => contents(box, "prices");
    await untilSame(pricesOf(shop.box), pricesOf(office), what(`the prices of ${shop.name}`));
    assert.equal((await shop.box.drained("up")).dead, 0, what("dead letters"));
  }
}
