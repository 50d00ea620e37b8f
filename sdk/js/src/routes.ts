/** The declared resources, each checked against its function when the provider is built. */

import type { Tool as LoweredTool } from "purvey:provider/tools@0.1.0";
import { type Converter, onlyKeys, strict } from "./convert.ts";
import { type CacheMetadata, cacheMetadata, DETAILS } from "./lower.ts";
import { type Cache, type Details, InvalidRequest, type Resource } from "./model.ts";
import { lowerTool, type Tool } from "./tool.ts";

export interface Request {
  uri: string;
  template?: string;
  variables: { name: string; value: string }[];
}

export type Read = (variables: Record<string, unknown>) => unknown;

export interface RouteOptions extends Details {
  variables?: Record<string, Converter>;
  cache?: Cache;
  access?: Read;
  listing?: () => Iterable<Resource> | Promise<Iterable<Resource>>;
  complete?: Record<string, (prefix: string, known: Record<string, string>) => unknown>;
  range?: (offset: number, length: number, variables: Record<string, unknown>) => unknown;
  tool?: boolean | Tool;
}

/** What the build saw in the source text of a declaration. */
export interface Source {
  description?: string;
  /** The names that `read` destructures, if it is plain from its signature. */
  parameters?: string[];
}

const BEHAVIOUR = ["variables", "cache", "access", "listing", "complete", "range", "tool"];

/** By URI. */
export const fixed = new Map<string, Route>();
/** By name. */
export const templates = new Map<string, Route>();
/** Run with the catalog, which is where the host expects a bad configuration to show. */
export const loadChecks: (() => unknown)[] = [];

export function add(uri: string, options: RouteOptions, read: Read, source: Source): void {
  const route = new Route(uri, options, read, source);
  const [table, key] = route.variables.length > 0 ? [templates, route.entry.name] : [fixed, uri];
  if (table.has(key)) {
    throw new TypeError(`${uri}: \`${key}\` is declared twice`);
  }
  table.set(key, route);
}

export function find(request: Request): Route | undefined {
  return request.template === undefined ? fixed.get(request.uri) : templates.get(request.template);
}

/** A fixed URI or a template, with the functions that serve it. */
export class Route {
  readonly entry: Resource;
  readonly cache: CacheMetadata | undefined;
  readonly variables: Variable[];
  readonly tool: LoweredTool | undefined;

  constructor(
    uri: string,
    readonly options: RouteOptions,
    readonly read: Read,
    source: Source,
  ) {
    const {
      variables = {},
      cache,
      access,
      listing,
      complete = {},
      range,
      tool,
      ...details
    } = options;
    this.variables = variablesOf(uri, variables);
    const names = this.variables.map(({ name }) => name);
    onlyKeys(options, [...DETAILS, ...BEHAVIOUR], uri);
    onlyKeys(variables, names, `${uri}: variables`);
    onlyKeys(complete, names, `${uri}: complete`);
    const problem = signatureProblem(names, source.parameters) ?? this.optionsProblem();
    if (problem) {
      throw new TypeError(`${uri}: ${problem}`);
    }
    this.entry = { uri, name: read.name || uri, description: source.description, ...details };
    this.cache = cache && cacheMetadata(cache);
    this.tool = tool
      ? lowerTool(tool === true ? {} : tool, this.entry, names, variables)
      : undefined;
  }

  /** The argument of `read`. */
  values(request: Request): Record<string, unknown> {
    const values: Record<string, unknown> = { uri: request.uri };
    for (let i = 0; i < this.variables.length; i++) {
      values[this.variables[i].name] = convertedValue(this.variables[i], request);
    }
    return values;
  }

  /**
   * The argument of `access`. It converts a variable only if asked for it, so that a value that
   * does not convert goes on to `read`, which may tell the client why.
   */
  lazyValues(request: Request): Record<string, unknown> {
    const values: Record<string, unknown> = { uri: request.uri };
    for (const variable of this.variables) {
      const get = (): unknown => convertedValue(variable, request);
      Object.defineProperty(values, variable.name, { get, enumerable: true });
    }
    return values;
  }

  private optionsProblem(): string | undefined {
    if (typeof this.read !== "function") {
      return "the last argument must be the function that reads the resource";
    }
    if ("access" in this.options && typeof this.options.access !== "function") {
      return "`access` must be a function";
    }
    if (this.options.range && typeof this.options.range !== "function") {
      return "`range` must be a function";
    }
    if (this.options.listing && this.variables.length === 0) {
      return "only a template can have a listing";
    }
    if (this.options.tool && this.variables.length === 0) {
      return "only a template can be a tool";
    }
    return undefined;
  }
}

interface Variable {
  name: string;
  isList: boolean;
  convert: Converter | undefined;
}

function variablesOf(template: string, converters: Record<string, Converter>): Variable[] {
  const expressions = [...template.matchAll(/\{[+#./;?&]?([^{}]*)\}/g)];
  return expressions
    .flatMap(([, specs]) => specs.split(","))
    .map((spec) => {
      const name = spec.replace(/\*$|:\d+$/, "");
      const convert = Object.hasOwn(converters, name) ? strict(converters[name]) : undefined;
      return { name, isList: spec.endsWith("*"), convert };
    });
}

function signatureProblem(variables: string[], parameters = variables): string | undefined {
  if (variables.includes("uri")) {
    return "`uri` is the whole URI; rename the variable";
  }
  const stray = parameters.find((name) => name !== "uri" && !variables.includes(name));
  if (stray) {
    return `parameter \`${stray}\` is not a variable`;
  }
  const unused = variables.find((name) => !parameters.includes(name));
  return unused && `variable \`${unused}\` is not a parameter`;
}

function convertedValue({ name, isList, convert }: Variable, request: Request): unknown {
  const values: unknown[] = [];
  for (let i = 0; i < request.variables.length; i++) {
    const given = request.variables[i];
    try {
      if (given.name === name) values.push(convert ? convert(given.value) : given.value);
    } catch (error) {
      const cause = error instanceof Error ? error.message : error;
      throw new InvalidRequest(`invalid \`${name}\`: ${cause}`);
    }
  }
  return isList ? values : values[0];
}
