import * as v from "valibot";
import { defineTool, described, type OwnTool } from "../../mcp/own-tool.ts";

export const RESTART_TOOL = "restart_server";

export const restartServer = (restart: (force: boolean) => Promise<string>): OwnTool =>
  defineTool({
    name: RESTART_TOOL,
    description: "Rebuild and restart the MCP server to load code changes. Reports what changed, or why it failed.",
    input: v.strictObject({ force: v.optional(described(v.boolean(), "Do not wait for open calls to finish")) }),
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
    run: ({ force = false }) => restart(force),
  });
