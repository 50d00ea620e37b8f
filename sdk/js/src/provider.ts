import { get as configurationJson } from "purvey:provider/configuration@0.1.0";
import { type Converter, type Settings, type Shape, settingsOf } from "./convert.ts";
import type { Cache, Details, Range, Resource } from "./model.ts";
import { add, loadChecks, type Read, type RouteOptions, type Source } from "./routes.ts";
import type { Tool } from "./tool.ts";

type Awaitable<T> = T | Promise<T>;
type Converters = Record<string, Converter>;

/** What a resource's functions receive: the URI, and the variables of `Template` by name. */
export type Variables<Template extends string, C extends Converters> = { uri: string } & {
  [Spec in Specs<Template> as Name<Spec>]: Spec extends `${string}*`
    ? Converted<Name<Spec>, C>[]
    : Converted<Name<Spec>, C> | (Spec extends `?${string}` ? undefined : never);
};

export interface Options<Template extends string, C extends Converters> extends Details {
  /** Converts variables, such as `{ id: integer }`. The others stay text. */
  variables?: C;
  cache?: Cache;
  /** Runs before every read. Without it, all may read. */
  access?: (variables: Variables<Template, C>) => Awaitable<boolean>;
  /** Gives the instances of a template that clients should see listed. */
  listing?: () => Awaitable<Iterable<Resource>>;
  /** Suggests values for a variable, given its prefix and the other known variables. */
  complete?: {
    [Variable in Name<Specs<Template>>]?: (
      prefix: string,
      known: Record<string, string>,
    ) => Awaitable<Iterable<string>>;
  };
  /** Reads a part of a resource that is too large to send whole, or gives nothing if it cannot. */
  range?: (
    offset: number,
    length: number,
    variables: Variables<Template, C>,
  ) => Awaitable<Range | undefined | null>;
  /** Also offers a template as the tool `PLUGIN_NAME`. Its converters give the types. */
  tool?: boolean | Tool<Name<Specs<Template>>>;
}

class Provider {
  constructor(private readonly source: Source = {}) {}

  /**
   * Serves `uri`, a fixed URI or an RFC 6570 template. `read` returns text, bytes, a JSON value,
   * `Content`, an array of `Content`, a `Result`, or nothing for "not found". A doc comment on the
   * call or on `read` describes the resource.
   */
  resource<Template extends string>(
    uri: Template,
    read: (variables: Variables<Template, Record<never, never>>) => unknown,
  ): void;
  resource<Template extends string, C extends Converters = Record<never, never>>(
    uri: Template,
    options: Options<Template, C>,
    read: (variables: Variables<Template, C>) => unknown,
  ): void;
  resource(uri: string, ...rest: unknown[]): void {
    const read = rest.pop() as Read;
    add(uri, (rest[0] ?? {}) as RouteOptions, read, this.source);
  }

  /**
   * Returns a function that gives the plugin's `configuration` table. Pass a parser, such as a Zod
   * schema's `parse`, or each setting's default, with `String`, `Number` or `Boolean` for a
   * required one. A table that does not fit is reported when the plugin loads.
   */
  configuration<T>(parse: (table: unknown) => T): () => T;
  configuration<S extends Shape>(shape: S): () => Settings<S>;
  configuration(kind: Shape | ((table: unknown) => unknown)): () => unknown {
    const parse = typeof kind === "function" ? kind : (table: Shape) => settingsOf(kind, table);
    let parsed: unknown;
    const settings = (): unknown => {
      parsed ??= parse(JSON.parse(configurationJson()));
      return parsed;
    };
    loadChecks.push(settings);
    return settings;
  }

  /** @internal The build inserts a call to this, to pass on what only the source text shows. */
  withSource(source: Source): Provider {
    return new Provider(source);
  }
}

/** Declares what the provider offers. Call its methods at the top level of a module. */
export const provider = new Provider();

/** A template's variables, each with a leading `?` if the URI may leave it out. */
type Specs<Template> = Template extends `${string}{${infer Expression}}${infer Rest}`
  ? ExpressionSpecs<Expression> | Specs<Rest>
  : never;

type ExpressionSpecs<Expression> = Expression extends `+${infer List}`
  ? Split<List>
  : Expression extends `${"?" | "&" | "/" | "." | ";" | "#"}${infer List}`
    ? `?${Split<List>}`
    : Split<Expression>;

type Split<List> = List extends `${infer First},${infer Rest}`
  ? First | Split<Rest>
  : List & string;

type Name<Spec> = Spec extends `?${infer Rest}`
  ? Name<Rest>
  : Spec extends `${infer Bare}${"*" | `:${number}`}`
    ? Bare
    : Spec & string;

type Converted<Key, C extends Converters> = Key extends keyof C ? ReturnType<C[Key]> : string;
