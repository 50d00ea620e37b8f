// What both TypeScript clients do. tests/external/clients.rs judges the report.
// The arguments are `legacy` or `auto`, and the server's URL or the path of its binary.

import { EventEmitter, once } from "node:events";
import { writeFile } from "node:fs/promises";
import type { Client as Version2 } from "@modelcontextprotocol/client";
import type { Client as Version1 } from "@modelcontextprotocol/sdk/client/index.js";

export const [mode, target] = process.argv.slice(2);
export const url = URL.parse(target);
export const command = {
  command: target,
  args: ["serve"],
  env: process.env as Record<string, string>,
};
export const notifications = new EventEmitter();

const NOTE = "file:///docs/note.md";

export async function tour(
  client: Version1 | Version2,
  subscribe: (uri: string) => Promise<unknown>,
): Promise<object> {
  const uris: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await client.listResources(cursor ? { cursor } : undefined);
    uris.push(...page.resources.map((resource) => resource.uri));
    cursor = page.nextCursor;
  } while (cursor);

  const read = async (uri: string) => (await client.readResource({ uri })).contents[0];
  const { resourceTemplates } = await client.listResourceTemplates();
  const { completion } = await client.complete({
    ref: { type: "ref/resource", uri: resourceTemplates[0].uriTemplate },
    argument: { name: "path", value: "no" },
  });
  const tool = await client.callTool({ name: "read_resource", arguments: { uri: NOTE } });
  const before = {
    uris,
    template: resourceTemplates[0].uriTemplate,
    completion: completion.values,
    tools: (await client.listTools()).tools.map(({ name }) => name),
    tool: tool.content,
    text: await read(NOTE),
    blob: await read("file:///docs/caf%C3%A9%20%231.png"),
    denied: await read("test://say/forbidden").catch((error) => error.code),
  };

  await subscribe(NOTE);
  const edit = once(notifications, "updated");
  await writeFile("data/note.md", "second");
  const [updated] = await edit;
  const addition = once(notifications, "listChanged");
  await writeFile("data/new.md", "new");
  await addition;
  const after = { updated, edited: await read(NOTE) };
  await client.close();
  return { ...before, ...after };
}
