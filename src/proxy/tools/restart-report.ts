import { linesThatFit, MAX_RESULT_CHARS, plural } from "../../base/text.ts";
import { type Catalog, identityOf } from "../../catalog/catalog.ts";
import { costOf } from "../../catalog/cost.ts";
import { type Change, describeChange, diffCatalogs } from "../../catalog/diff.ts";
import { describeFinding } from "../../catalog/finding.ts";
import { dropsTools, lintCatalog } from "../../catalog/lint.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import { DEFAULT_ERA, type Era } from "../../mcp/era.ts";

const MAX_FINDINGS_CHARS = 6000;

/** How the client sees the server. */
export interface View {
  prefix: string;
  era: Era | undefined;
  /** The name under which the client can call tools that it has not listed, if it can. */
  forwardingTool?: string | undefined;
  /** What the client cannot see until it connects again. */
  unseen?: string[];
  /** Why lists could not be fetched. */
  problems: string[];
}

function describe(change: Change): string {
  const showSchema = change.list === "tools" && change.item;
  return (
    describeChange(change) + (showSchema ? `\n  inputSchema: ${stringifyExact(change.item?.inputSchema ?? null)}` : "")
  );
}

function report(changes: Change[]): string[] {
  if (changes.length === 0) return ["Tools, prompts and resources are unchanged."];
  const shown = linesThatFit(changes, "first", MAX_RESULT_CHARS, describe);
  const leftOut = changes.length - shown.length;
  return leftOut > 0 ? [...shown, `[${plural(leftOut, "more change")}: list again to see them]`] : shown;
}

/** Only the tools that changed are estimated, so that a large catalogue does not slow the reload. */
function tokenChange(before: Catalog, after: Catalog, changes: Change[]): string[] {
  const changed = new Set(changes.filter(({ list }) => list === "tools").map(({ name }) => name));
  if (changed.size === 0) return [];
  const tokensIn = ({ tools }: Catalog) =>
    costOf(tools.filter((tool) => changed.has(identityOf("tools", tool)))).estimatedTokens;
  const growth = tokensIn(after) - tokensIn(before);
  if (growth === 0) return [];
  return [`The tools now take an estimated ${plural(Math.abs(growth), growth > 0 ? "more token" : "fewer token")}.`];
}

/** A client drops such tools silently, so the agent would look for the fault elsewhere. */
function warnings(catalog: Catalog, { era, prefix }: View): string[] {
  const findings = lintCatalog(catalog, era ?? DEFAULT_ERA, { prefix }).filter(dropsTools);
  if (findings.length === 0) return [];
  const shown = linesThatFit(findings, "first", MAX_FINDINGS_CHARS, (each) =>
    describeFinding({ ...each, name: prefix + each.name }),
  );
  const leftOut = findings.length - shown.length;
  const rest = leftOut > 0 ? [`[${plural(leftOut, "more finding")}: run reloaderoo check to see them]`] : [];
  return ["Clients may drop tools because of these:", ...shown, ...rest];
}

/** Most edits leave the tools as they were, and a large catalogue takes as long to lint as to start. */
const linted = new WeakMap<Catalog["tools"], { prefix: string; warnings: string[] }>();

/** What a reload changed, and what the client may miss of it. */
export function restartReport(before: Catalog, after: Catalog, took: string, view: View): string {
  const { prefix, forwardingTool, unseen = [] } = view;
  const differences = diffCatalogs(before, after);
  const changes = differences.map((change) =>
    change.list === "tools" ? { ...change, name: prefix + change.name } : change,
  );
  const known = changes.length === 0 && linted.get(before.tools);
  const found =
    known && known.prefix === prefix && before.tools.length === after.tools.length
      ? known.warnings
      : warnings(after, view);
  linted.set(after.tools, { prefix, warnings: found });
  const summary = changes.length === 0 && view.problems.length > 0 ? [] : report(changes);
  const lines = [
    "Child MCP server restarted successfully. New capabilities have been loaded.",
    `It took ${took}.`,
    ...view.problems.map((problem) => `But the new server's ${problem}`),
    ...summary,
    ...tokenChange(before, after, differences),
    ...found,
  ];
  if (forwardingTool && changes.some(({ list, item }) => list === "tools" && item)) {
    lines.push(`If your tool list has not caught up, reach new and changed tools through ${forwardingTool}.`);
  }
  if (unseen.length > 0) lines.push(`The client must reconnect to get: ${unseen.join(", ")}.`);
  return lines.join("\n");
}
