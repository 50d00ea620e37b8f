/**
 * Reads a throwaway route, through the bindings. Every call starts from a snapshot taken after
 * this, so what the engine sets up on first use is not set up again in each instance.
 */

import { integer } from "./convert.ts";
import { resources } from "./exports.ts";
import { Result } from "./model.ts";
import { add, templates } from "./routes.ts";

/** Defined by build/initializer.js. */
declare function purveyRehearse(
  getResourceContent: typeof resources.getResourceContent,
  template: string,
  variable: string,
  values: string[],
): Promise<void>;

const RESULTS = ["text", new Uint8Array(1), { key: ["value", 1] }, new Result("", { maxAge: 0 })];
const TURNS = 100;

const options = { name: "rehearsal", variables: { turn: integer } };
add("rehearsal://{turn}", options, ({ turn }) => RESULTS[Number(turn) % RESULTS.length], {});
const turns = Array.from({ length: TURNS }, (_, turn) => `${turn}`);
await purveyRehearse(resources.getResourceContent, "rehearsal", "turn", turns);
templates.delete("rehearsal");
