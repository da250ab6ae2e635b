// Usage: node convert.js VERSION OUTPUT PATHS COMPONENTS
// Joins the two YAML files into one document, which /openapi.json completes from the routes and the kinds.
import fs from "node:fs";
import { parse } from "yaml";

const [version, output, ...inputs] = process.argv.slice(2);
const [document, components] = inputs.map((file) => parse(fs.readFileSync(file, "utf8"), { merge: true }));

document.info.version = version;
// Any route may be refused, and always in the same form.
for (const operations of Object.values(document.paths)) {
  for (const { responses } of Object.values(operations)) responses.default = { $ref: "#/components/responses/Problem" };
}
// Client generators take an object that names no members for one that may have none.
(function leaveOpen(node) {
  if (typeof node !== "object" || node === null) return;
  if ([node.type].flat().includes("object") && !node.properties) node.additionalProperties ??= true;
  Object.values(node).forEach(leaveOpen);
})([document, components]);
fs.writeFileSync(output, JSON.stringify({ ...document, components }));
