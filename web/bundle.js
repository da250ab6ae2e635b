// Usage: node bundle.js ENTRY FOLDER DEPFILE
// Bundles the page into FOLDER, and lists what it read in DEPFILE so that Ninja knows when to do it again.
import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";

const [entry, outdir, depfile] = process.argv.slice(2);

const { metafile } = await build({
  entryPoints: [entry],
  outdir,
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome111", "firefox121", "safari16.5"],
  loader: { ".woff2": "file" },
  assetNames: "[name]",
  legalComments: "none",
  metafile: true,
});

const inputs = Object.keys(metafile.inputs);
const packageOf = (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0];

// The libraries' licences ask to travel with every copy.
const licences = [...new Set(inputs.flatMap((file) => packageOf(file) ?? []))].map((folder) => {
  const licence = fs.readdirSync(folder).find((name) => name.startsWith("LICENSE"));
  return `${folder.split("node_modules/").at(-1)}\n\n${fs.readFileSync(path.join(folder, licence), "utf8")}`;
});
fs.writeFileSync(path.join(outdir, "licences.txt"), licences.join("\n\n"));

const read = inputs.filter((file) => !packageOf(file));
const lockFile = path.join(path.dirname(entry), "../package-lock.json");
const escaped = [...read, lockFile].map((file) => file.replaceAll(" ", "\\ "));
fs.writeFileSync(depfile, `${path.join(outdir, "main.js")}: ${escaped.join(" ")}\n`);
