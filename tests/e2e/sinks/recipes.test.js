// The manual's recipes for webhooks and REST mirrors, as they are written there.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { describe, test } from "node:test";
import { startBox } from "../support/box.js";
import { clientSecret, startTokenServer } from "../support/oauth2.js";
import { root } from "../support/process.js";
import { startReceiver } from "../support/receiver.js";

const manual = ["webhooks", "mirrors"]
  .map((page) => fs.readFileSync(path.join(root, `docs/${page}.md`), "utf8"))
  .join("");

/** Sets up the recipe under `heading` as `hook`, with only its hosts and its secret replaced. */
async function cook(t, heading, answer, tokens) {
  const [box, receiver] = await Promise.all([startBox(t), startReceiver(t, answer)]);
  const recipe = manual
    .split(`### ${heading}\n`)[1]
    .match(/```json\n([^`]+)/)[1]
    .replace("https://login.example.com", `http://127.0.0.1:${tokens?.port}`)
    .replace("SECRET", clientSecret)
    .replaceAll(/https:\/\/[^/"]+(?=\/)/g, `http://127.0.0.1:${receiver.port}`);
  await box.put("/v1/destinations/hook", recipe);
  return { box, receiver };
}

describe("recipes", { concurrency: 4 }, () => {
  test("Slack", async (t) => {
    const { box, receiver } = await cook(t, "Slack", () => ({ status: 200, body: '{"ok":false}' }));
    await box.put("/v1/records/orders/7", '{"total":12.50}');
    await box.untilLane("hook", (lane) => /success.where/.test(lane.last_error));
    receiver.answer = () => ({ status: 200, body: '{"ok":true}' });
    await box.post("/v1/destinations/hook/retry");
    assert.equal((await box.drained("hook")).delivered, 1);
    const { url, headers, json } = receiver.requests[1];
    assert.deepEqual([url, headers.authorization], ["/api/chat.postMessage", "Bearer xoxb-TOKEN"]);
    assert.deepEqual(json.blocks[0].text, { type: "plain_text", text: "Order 7: 12.50" });
  });

  test("an OAuth2 API that archives", async (t) => {
    const tokens = await startTokenServer(t);
    const { box, receiver } = await cook(t, "An OAuth2 API that archives", tokens.guard, tokens);
    const { seq } = await box.put("/v1/records/items/mug%20blue", { stock: 3 });
    await box.drained("hook");
    await box.delete("/v1/records/items/mug%20blue");
    await box.drained("hook");
    assert.deepEqual(
      receiver.requests.map(({ method, url, json, status }) => [method, url, json, status]),
      [
        ["PUT", "/items/mug%20blue", { item: { stock: 3 }, version: seq }, 204],
        ["POST", "/archive", { id: "mug blue" }, 204],
      ],
    );
  });

  test("a form post", async (t) => {
    const { box, receiver } = await cook(t, "A form post");
    await box.put("/v1/records/orders/7", { phone: "+44 7700 900000" });
    await box.drained("hook");
    const form = Object.fromEntries(new URLSearchParams(receiver.requests[0].body));
    assert.deepEqual(form, { to: "+44 7700 900000", text: "Order 7 is ready" });
  });

  test("a metered uplink", async (t) => {
    const { box, receiver } = await cook(t, "A metered uplink");
    for (const celsius of [20, 21, 22]) await box.put("/v1/records/readings/fridge", { celsius });
    await box.drained("hook");
    const [{ url, headers, json }] = receiver.requests;
    assert.deepEqual([url, headers["content-encoding"]], [`/ingest/${json.data[0].source}`, "gzip"]);
    assert.deepEqual(
      receiver.events().map(({ data }) => data.celsius),
      [20, 21, 22],
    );
  });
});
