/** The contract's exports, served from the declared routes. */

import { offer } from "purvey:provider/tools@0.1.0";
import * as lower from "./lower.ts";
import { InvalidRequest } from "./model.ts";
import { find, fixed, loadChecks, type Request, templates } from "./routes.ts";

/** Where each line of the bundle came from, as `file:line`. The build defines it. */
declare const PURVEY_ORIGINS: string[];

export const resources = {
  getResources: (): Promise<object> => catalog().catch(fail),

  getResourceContent(request: Request): unknown {
    const route = find(request);
    if (route === undefined) return undefined;
    return attempt(
      () => route.read(route.values(request)),
      (value) => lower.result(value, route),
    );
  },

  checkAccess(request: Request): unknown {
    const route = find(request);
    if (route === undefined) return "forbidden";
    const { access } = route.options;
    return access ? attempt(() => access(route.lazyValues(request)), verdict) : "allowed";
  },
};

export const completion = {
  complete(
    template: string,
    partial: Request["variables"][0],
    known: Request["variables"],
  ): unknown {
    const completers = templates.get(template)?.options.complete ?? {};
    if (!Object.hasOwn(completers, partial.name)) return [];
    const others = Object.fromEntries(known.map(({ name, value }) => [name, value]));
    return attempt(
      () => completers[partial.name](partial.value, others),
      (values) => Array.from(values as Iterable<unknown>, String),
    );
  },
};

export const ranges = {
  getRange(request: Request, offset: bigint, length: number): unknown {
    const route = find(request);
    const range = route?.options.range;
    if (!route || !range) return undefined;
    return attempt(() => range(Number(offset), length, route.values(request)), lower.range);
  },
};

async function catalog(): Promise<object> {
  for (const check of loadChecks) check();
  const listed = [...fixed.values()].map((route) => lower.resource(route.entry));
  for (const route of templates.values()) {
    if (route.tool) offer(route.tool);
    for (const entry of (await route.options.listing?.()) ?? []) {
      listed.push(lower.resource(entry, route));
    }
  }
  return { resources: listed, templates: [...templates.values()].map(lower.template) };
}

/** Makes a promise only if the provider did, which spares most calls the event loop. */
function attempt(call: () => unknown, finish: (value: unknown) => unknown): unknown {
  try {
    const value = call();
    return value instanceof Promise ? value.then(finish).catch(fail) : finish(value);
  } catch (error) {
    return fail(error);
  }
}

function verdict(isAllowed: unknown): string {
  // Most mistakes, such as a function that was never called, are truthy.
  if (typeof isAllowed !== "boolean") {
    throw new TypeError(`\`access\` must return a boolean, not ${typeof isAllowed}`);
  }
  return isAllowed ? "allowed" : "forbidden";
}

/** The bindings make an error result of a thrown variant, and a trap of anything else. */
function fail(error: unknown): never {
  if (error instanceof InvalidRequest) {
    throw { tag: "invalid-request", val: error.message };
  }
  const stack = String((error as Partial<Error> | undefined)?.stack);
  const frames = [...stack.matchAll(/^(.*?)@.*bundle\.js:(\d+):\d+$/gm)].map(
    ([, name, line]) => `  at ${name || "<anonymous>"} (${PURVEY_ORIGINS[Number(line)]})`,
  );
  throw { tag: "failed", val: [String(error), ...frames].join("\n") };
}
