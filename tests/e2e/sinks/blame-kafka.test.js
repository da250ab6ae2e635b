// A cluster's own trouble makes no dead letter.
import assert from "node:assert/strict";
import test from "node:test";
import { startBox } from "../support/box.js";
import { deliveryOf, quickly } from "../support/hook.js";
import { startMockKafka } from "../support/kafka-mock.js";

test("each of Kafka's errors is laid at the right door", async (t) => {
  const [box, kafka] = await Promise.all([startBox(t), startMockKafka(t, 1)]);
  const properties = { "retry.backoff.ms": 1 };
  await box.put("/v1/destinations/central", kafka.destination({ properties, retry: quickly(100) }));

  // librdkafka sends again by itself after the errors that Kafka calls retriable.
  for (const [name, code, verdict] of [
    ["NOT_ENOUGH_REPLICAS", 19, "delivered"],
    ["KAFKA_STORAGE_ERROR", 56, "delivered"],
    ["INVALID_TOPIC_EXCEPTION", 17, "unreachable"],
    ["CLUSTER_AUTHORIZATION_FAILED", 31, "unreachable"],
    ["INVALID_TIMESTAMP", 32, "unreachable"],
    ["UNSUPPORTED_COMPRESSION_TYPE", 76, "unreachable"],
    ["THROTTLING_QUOTA_EXCEEDED", 89, "throttled"],
    ["POLICY_VIOLATION", 44, "failed"],
    ["UNKNOWN_SERVER_ERROR", -1, "failed"],
    ["RECORD_LIST_TOO_LARGE", 18, "rejected"],
  ]) {
    await kafka.command(`produce-error ${code}`);
    const receipt = await box.post("/v1/records/things", {});
    await box.drained("central");
    const { state, attempts } = await deliveryOf(box, receipt, "central");
    assert.deepEqual([attempts[0].verdict, state], [verdict, verdict === "rejected" ? "dead" : "delivered"], name);
  }
});
