/**
 * A bundler plugin that passes each `provider.resource(…)` call what only its source text shows:
 * the doc comment, and the names that its function destructures.
 */

/**
 * @typedef {{ type: string, start: number, end: number, [key: string]: any }} Node
 * @typedef {import("../src/routes.ts").Source} Source
 */

/**
 * @param {(code: string, options: { lang: "js" | "ts" }) => unknown} parse
 * @returns {import("rolldown").Plugin}
 */
export function annotate(parse) {
  return {
    name: "purvey-annotate",
    transform(code, id) {
      if (!/\.m?[jt]s$/.test(id) || !/\bprovider\s*\.resource\b/.test(code)) return null;
      const program = /** @type {Node} */ (parse(code, { lang: id.endsWith("ts") ? "ts" : "js" }));
      const functions = topLevelFunctions(program);
      let annotated = code;
      for (const call of resourceCalls(program).reverse()) {
        const at = call.callee.object.end;
        const source = JSON.stringify(sourceOf(call, functions, code));
        annotated = `${annotated.slice(0, at)}.withSource(${source})${annotated.slice(at)}`;
      }
      // No line has moved, so the bundler's own line map still holds.
      return { code: annotated, map: null };
    },
  };
}

/**
 * In source order.
 * @param {any} node
 * @returns {Node[]}
 */
function resourceCalls(node) {
  if (typeof node !== "object" || node === null) return [];
  const { object, property } = node.type === "CallExpression" ? node.callee : {};
  return object?.name === "provider" && property?.name === "resource"
    ? [node]
    : Object.values(node).flatMap(resourceCalls);
}

/**
 * By name, each with the position of its statement.
 * @param {Node} program
 * @returns {Map<string, { start: number, definition: Node }>}
 */
function topLevelFunctions(program) {
  const functions = new Map();
  for (const statement of program.body) {
    const declaration = statement.declaration ?? statement;
    for (const { id, init = declaration } of declaration.declarations ?? [declaration]) {
      if (init?.params) functions.set(id?.name, { start: statement.start, definition: init });
    }
  }
  return functions;
}

/**
 * @param {Node} call
 * @param {ReturnType<typeof topLevelFunctions>} functions
 * @param {string} code
 * @returns {Source}
 */
function sourceOf(call, functions, code) {
  const read = call.arguments.at(-1);
  const named = read?.type === "Identifier" ? functions.get(read.name) : undefined;
  return {
    description: docBefore(call.start, code) ?? (named && docBefore(named.start, code)),
    parameters: destructuredNames(named?.definition ?? read),
  };
}

/**
 * The prose of the doc comment that ends at `position`, without its tags.
 * @param {number} position
 * @param {string} code
 * @returns {string | undefined}
 */
function docBefore(position, code) {
  const before = code.slice(0, position).trimEnd();
  const comment = before.endsWith("*/") ? before.slice(before.lastIndexOf("/**") + 3, -2) : "";
  if (!before.includes("/**") || comment.includes("*/")) return undefined;
  const text = comment.replace(/\r/g, "").replace(/^[ \t]*\* ?/gm, "");
  return text.split(/^\s*@/m)[0].trim() || undefined;
}

/**
 * Nothing if the function takes the variables whole, or is not written here.
 * @param {Node | undefined} definition
 * @returns {string[] | undefined}
 */
function destructuredNames(definition) {
  if (definition?.params?.length === 0) return [];
  /** @type {Node[] | undefined} */
  const properties = definition?.params?.[0].properties;
  return properties?.every(({ type, computed }) => type === "Property" && !computed)
    ? properties.map(({ key }) => key.name ?? key.value)
    : undefined;
}
