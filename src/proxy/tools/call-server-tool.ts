import * as v from "valibot";
import { anyObject } from "../../base/any-object.ts";
import { Failure } from "../../base/failure.ts";
import type { JsonObject } from "../../base/record.ts";
import { linesThatFit, MAX_RESULT_CHARS, plural } from "../../base/text.ts";
import { indexOf } from "../../catalog/catalog.ts";
import { sameJson } from "../../jsonrpc/equality.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { ToolDescription } from "../../mcp/own-tool.ts";
import { withoutPrefix } from "./names.ts";

/** A tool of ours that turns into a call of one of the server's. */
export interface ForwardingTool<Input = unknown> extends ToolDescription<Input> {
  /** The server's name for the tool to call, or a text to answer with. */
  target(input: Input): { name: string } | { text: string };
}

/** With schemas for as many as fit, and the names of the rest. */
function describe(tools: JsonObject[], prefix: string): string {
  if (tools.length === 0) return "Your tool list is current: call the server's tools directly.";
  const lines = linesThatFit(tools, "first", MAX_RESULT_CHARS, ({ name, description, inputSchema }) =>
    stringifyExact({ name: prefix + name, description, inputSchema }),
  );
  const rest = tools.slice(lines.length).map(({ name }) => prefix + name);
  const more = `[${plural(rest.length, "more tool")}: ${linesThatFit(rest, "first", MAX_RESULT_CHARS / 4).join(", ")}]`;
  return ["These tools can be called through this one:", ...lines, ...(rest.length > 0 ? [more] : [])].join("\n");
}

/** It refuses tools that the client already knows, so that it cannot be used to get round their permissions. */
export const callServerTool = (
  tools: () => { now: JsonObject[]; firstListed: JsonObject[] | undefined; prefix: string },
): ForwardingTool<{ name?: string | undefined }> => ({
  name: "call_server_tool",
  description: "Call a server tool that is missing from your tool list or has changed. With no name, list those tools.",
  input: v.strictObject({ name: v.optional(v.string()), arguments: v.optional(anyObject) }),
  // It does whatever the tool behind it does.
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  target({ name: shown }) {
    const { now, firstListed = now, prefix } = tools();
    const first = indexOf("tools", firstListed);
    const isReachable = (tool: JsonObject) => !sameJson(tool, first.get(String(tool.name)));
    const listing = () => describe(now.filter(isReachable), prefix);
    if (!shown) return { text: listing() };
    const name = withoutPrefix(shown, prefix);
    const tool = now.find((each) => each.name === name);
    if (!tool) throw new Failure(`The server has no tool named '${shown}'.`, { remedy: listing() });
    if (isReachable(tool)) return { name };
    throw new Failure(`'${prefix}${name}' has not changed since the tools were first listed. Call it directly.`);
  },
});
