/**
 * Write a Purvey resource provider.
 *
 * `fetch` reaches the origins in the plugin's `allow.http`; `files` and `sql` its other grants.
 */

/// <reference path="./host.d.ts" />

export * as account from "./account.ts";
export { integer } from "./convert.ts";
export * as files from "./files.ts";
export type { Annotations, Cache, Details, Icon, Range, Resource } from "./model.ts";
export { Content, InvalidRequest, Result } from "./model.ts";
export type { Options, Variables } from "./provider.ts";
export { provider } from "./provider.ts";
export * as sql from "./sql.ts";
export type { Parameter, Tool } from "./tool.ts";
