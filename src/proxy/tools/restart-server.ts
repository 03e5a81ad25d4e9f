import * as v from "valibot";
import { Failure } from "../../base/failure.ts";
import { linesThatFit, plural } from "../../base/text.ts";
import { formatDuration } from "../../base/time.ts";
import type { Catalog } from "../../catalog/catalog.ts";
import { type Change, describeChange, diffCatalogs } from "../../catalog/diff.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { Era } from "../../mcp/era.ts";
import { defineTool, described, type OwnTool } from "../../mcp/own-tool.ts";

const MAX_REPORT_CHARS = 24_000;
const MAX_FINDINGS_CHARS = 6000;

export interface Restartable {
  /** Resolves with the failure, if there is one, and with what the client last knew. */
  restart(force: boolean): Promise<{ failure?: Failure | undefined; before: Catalog; after: Catalog }>;
  /** What the client cannot see until it connects again. */
  needsReconnect(): string[];
  /** The name under which the client can call tools that it has not listed, if it can. */
  passageName(): string | undefined;
  prefix(): string;
  /** The era of the connection. The stricter rules of the handshake era apply when it is unknown. */
  era(): Era | undefined;
}

const loadLint = () => import("../../catalog/lint.ts");

function describe(change: Change): string {
  const showSchema = change.list === "tools" && change.item;
  return (
    describeChange(change) + (showSchema ? `\n  inputSchema: ${stringifyExact(change.item?.inputSchema ?? null)}` : "")
  );
}

function report(changes: Change[]): string[] {
  if (changes.length === 0) return ["Tools, prompts and resources are unchanged."];
  const shown = linesThatFit(changes, "first", MAX_REPORT_CHARS, describe);
  const leftOut = changes.length - shown.length;
  return leftOut > 0 ? [...shown, `[${plural(leftOut, "more change")}: list again to see them]`] : shown;
}

/** A client drops such tools without a word, so the agent would look for the fault elsewhere. */
async function warnings(proxy: Restartable, catalog: Catalog): Promise<string[]> {
  const { describeFinding, dropsTools, lintCatalog } = await loadLint();
  const prefix = proxy.prefix();
  const findings = lintCatalog(catalog, proxy.era() ?? "handshake", { prefix }).filter(dropsTools);
  if (findings.length === 0) return [];
  const shown = linesThatFit(findings, "first", MAX_FINDINGS_CHARS, (each) =>
    describeFinding({ ...each, name: prefix + each.name }),
  );
  const leftOut = findings.length - shown.length;
  const rest = leftOut > 0 ? [`[${plural(leftOut, "more finding")}: run reloaderoo check to see them]`] : [];
  return ["Clients may drop tools because of these:", ...shown, ...rest];
}

export const restartServer = (proxy: Restartable): OwnTool =>
  defineTool({
    name: "restart_server",
    description: "Rebuild and restart the MCP server to load code changes. Reports what changed, or why it failed.",
    input: v.strictObject({ force: v.optional(described(v.boolean(), "Do not wait for open calls to finish")) }),
    annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: false },
    async run({ force }) {
      const startedAt = performance.now();
      // The lint loads while the server starts.
      const [{ failure, before, after }] = await Promise.all([proxy.restart(force ?? false), loadLint()]);
      if (failure) throw new Failure(`Failed to restart child server: ${failure.report}`);
      const changes = diffCatalogs(before, after).map((change) =>
        change.list === "tools" ? { ...change, name: proxy.prefix() + change.name } : change,
      );
      const lines = [
        "Child MCP server restarted successfully. New capabilities have been loaded.",
        `It took ${formatDuration(performance.now() - startedAt)}.`,
        ...report(changes),
        ...(await warnings(proxy, after)),
      ];
      const passage = proxy.passageName();
      if (passage && changes.some(({ list, item }) => list === "tools" && item)) {
        lines.push(`If your tool list has not caught up, reach new and changed tools through ${passage}.`);
      }
      const unseen = proxy.needsReconnect();
      if (unseen.length > 0) lines.push(`The client must reconnect to get: ${unseen.join(", ")}.`);
      return lines.join("\n");
    },
  });
