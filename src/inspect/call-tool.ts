/** Calls a tool by its definition: converts the arguments, uses a task if required, and validates the output. */

import { Failure } from "../base/failure.ts";
import { asObject, isObject, type JsonObject } from "../base/record.ts";
import { plainText } from "../base/text.ts";
import { TIMED_OUT, within } from "../base/time.ts";
import { itemsOf } from "../catalog/catalog.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../jsonrpc/message.ts";
import { pagesOf, RpcError } from "../mcp/requests.ts";
import { callMaybeAsTask, takesTasks } from "../mcp/tasks.ts";
import { exclusionReason, type InspectedServer, InvalidResult, type Operation } from "./operations.ts";
import type { Pair } from "./pairs.ts";

/** How long a finished call waits for the tool's definition. */
const LISTING_TIMEOUT_MS = 2000;

/** Gives a tool's definition, or an "unknown tool" message. */
export type ToolFinder = (server: InspectedServer, name: string) => Promise<JsonObject | string>;

export async function unknownTool(name: string, names: string[]): Promise<string> {
  const { didYouMean } = await import("../base/nearest.ts");
  return `Unknown tool '${name}'.${didYouMean(name, names) || " See list-tools."}`;
}

/** It stops at the page that has the tool. */
const findInPages: ToolFinder = async ({ request }, name) => {
  let names: string[] = [];
  for await (const page of pagesOf(request, "tools")) {
    const tools = itemsOf(page, "tools");
    const tool = tools.find((each) => each.name === name);
    if (tool) return tool;
    names = names.concat(tools.map((each) => String(each.name)));
  }
  return unknownTool(name, names);
};

async function requireValidOutput({ name, outputSchema }: JsonObject, result: JsonObject): Promise<void> {
  if (!isObject(outputSchema) || result.isError === true) return;
  const refused = (what: string, evidence?: string) =>
    new InvalidResult(`The result of '${name}' ${what}, so clients refuse it.`, result, {
      evidence,
      remedy: "Return structuredContent that fits the schema, or change the schema.",
    });
  if (result.structuredContent === undefined)
    throw refused("lacks the structuredContent that its outputSchema promises");
  const found = (await import("./output-check.ts")).violations(outputSchema, result.structuredContent);
  if (found.length > 0) throw refused("breaks its outputSchema", found.join("\n"));
}

export const callTool =
  (name: string, args: JsonObject = {}, pairs: Pair[] = [], findTool = findInPages): Operation =>
  async (server) => {
    const listed = findTool(server, name);
    // A server that cannot list its tools may still run one.
    let arrived: JsonObject | string | undefined;
    const found = listed.then(
      (tool) => (arrived = tool),
      () => undefined,
    );
    const definition = () => arrived ?? within(found, LISTING_TIMEOUT_MS);

    let typed = args;
    if (pairs.length > 0) {
      const [tool, { typedArguments }] = await Promise.all([listed, import("./typed-arguments.ts")]);
      if (typeof tool === "string") throw new Failure(tool);
      typed = typedArguments(tool.inputSchema, pairs, args);
    }
    // Unless the definition decides how to call, the call does not wait for it.
    const known = server.sendsHeaders || takesTasks(server) ? asObject(await found) : {};
    const exclusion = await exclusionReason(server, known);
    if (exclusion) throw new Failure(exclusion);

    const result = await callMaybeAsTask(server, { name, arguments: typed }, known).catch(async (error) => {
      const refused = error instanceof RpcError && (error.code === INVALID_PARAMS || error.code === METHOD_NOT_FOUND);
      const remedy = refused && (await definition());
      throw typeof remedy === "string" ? Object.assign(error, { remedy }) : error;
    });
    server.clearTimeLimit();
    const tool = await definition();
    if (isObject(tool)) await requireValidOutput(tool, result);
    else if (tool === TIMED_OUT) server.show("tools/list went unanswered, so the result was not held to a schema.");
    else if (tool && result.isError === true && /not found|unknown tool/i.test(JSON.stringify(result.content ?? ""))) {
      server.show(plainText(tool));
    }
    return result;
  };
