// Makes docs/reference.md from what the binary declares: its kinds, its OpenAPI document and its help.
import { outboxd } from "../e2e/support/box.js";

const cell = (text) => text.replaceAll("|", "\\|").replace(/\{\{.*?\}\}|\S*(:\/\/|\*)/g, "`$&`");
const table = (headings, rows) =>
  [headings, headings.map(() => "---"), ...rows].map((row) => `| ${row.join(" | ")} |\n`).join("");

function defaultOf({ required, default: value }) {
  if (required) return "required";
  if (value === null || value === "") return "";
  return `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;
}

function rowsOf(field, prefix = "") {
  const { name, label, help, choices, maximum, fields = [] } = field;
  // The help goes on from the label, which often only repeats the name.
  const notes = label.split(" ").length > 2 ? [`${label}.`, cell(help)] : [cell(help)];
  if (choices) notes.push(`One of ${choices.map((choice) => `\`${choice}\``).join(", ")}.`);
  if (maximum && maximum <= 1e6) notes.push(`Up to ${maximum.toLocaleString("en")}.`);
  const row = [`\`${prefix}${name}\``, defaultOf(field), notes.join(" ")];
  return [row, ...fields.flatMap((each) => rowsOf(each, `${name}.`))];
}

/** Describes each field once, and from then on points to that place. */
class FieldTables {
  #places = new Map();

  section(title, about, fields, implied = []) {
    const [rows, elsewhere] = [[], new Map()];
    for (const field of fields) {
      const own = rowsOf(field);
      const place = this.#places.get(JSON.stringify(own));
      if (!place) {
        rows.push(...own);
        this.#places.set(JSON.stringify(own), title);
      } else if (!implied.includes(place)) {
        elsewhere.set(place, [...(elsewhere.get(place) ?? []), own[0][0]]);
      }
    }
    const pointers = [...elsewhere].map(([place, names]) => `As in ${place}: ${names.join(", ")}.\n`);
    const described = rows.length > 0 ? table(["Field", "Default", "Meaning"], rows) : "";
    return [`### ${title}\n`, `${about}\n`, described, pointers.join("")].filter(Boolean).join("\n");
  }
}

function describeKinds({ items, sources }) {
  const tables = new FieldTables();
  const common = (name) => items.find((kind) => kind.name === name).common_fields;
  const shared = ["Every destination", "Every mirror"];
  const names = (fields) => fields.map(({ name }) => name);
  const lacking = names(common("webhook")).filter((name) => !names(common("rest")).includes(name));
  const ofMirrors = `A mirror has no ${lacking.map((name) => `\`${name}\``).join(", ")}.`;
  return [
    "## Destinations\n",
    tables.section(shared[0], "`kind` names one of the kinds below.", common("webhook")),
    tables.section(shared[1], ofMirrors, common("rest"), shared),
    ...items.map(({ name, about, is_mirror, fields, common_fields }) =>
      tables.section(`\`${name}\``, `${about}.${is_mirror ? " A mirror." : ""}`, [...fields, ...common_fields], shared),
    ),
    "## Sources\n",
    ...sources.map(({ name, about, fields }) => tables.section(`\`${name}\` as a source`, `${about}.`, fields)),
  ];
}

function describeRoutes({ paths }) {
  const rows = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, { security, summary }]) => [
      `\`${method.toUpperCase()} ${path}\``,
      security?.[0]?.token[0] ?? "open",
      cell(summary),
    ]),
  );
  return [
    "## Routes\n",
    "The scope is the least that a [token](security.md#tokens) needs. `GET /openapi.json` has each route's parameters, body and reply.\n",
    table(["Route", "Scope", "Does"], rows),
  ];
}

async function commandsUnder(t, words) {
  const { stdout } = await outboxd(t, [...words, "--help"]);
  const listed = /Subcommands:\n(.*?)(\n\n|$)/s.exec(stdout)?.[1] ?? "";
  const names = [...listed.matchAll(/^ {2}(\S+)/gm)].map((match) => match[1]);
  if (names.length === 0) return [[`\`${words.join(" ")}\``, cell(stdout.split("\n")[0])]];
  const rows = [];
  for (const name of names) rows.push(...(await commandsUnder(t, [...words, name])));
  return rows;
}

export async function makeReference(t, box) {
  return [
    "# Reference\n",
    "`./dev reference` makes this page from the program's declarations. [Settings](configuration.md#settings),\n" +
      "[error codes](errors.md) and [alerts and metrics](monitoring.md) have pages of their own.\n",
    ...describeKinds(await box.get("/v1/kinds")),
    ...describeRoutes(await box.get("/openapi.json")),
    "## Commands\n",
    "`outboxd COMMAND --help` has a command's flags, with examples. [The API](api.md#from-a-shell) says what they share.\n",
    table(["Command", "Does"], await commandsUnder(t, [])),
  ].join("\n");
}
