import * as v from "valibot";
import { queryLog } from "../../child/log-query.ts";
import type { LogRing } from "../../child/log-ring.ts";
import { logArguments } from "../../mcp/log-arguments.ts";
import { defineTool, type OwnTool, READ_ONLY } from "../../mcp/own-tool.ts";

export const getServerLogs = (ring: LogRing): OwnTool =>
  defineTool({
    name: "get_server_logs",
    description: "Read the MCP server's stderr, stray stdout, build output, restarts and calls.",
    input: v.strictObject(logArguments),
    annotations: READ_ONLY,
    run(query) {
      const { text, footer } = queryLog(ring, query);
      return `${text || "No logs available"}\n\n${footer}`;
    },
  });
