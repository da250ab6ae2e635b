// Both directions together.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { outboxd, startBox } from "../support/box.js";
import { runChain } from "../support/chain-seed.js";
import { root, until } from "../support/process.js";
import { bearer } from "../support/tokens.js";

test("through cuts, kills, restores and erasures, every copy ends equal to its owner", (t) => runChain(t, 1, 60));

test("the example runs three shops and a head office from its files", async (t) => {
  const fileOf = (name) => fs.readFileSync(path.join(root, "examples/chain", name), "utf8");
  const generate = (...words) => outboxd(t, ["token", "generate", ...words]);
  const names = ["shop1", "shop2", "shop3"];
  const [owner, ...tokens] = await Promise.all([
    generate("owner", "--scope", "admin"),
    ...names.map((name) => generate(name, "--allow", "orders:mirror", "--allow", "prices:read")),
  ]);
  const tables = [owner, ...tokens].map(({ stderr }) => stderr).join("");
  const office = await startBox(t, { config: fileOf("head-office.toml") + tables, env: { TZ: "UTC" } });
  office.headers = bearer(owner.stdout.trim());
  await office.put("/v1/records/prices/teapot", { price: 129.5 });

  const days = await Promise.all(
    names.map(async (SHOP, n) => {
      const env = { SHOP, HEAD_OFFICE_URL: office.url, HEAD_OFFICE_TOKEN: tokens[n].stdout.trim() };
      const shop = await startBox(t, { config: fileOf("shop.toml"), env });
      const { price } = await until("the price", async () => {
        const { status, json } = await shop.request("GET", "/v1/records/prices/teapot");
        return status === 200 && json;
      });
      await shop.post("/v1/records/orders", { item: "teapot", price: price * (n + 1) });
      await shop.drained("head-office");
      return (await shop.list("/v1/records/orders"))[0].created_at.slice(0, 10);
    }),
  );
  const { items } = await office.get("/v1/aggregate/orders?group_by=@source,@created_at:day&sum=price");
  assert.deepEqual(
    items,
    names.map((name, n) => ({
      group: { "@source": name, "@created_at:day": days[n] },
      count: 1,
      sum: { price: 129.5 * (n + 1) },
    })),
  );
  assert.deepEqual(await office.get("/v1/records/orders/shop2~0000000001"), { item: "teapot", price: 259 });
  await until("three reports", async () => `${(await office.list("/v1/peers")).map(({ box }) => box)}` === `${names}`);
});
