/**
 * Bundles a provider with the SDK, then loads it under Node to learn which optional interfaces it
 * uses. That takes a moment, so a mistake in a declaration shows before the slow part of the build.
 *
 * Usage: node bundle.js TOOLS ENTRY FOLDER, which writes bundle.js and uses.json into FOLDER.
 */

import { writeFile } from "node:fs/promises";
import { createRequire, SourceMap } from "node:module";
import { join, relative, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { annotate } from "./annotate.js";

const HOST_MODULE = /^(purvey|wasi):/;
const TOOLS_MODULE = /^purvey:provider\/tools@/;
const ABSENT_HOST = `
  function absent() {
    throw new Error("Top-level code runs at build time, when there is no account, configuration, " +
      "file or database. Move that call into a function.");
  }
  export { absent as id, absent as hasRole, absent as hasScope, absent as claim, absent as get,
    absent as query, absent as dialectOf, absent as offer, absent as getDirectories };`;

const [tools, entry, folder] = process.argv.slice(2).map((path) => resolve(path));
const requireTool = createRequire(join(tools, "package.json"));
/** @type {typeof import("rolldown")} */
const { rolldown } = requireTool("rolldown");
/** @type {typeof import("rolldown/parseAst")} */
const { parseAst } = requireTool("rolldown/parseAst");

try {
  const routes = await declaredRoutes();
  const hasTools = routes.some((route) => route.tool);
  const main = `export * from ${sdk("exports")}; import ${sdk("rehearsal")};`;
  const component = await bundle(main, hasTools ? undefined : TOOLS_MODULE);
  const origins = `const PURVEY_ORIGINS = ${JSON.stringify(originsOf(component))};`;
  await writeFile(join(folder, "bundle.js"), `${origins}\n${component.code}`);
  const uses = {
    tools: hasTools,
    sql: component.imports.some((name) => name.startsWith("purvey:provider/sql")),
    files: component.imports.some((name) => name.startsWith("wasi:filesystem/")),
    completion: routes.some((route) => route.options.complete),
    ranges: routes.some((route) => route.options.range),
  };
  await writeFile(join(folder, "uses.json"), JSON.stringify(uses));
} catch (error) {
  console.error(String(error));
  process.exit(1);
}

/** @returns {Promise<import("../src/routes.ts").Route[]>} */
async function declaredRoutes() {
  const { code } = await bundle(`export { fixed, templates } from ${sdk("routes")};`, HOST_MODULE);
  const probe = join(folder, "probe.mjs");
  await writeFile(probe, code);
  /** @type {typeof import("../src/routes.ts")} */
  const { fixed, templates } = await import(pathToFileURL(probe).href);
  return [...fixed.values(), ...templates.values()];
}

/**
 * Bundles `main` with the provider. The host's interfaces stay imports, except the `absent` ones.
 * @param {string} main
 * @param {RegExp} [absent]
 * @returns {Promise<import("rolldown").OutputChunk>}
 */
async function bundle(main, absent) {
  const source = `import ${JSON.stringify(entry)}; ${main}`;
  const build = await rolldown({
    input: "\0main",
    platform: "browser",
    tsconfig: false,
    transform: { target: "es2023" },
    resolve: { alias: { purvey: JSON.parse(sdk("index")) } },
    // The bundler would only warn, and the engine then fail without naming the importer.
    onLog: (level, log, print) => print(log.code === "UNRESOLVED_IMPORT" ? "error" : level, log),
    plugins: [
      {
        name: "purvey-host",
        resolveId(id) {
          if (HOST_MODULE.test(id)) {
            return absent?.test(id) ? "\0host" : { id, external: true, moduleSideEffects: false };
          }
          return id === "\0main" ? id : null;
        },
        load: (id) => ({ "\0main": source, "\0host": ABSENT_HOST })[id],
      },
      annotate(parseAst),
    ],
  });
  const options = { dir: ".", sourcemap: true, codeSplitting: false, keepNames: true };
  return (await build.generate(options)).output[0];
}

/**
 * Indexed by line number in the file, where the chunk starts on line 2.
 * @param {import("rolldown").OutputChunk} chunk
 * @returns {string[]}
 */
function originsOf({ code, map }) {
  const lines = new SourceMap(JSON.parse(String(map)));
  const origins = code.split("\n").map((text, index) => {
    const origin = lines.findEntry(index, text.length);
    return "originalSource" in origin
      ? `${relative(".", origin.originalSource)}:${origin.originalLine + 1}`
      : "";
  });
  return ["", "", ...origins];
}

/**
 * The path of a module of the SDK, as a string literal.
 * @param {string} name
 * @returns {string}
 */
function sdk(name) {
  return JSON.stringify(fileURLToPath(new URL(`../src/${name}.ts`, import.meta.url)));
}
