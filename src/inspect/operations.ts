/** The inspector's operations, shared by the command line, sessions and `inspect mcp`. */

import type { CompleteRequestParams } from "@modelcontextprotocol/client";
import { Failure } from "../base/failure.ts";
import { asObject, type JsonObject } from "../base/record.ts";
import { plainText } from "../base/text.ts";
import { itemsOf } from "../catalog/catalog.ts";
import { TRAITS } from "../mcp/era.ts";
import type { ListName } from "../mcp/methods.ts";
import { listAll, RpcError } from "../mcp/requests.ts";
import type { TaskClient } from "../mcp/tasks.ts";
import type { Pair } from "./pairs.ts";

/** The server that an operation runs on. */
export interface InspectedServer extends TaskClient {
  /** Whether arguments marked `x-mcp-header` travel as headers. */
  sendsHeaders: boolean;
  /** Shows a line beside the result. */
  show(line: string): void;
  /** Cancels the time limit, so that a result already received is not lost to a timeout. */
  clearTimeLimit(): void;
}

export type Operation = (server: InspectedServer) => Promise<JsonObject>;

/** A result that the server gave and that clients would not accept. */
export class InvalidResult extends Failure {
  constructor(
    message: string,
    readonly result: JsonObject,
    details: Partial<Pick<Failure, "evidence" | "remedy">>,
  ) {
    super(message, details);
  }
}

export const serverInfo: Operation = async ({ serverDescription }) => ({ ...serverDescription });

/** Why the protocol forbids this client to list or call `tool`, if it does. */
export async function exclusionReason(
  { sendsHeaders }: InspectedServer,
  tool: JsonObject,
): Promise<string | undefined> {
  if (!sendsHeaders) return undefined;
  const [mark] = (await import("../catalog/header-marks.ts")).invalidMarks(tool.inputSchema);
  const where = `/inputSchema${mark?.path}`;
  return mark && `HTTP clients must leave out the tool '${tool.name}': x-mcp-header at ${where} ${mark.problem}.`;
}

export const list =
  (name: ListName): Operation =>
  async (server) => {
    const result = await listAll(server.request, name);
    if (name !== "tools" || !server.sendsHeaders) return result;
    const tools: JsonObject[] = [];
    for (const tool of itemsOf(result, name)) {
      const exclusion = await exclusionReason(server, tool);
      if (exclusion) server.show(plainText(exclusion));
      else tools.push(tool);
    }
    return { ...result, tools };
  };

export const request =
  (method: string, params: JsonObject | undefined): Operation =>
  (server) =>
    server.request(method, params);

export const readResource =
  (uri: string): Operation =>
  async ({ request, serverDescription, show }) => {
    const result = await request("resources/read", { uri });
    if (!asObject(serverDescription.capabilities.extensions)["io.modelcontextprotocol/skills"]) return result;
    const mismatches = await (await import("./skills.ts")).skillMismatches(request, uri, result).catch((error) => {
      if (!(error instanceof RpcError)) throw error;
      show(plainText(`skills/list failed, so the result was not verified: ${error.message}`));
      return [];
    });
    if (mismatches.length === 0) return result;
    throw new InvalidResult(`${uri} differs from its entry in skills/list, so hosts refuse the skill.`, result, {
      evidence: mismatches.join("\n"),
      remedy: "Make the entry from the same bytes that resources/read gives.",
    });
  };

export const getPrompt = (name: string, args: JsonObject = {}): Operation =>
  request("prompts/get", { name, arguments: args });

/** `ref` is a prompt's name or a resource template. `known` holds the arguments that are already chosen. */
export function complete(ref: string, { key, value }: Pair, known: Record<string, string>): Operation {
  return request("completion/complete", {
    ref: /:\/|\{/.test(ref) ? { type: "ref/resource", uri: ref } : { type: "ref/prompt", name: ref },
    argument: { name: key, value },
    context: Object.keys(known).length > 0 ? { arguments: known } : undefined,
  } satisfies CompleteRequestParams);
}

/** The stateless era has no ping. */
export const ping: Operation = async ({ era, request }) =>
  TRAITS[era].hasSession ? request("ping") : request("server/discover").then(() => ({}));
