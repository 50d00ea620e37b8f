/** Describes a template as a tool, with the types that its converters imply. */

import type * as host from "purvey:provider/tools@0.1.0";
import { type Converter, integer, onlyKeys } from "./convert.ts";

/** How a template is offered as a tool. */
export interface Tool<Variable extends string = string> {
  /** Tells the model what to put in each variable. A string is a description. */
  parameters?: { [Name in Variable]?: string | Parameter };
  /** If there are any, the template and its tool exist only for callers with one of them. */
  roles?: string[];
}

export interface Parameter {
  description?: string;
  /** Whether a call must give it, although a URI may leave it out. */
  required?: boolean;
  /** The only values that it takes. */
  choices?: (string | number)[];
}

export function lowerTool(
  tool: Tool,
  template: { uri: string; name: string },
  variables: string[],
  converters: Record<string, Converter>,
): host.Tool {
  const path = `${template.uri}: tool`;
  const { parameters = {}, roles = [] } = tool;
  onlyKeys(tool, ["parameters", "roles"], path);
  onlyKeys(parameters, variables, `${path}.parameters`);
  if (!Array.isArray(roles)) {
    throw new TypeError(`${path}: \`roles\` must be an array`);
  }
  const parameter = (name: string): host.Parameter => {
    const given = Object.hasOwn(parameters, name) ? parameters[name] : undefined;
    const details = typeof given === "string" ? { description: given } : (given ?? {});
    onlyKeys(details, ["description", "required", "choices"], `${path}.parameters.${name}`);
    const { description, required = false, choices = [] }: Parameter = details;
    const valueType = valueTypeOf(converters[name]);
    return { name, valueType, description, required, choices: choices.map(String) };
  };
  return { template: template.name, parameters: variables.map(parameter), roles };
}

function valueTypeOf(convert: Converter | undefined): host.Parameter["valueType"] {
  if (convert === integer) return "integer";
  if (convert === Number) return "number";
  return convert === Boolean ? "boolean" : "text";
}
