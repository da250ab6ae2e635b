// A webhook source named `pay`, and posts to it that Stripe's own library signs.
import Stripe from "stripe";
import { startBox } from "./box.js";

export const inboxSecret = "whsec_only_tests_use_this";
export const stripeSource = { kind: "webhook", verify: "stripe", secret: inboxSecret, collection: "payments" };

export async function startInbox(t, fields = {}, options = {}) {
  const box = await startBox(t, options);
  await box.put("/v1/sources/pay", { ...stripeSource, ...fields });
  return box;
}

/** `signing` may give another `secret` or `timestamp`. */
export const stripeHeaders = (payload, signing) => ({
  "stripe-signature": Stripe.webhooks.generateTestHeaderString({ payload, secret: inboxSecret, ...signing }),
});

export function postSigned(box, event, signing) {
  const payload = typeof event === "string" ? event : JSON.stringify(event);
  return box.request("POST", "/v1/inbox/pay", payload, stripeHeaders(payload, signing));
}

/** What the inbox says became of the post. */
export const resultOf = async (...post) => (await postSigned(...post)).json.result;

export const sourceStatus = async (box, name = "pay") =>
  (await box.get("/v1/status")).sources.find((source) => source.name === name);

/** From then on, a payment with no `amount` cannot be stored. */
export const demandAmounts = (box) => box.put("/v1/collections/payments", { schema: { required: ["amount"] } });
