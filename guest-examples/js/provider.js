/** Serves npm packages' current facts and READMEs, which are newer than any model's memory. */

import { InvalidRequest, provider } from "purvey";

/** A package's name, with its scope if it has one. */
const NAME = /^(@[\w~-][\w.~-]*\/)?[\w~-][\w.~-]*$/;

const settings = provider.configuration({ registry: String });

/** The latest release of an npm package: its version, licence, engines and dependencies. */
provider.resource(
  "npm://latest/{+name}",
  { name: "latest", mimeType: "application/json" },
  async ({ name }) => {
    const release = await ask(name, "/latest");
    if (!release) return undefined;
    const { version, description, license, deprecated, engines, dependencies } = release;
    return { name, version, description, license, deprecated, engines, dependencies };
  },
);

/** The README of an npm package. */
provider.resource(
  "npm://readme/{+name}",
  { name: "readme", mimeType: "text/markdown" },
  async ({ name }) => (await ask(name, ""))?.readme || undefined,
);

/**
 * The host keeps a result for as long as the registry says that its reply is fresh.
 * @param {string} name
 * @param {string} path
 * @returns {Promise<Record<string, unknown> | undefined>}
 */
async function ask(name, path) {
  if (!NAME.test(name)) throw new InvalidRequest(`${JSON.stringify(name)} is not a package name`);
  const registry = settings().registry.replace(/\/$/, "");
  const response = await fetch(`${registry}/${name.replace("/", "%2f")}${path}`);
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`the registry answered ${response.status}`);
  return response.json();
}
