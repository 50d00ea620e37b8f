/**
 * Snapshots bundle.js inside the engine, as component.wasm.
 *
 * Usage, in the bundle's folder: node componentize.js TOOLS WIT WORLD
 */

import { readFile, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

const [tools, witPath, worldName] = process.argv.slice(2);
const requireTool = createRequire(join(tools, "package.json"));

// The tool is itself a component, and reads only the folders that it is given.
requireTool("@bytecodealliance/preview2-shim/filesystem")._addPreopen(witPath, witPath);

/** @type {(file: string) => Promise<any>} */
const importFromTool = (file) =>
  import(pathToFileURL(join(tools, "node_modules/@bytecodealliance/componentize-js", file)).href);
const { componentize } = await importFromTool("src/componentize.js");
const { splicer } = await importFromTool("lib/spidermonkey-embedding-splicer.js");

const addition = await readFile(new URL("initializer.js", import.meta.url), "utf8");
const { spliceBindings } = splicer;
splicer.spliceBindings = (/** @type {unknown[]} */ ...inputs) => {
  const spliced = spliceBindings(...inputs);
  return { ...spliced, jsBindings: `${spliced.jsBindings}\n${addition}` };
};

try {
  const sourcePath = resolve("bundle.js");
  const options = { sourcePath, witPath, worldName };
  const { component } = await componentize({ ...options, disableFeatures: ["fetch-event"] });
  await writeFile("component.wasm", component);
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
