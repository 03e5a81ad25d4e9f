import { inspectorTools } from "../inspect/mcp-tools.ts";
import { CLIENT_INFO } from "../mcp/client.ts";
import { serveTools } from "../mcp/tool-server.ts";
import { inspectorFor } from "./inspector.ts";

/** Serves the inspector's operations as MCP tools on stdio, and stops the inspected server at the end. */
export async function serveInspectorTools(choice: Parameters<typeof inspectorFor>[0]): Promise<void> {
  const inspector = await inspectorFor(choice);
  await serveTools(choice.host, CLIENT_INFO, inspectorTools(inspector));
  await inspector.close();
}
