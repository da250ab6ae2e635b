// The few requests of Kafka's protocol that set a cluster up. Kafka's own tools would start a JVM for each.
import assert from "node:assert/strict";
import net from "node:net";

const int8 = (number) => Buffer.of(number);
const int16 = (number) => Buffer.of(number >> 8, number);
const int32 = (number) => Buffer.concat([int16(number >> 16), int16(number)]);
const float64 = (number) => Buffer.from(Float64Array.of(number).buffer).reverse();
const string = (text) => Buffer.concat([int16(Buffer.byteLength(text)), Buffer.from(text)]);
const array = (...items) => Buffer.concat([int32(items.length), ...items.flat()]);
const [no, timeout] = [int8(0), int32(60_000)];

/** Each request asks for one thing. `named` is what its answer repeats before the error code. */
async function ask(port, { key, version, named }, ...fields) {
  const request = Buffer.concat([int16(key), int16(version), int32(1), string("tests"), ...fields]);
  const socket = net.connect(port, "127.0.0.1");
  socket.write(Buffer.concat([int32(request.length), request]));
  let reply = Buffer.of();
  for await (const bytes of socket) {
    reply = Buffer.concat([reply, bytes]);
    if (reply.length >= 4 && reply.length >= 4 + reply.readInt32BE()) break;
  }
  // After the length, the request's number, the throttle time and the count of results.
  assert.equal(reply.readInt16BE(16 + (named ? string(named).length : 0)), 0, `request ${key}: ${reply}`);
}

export function createTopic(port, name, { partitions, replicas, configs }) {
  const pairs = Object.entries(configs).map(([key, value]) => [string(key), string(`${value}`)]);
  const topic = [string(name), int32(partitions), int16(replicas), array(), array(...pairs)];
  return ask(port, { key: 19, version: 4, named: name }, array(topic), timeout, no);
}

export const deleteTopic = (port, name) =>
  ask(port, { key: 20, version: 3, named: name }, array(string(name)), timeout);

/** From the first such rule on, nobody else may use the topic. */
export function allowWriting(port, topic, user) {
  const [isTopic, literally, write, allow] = [2, 3, 4, 3].map(int8);
  const rule = [isTopic, string(topic), literally, string(`User:${user}`), string("*"), write, allow];
  return ask(port, { key: 30, version: 1 }, array(rule));
}

export function limitClient(port, clientId, bytesPerSecond) {
  const client = array([string("client-id"), string(clientId)]);
  const quota = array([string("producer_byte_rate"), float64(bytesPerSecond), no]);
  return ask(port, { key: 49, version: 0 }, array([client, quota]), no);
}
