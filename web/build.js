// Builds the page into the crate that embeds it. With --check, fails if what is there is stale.

import { readdir, readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import process from "node:process";
import { build } from "esbuild";
import { compile } from "json-schema-to-typescript";

const read = (file) => readFile(file, "utf8");

async function writeTypes() {
  const { definitions } = JSON.parse(await read("api.schema.json"));
  // A title would take the place of the Rust type's name.
  Object.values(definitions).forEach((definition) => delete definition.title);
  const options = { unreachableDefinitions: true, additionalProperties: false };
  await writeFile("src/types.d.ts", await compile({ definitions, type: "object" }, "Api", options));
}

/** The notices of the libraries that end up in the bundle. */
async function licences() {
  const { packages } = JSON.parse(await read("package-lock.json"));
  const bundled = Object.keys(packages).filter((folder) => folder && !packages[folder].dev);
  const notice = async (folder) => {
    const name = (await readdir(folder)).find((file) => /^LICEN[CS]E/.test(file));
    return `${folder.replace("node_modules/", "")}\n\n${await read(`${folder}/${name}`)}`;
  };
  return `/*!\n${(await Promise.all(bundled.map(notice))).join("\n")}*/`;
}

await writeTypes();
const { outputFiles } = await build({
  entryPoints: { app: "src/app.tsx", index: "src/index.html", icon: "src/icon.svg" },
  outdir: "../crates/dashboard/src/page",
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: await licences() },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  write: false,
});

for (const file of outputFiles) {
  if (!process.argv.includes("--check")) {
    await writeFile(file.path, file.contents);
  } else if ((await read(file.path)) !== file.text) {
    process.stderr.write(`${path.relative("..", file.path)} is stale: run \`npm run build\` in web/\n`);
    process.exitCode = 1;
  }
}
