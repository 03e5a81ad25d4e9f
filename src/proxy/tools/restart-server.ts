import * as v from "valibot";
import { Failure } from "../../base/failure.ts";
import { formatDuration } from "../../base/time.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import { defineTool, described, type OwnTool } from "../../mcp/own-tool.ts";
import type { View } from "./restart-report.ts";

export interface Restartable {
  /** Resolves with the failure, if there is one, and with what the client last knew. */
  restart(
    force: boolean,
    byGuest: boolean,
  ): Promise<{ failure?: Failure | undefined; before: Catalog; after: Catalog }>;
  view(): View;
}

export const restartServer = (proxy: Restartable): OwnTool =>
  defineTool({
    name: "restart_server",
    description: "Rebuild and restart the MCP server to load code changes. Reports what changed, or why it failed.",
    input: v.strictObject({ force: v.optional(described(v.boolean(), "Do not wait for open calls to finish")) }),
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
    async run({ force }, { byGuest = false }) {
      const startedAt = performance.now();
      // The report's code loads while the server starts.
      const [{ failure, before, after }, { restartReport }] = await Promise.all([
        proxy.restart(force ?? false, byGuest),
        import("./restart-report.ts"),
      ]);
      if (failure) throw new Failure(`Failed to restart child server: ${failure.report}`);
      return [
        "Child MCP server restarted successfully. New capabilities have been loaded.",
        `It took ${formatDuration(performance.now() - startedAt)}.`,
        ...restartReport(before, after, proxy.view()),
      ].join("\n");
    },
  });
