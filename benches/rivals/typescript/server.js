// A server on the official TypeScript SDK: stateless, with JSON replies, on plain node:http.

import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer, ResourceTemplate } from "@modelcontextprotocol/server";

const LINE = 'A line of plain text, with one "quoted" word for JSON to escape\n';
const template = new ResourceTemplate("bench://{kind}/{size}/0", { list: undefined });

/** @returns {McpServer} */
function resources() {
  const server = new McpServer({ name: "bench", version: "1.0.0" });
  server.registerResource("text", template, { mimeType: "text/plain" }, (uri, { size }) => ({
    contents: [
      { uri: uri.href, mimeType: "text/plain", text: LINE.repeat(Number(size) / LINE.length) },
    ],
  }));
  return server;
}

const handler = createMcpHandler(resources, { responseMode: "json" });
createServer(toNodeHandler(handler)).listen(Number(process.argv[2]), "127.0.0.1");
