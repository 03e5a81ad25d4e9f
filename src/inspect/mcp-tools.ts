import type { ToolAnnotations } from "@modelcontextprotocol/server";
import * as v from "valibot";
import { anyObject } from "../base/any-object.ts";
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { defineTool, described, type OwnTool, READ_ONLY } from "../mcp/own-tool.ts";
import { callTool } from "./call-tool.ts";
import type { Inspector } from "./inspector.ts";
import * as operations from "./operations.ts";

const noArguments = v.object({});
const nameAndArguments = (what: string) =>
  v.object({
    name: described(v.string(), `The ${what}'s name`),
    arguments: v.optional(described(anyObject, `The ${what}'s arguments`)),
  });

const timed =
  (operation: operations.Operation, present: (result: JsonObject, ms: number) => JsonObject): operations.Operation =>
  async (server) => {
    const startedAt = performance.now();
    const result = await operation(server);
    return present(result, Math.round(performance.now() - startedAt));
  };

/** The inspector's operations as the tools of `inspect mcp`. */
export function inspectorTools(inspector: Inspector): OwnTool[] {
  const tool = <Input>(
    name: string,
    description: string,
    input: v.GenericSchema<unknown, Input>,
    operation: (input: Input) => operations.Operation,
    annotations: ToolAnnotations = READ_ONLY,
  ) =>
    defineTool({
      name,
      description,
      input,
      annotations,
      run: (given, { signal }) =>
        inspector.run(operation(given), signal).then(
          (result) => stringifyExact(result, 2),
          (error) => {
            if (!(error instanceof operations.InvalidResult)) throw inspector.explain(error);
            throw new Failure(error.report, { evidence: `The result: ${stringifyExact(error.result, 2)}` });
          },
        ),
    });

  return [
    tool("list_tools", "List the server's tools", noArguments, () => operations.list("tools")),
    tool(
      "call_tool",
      "Call one of the server's tools",
      nameAndArguments("tool"),
      ({ name, arguments: args }) =>
        timed(callTool(name, args), (result, ms) => ({
          result,
          metadata: { duration_ms: ms, tool_name: name },
        })),
      { readOnlyHint: false, destructiveHint: true, openWorldHint: true },
    ),
    tool("list_resources", "List the server's resources", noArguments, () => operations.list("resources")),
    tool(
      "read_resource",
      "Read a resource",
      v.object({ uri: described(v.string(), "The resource's URI") }),
      ({ uri }) => operations.readResource(uri),
    ),
    tool("list_prompts", "List the server's prompts", noArguments, () => operations.list("prompts")),
    tool("get_prompt", "Get a prompt", nameAndArguments("prompt"), ({ name, arguments: args }) =>
      operations.getPrompt(name, args),
    ),
    tool("get_server_info", "Show the server's identity and capabilities", noArguments, () => operations.serverInfo),
    tool("ping", "Check that the server answers", noArguments, () =>
      timed(operations.ping, (_, ms) => ({ success: true, latency_ms: ms })),
    ),
  ];
}
