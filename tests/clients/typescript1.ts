import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  ResourceListChangedNotificationSchema,
  ResourceUpdatedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { command, notifications, tour, url } from "./tour.ts";

const client = new Client({ name: "tour", version: "1" });
client.setNotificationHandler(ResourceUpdatedNotificationSchema, ({ params }) => {
  notifications.emit("updated", params.uri);
});
client.setNotificationHandler(ResourceListChangedNotificationSchema, () => {
  notifications.emit("listChanged");
});

// This client tells only its transport which revision was agreed.
let revision: string | undefined;
const transport: Transport = url
  ? new StreamableHTTPClientTransport(url)
  : new StdioClientTransport(command);
const tell = transport.setProtocolVersion?.bind(transport);
transport.setProtocolVersion = (agreed) => {
  revision = agreed;
  tell?.(agreed);
};
await client.connect(transport);

const report = await tour(client, (uri) => client.subscribeResource({ uri }));
console.log(JSON.stringify({ revision, ...report }));
