/** Read-only queries on the databases in the plugin's `allow.databases`. */

import * as host from "purvey:provider/sql@0.1.0";

/** An integer comes back as a `bigint` only if a `number` could not hold it exactly. */
export type Value = null | boolean | number | bigint | string | Uint8Array;

/** Runs one statement with `parameters` bound to `$1`, `$2` and so on, and gives its rows. */
export function query<Row = Record<string, Value>>(
  database: string,
  statement: string,
  ...parameters: Value[]
): Row[] {
  const { columns, rows } = host.query(database, statement, parameters.map(lower));
  return rows.map((row) => Object.fromEntries(row.map((v, i) => [columns[i], lift(v)])) as Row);
}

/** Tells what kind of database this is, or nothing if the plugin has none of that name. */
export function dialect(database: string): "sqlite" | "postgres" | undefined {
  return host.dialectOf(database);
}

function lower(value: Value): host.Value {
  if (value === null) return { tag: "null" };
  if (value instanceof Uint8Array) return { tag: "blob", val: value };
  if (typeof value === "boolean") return { tag: "boolean", val: value };
  if (typeof value === "string") return { tag: "text", val: value };
  if (typeof value === "number") {
    return Number.isSafeInteger(value) ? lower(BigInt(value)) : { tag: "real", val: value };
  }
  if (typeof value === "bigint" && BigInt.asIntN(64, value) === value) {
    return { tag: "integer", val: value };
  }
  throw new TypeError(`${String(value)} is not an SQL value`);
}

function lift(value: host.Value): Value {
  if (value.tag === "integer" && Number.isSafeInteger(Number(value.val))) return Number(value.val);
  // The bindings' arrays belong to another realm, where `instanceof` would not know them.
  return value.tag === "blob" ? new Uint8Array(value.val) : (value.val ?? null);
}
