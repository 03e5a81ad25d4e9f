/** What the inspector can ask of a server, whatever carries the question and whoever puts it. */
import type { JsonObject } from "../base/record.ts";
import type { Era, Greeting, ListName } from "../mcp/era.ts";
import { listAll, type Requester } from "../mcp/requests.ts";

export interface Inspected {
  era: Era;
  greeting: Greeting;
  request: Requester;
}

export type Operation = (server: Inspected) => Promise<JsonObject>;

export const serverInfo: Operation = async ({ greeting }) => ({ ...greeting });

export const list =
  (name: ListName): Operation =>
  ({ request }) =>
    listAll(request, name);

export const callTool =
  (name: string, args: JsonObject | undefined): Operation =>
  ({ request }) =>
    request("tools/call", { name, arguments: args });

export const readResource =
  (uri: string): Operation =>
  ({ request }) =>
    request("resources/read", { uri });

export const getPrompt =
  (name: string, args: JsonObject | undefined): Operation =>
  ({ request }) =>
    request("prompts/get", { name, arguments: args });

/** The stateless era has no ping. */
export const ping: Operation = async ({ era, request }) =>
  era === "handshake" ? request("ping") : request("server/discover").then(() => ({}));
