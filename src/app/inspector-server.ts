import { whenAborted } from "../base/time.ts";
import { inspectorTools } from "../inspect/mcp-tools.ts";
import { CLIENT_INFO } from "../mcp/client.ts";
import { serveTools } from "../mcp/tool-server.ts";
import { inspectorFor } from "./inspector.ts";

/** Serves the inspector's operations as MCP tools on stdio, and stops the inspected server at the end. */
export async function serveInspectorTools(choice: Parameters<typeof inspectorFor>[0]): Promise<void> {
  const { stdin, stdout, signal } = choice.host;
  const inspector = await inspectorFor(choice);
  const served = serveTools({ input: stdin, output: stdout }, CLIENT_INFO, inspectorTools(inspector));
  await Promise.race([served, whenAborted(signal)]);
  await inspector.close();
}
