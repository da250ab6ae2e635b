// The API's description, as a server gives it, and checks against it.
import assert from "node:assert/strict";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";

/** The published schemas leave room for fields to come. The tests allow only those that are described. */
function close(schema) {
  if (typeof schema !== "object" || schema === null) return;
  if (schema.type && schema.properties) schema.additionalProperties ??= false;
  Object.values(schema).forEach(close);
}

export async function readDescription(box, headers) {
  const document = await box.call("GET", "/openapi.json", undefined, headers);
  const resolve = (node) =>
    node?.$ref
      ? node.$ref
          .split("/")
          .slice(1)
          .reduce((at, key) => at[key], document)
      : node;

  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
      name: `${method.toUpperCase()} ${path}`,
      parameters: operation.parameters ?? [],
      scope: operation.security[0]?.token[0] ?? "open",
      /** Reaches the route, and names nothing that exists. */
      target: path.replaceAll(/{\w+}/g, "absent"),
    })),
  );

  const ajv = addFormats(new Ajv({ strict: false }));
  const components = structuredClone(document.components);
  close(components.schemas);
  ajv.addSchema({ components }, "api");
  const check = (what, schema, value) => {
    const validate = schema.$ref ? ajv.getSchema(`api${schema.$ref}`) : ajv.compile({ ...schema, components });
    assert.ok(validate(value), `${what}: ${JSON.stringify(validate.errors)} in ${JSON.stringify(value)}`);
  };

  function checkReply(operation, reply) {
    const what = `${operation.name} ${reply.status}`;
    const response = resolve(operation.responses[reply.status < 400 ? reply.status : "default"]);
    assert.ok(response, `${what} is not described`);
    for (const [name, { required = true }] of Object.entries(response.headers ?? {})) {
      assert.ok(!required || reply.headers[name.toLowerCase()], what);
    }
    if (!response.content) return assert.equal(reply.text, "", what);
    const media = response.content[reply.headers["content-type"].split(";")[0]] ?? response.content["*/*"];
    assert.ok(media, `${what}: ${reply.headers["content-type"]} is not described`);
    if (media.schema) check(what, media.schema, reply.json);
  }

  return { document, operations, check, checkReply };
}
