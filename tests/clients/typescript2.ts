import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { command, mode, notifications, tour, url } from "./tour.ts";

const client = new Client(
  { name: "tour", version: "1" },
  { versionNegotiation: { mode: mode as "legacy" | "auto" } },
);
client.setNotificationHandler("notifications/resources/updated", ({ params }) => {
  notifications.emit("updated", params.uri);
});
client.setNotificationHandler("notifications/resources/list_changed", () => {
  notifications.emit("listChanged");
});
await client.connect(
  url ? new StreamableHTTPClientTransport(url) : new StdioClientTransport(command),
);

const revision = client.getNegotiatedProtocolVersion();
const report = await tour(client, (uri) =>
  mode === "legacy"
    ? client.subscribeResource({ uri })
    : client.listen({ resourcesListChanged: true, resourceSubscriptions: [uri] }),
);
console.log(JSON.stringify({ revision, ...report }));
