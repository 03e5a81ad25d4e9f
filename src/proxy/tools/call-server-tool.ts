import * as v from "valibot";
import { Failure } from "../../base/failure.ts";
import type { JsonObject } from "../../base/record.ts";
import { sameJson } from "../../catalog/canonical.ts";
import { anyObject, described } from "../../mcp/own-tool.ts";
import type { Passage } from "../toolbox.ts";

export const CALL_SERVER_TOOL = "call_server_tool";

/** It refuses tools that the client already knows, so that it cannot be used to get round their permissions. */
export const callServerTool = (
  tools: () => { now: JsonObject[]; firstListed: JsonObject[] | undefined; prefix: string },
): Passage<{ name: string }> => ({
  name: CALL_SERVER_TOOL,
  description: "Call a server tool that was added or changed after your tool list was loaded.",
  input: v.strictObject({
    name: described(v.string(), "The tool's name"),
    arguments: v.optional(described(anyObject, "The tool's arguments")),
  }),
  // It does whatever the tool behind it does.
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  target({ name: shown }) {
    const { now, firstListed = now, prefix } = tools();
    const name = shown.startsWith(prefix) ? shown.slice(prefix.length) : shown;
    const named = (tool: JsonObject) => tool.name === name;
    const tool = now.find(named);
    if (!tool) throw new Failure(`The server has no tool named '${shown}'.`);
    if (!sameJson(tool, firstListed.find(named))) return name;
    throw new Failure(`'${prefix}${name}' has not changed since the tools were first listed. Call it directly.`);
  },
});
