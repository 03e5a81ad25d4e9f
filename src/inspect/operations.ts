/** What the inspector can ask of a server, whatever carries the question and whoever puts it. */
import { Failure } from "../base/failure.ts";
import type { JsonObject } from "../base/record.ts";
import { fetchList } from "../catalog/catalog.ts";
import { INVALID_PARAMS, METHOD_NOT_FOUND } from "../jsonrpc/message.ts";
import type { Era, Greeting, ListName } from "../mcp/era.ts";
import { listAll, type Requester, RpcError } from "../mcp/requests.ts";
import type { Pair } from "./pairs.ts";

export interface Inspected {
  era: Era;
  greeting: Greeting;
  request: Requester;
  /** Shows a line beside the result. */
  show(line: string): void;
}

export type Operation = (server: Inspected) => Promise<JsonObject>;

export const serverInfo: Operation = async ({ greeting }) => ({ ...greeting });

export const list =
  (name: ListName): Operation =>
  ({ request }) =>
    listAll(request, name);

export const request =
  (method: string, params: JsonObject | undefined): Operation =>
  (server) =>
    server.request(method, params);

/** What to say of a tool that `tools` does not have. */
async function unknownTool(name: string, tools: JsonObject[]): Promise<string | undefined> {
  const names = tools.map((tool) => String(tool.name));
  if (names.includes(name)) return undefined;
  const { didYouMean } = await import("../base/nearest.ts");
  return `Unknown tool '${name}'.${didYouMean(name, names) || " See list-tools."}`;
}

/** The tools are listed only to type `pairs`, or to explain a failure. */
export const callTool =
  (name: string, args: JsonObject | undefined, pairs: Pair[] = []): Operation =>
  async ({ request, show }) => {
    if (pairs.length > 0) {
      const [tools, { typedArguments }] = await Promise.all([
        fetchList(request, "tools"),
        import("./typed-arguments.ts"),
      ]);
      const tool = tools.find((each) => each.name === name);
      if (!tool) throw new Failure((await unknownTool(name, tools)) as string);
      return request("tools/call", { name, arguments: typedArguments(tool.inputSchema, pairs, args) });
    }
    const hint = () =>
      fetchList(request, "tools").then(
        (tools) => unknownTool(name, tools),
        () => undefined,
      );
    const result = await request("tools/call", { name, arguments: args ?? {} }).catch(async (error) => {
      const refused = error instanceof RpcError && (error.code === INVALID_PARAMS || error.code === METHOD_NOT_FOUND);
      const remedy = refused && (await hint());
      throw remedy ? error.withRemedy(remedy) : error;
    });
    const remedy =
      result.isError === true && /not found|unknown tool/i.test(JSON.stringify(result.content ?? "")) && (await hint());
    if (remedy) show(remedy);
    return result;
  };

export const readResource = (uri: string): Operation => request("resources/read", { uri });

export const getPrompt = (name: string, args: JsonObject | undefined): Operation =>
  request("prompts/get", { name, arguments: args ?? {} });

/** `ref` is a prompt's name or a resource template. `known` holds the arguments that are already chosen. */
export function complete(ref: string, { key, value }: Pair, known: Record<string, string>): Operation {
  return request("completion/complete", {
    ref: /:\/|\{/.test(ref) ? { type: "ref/resource", uri: ref } : { type: "ref/prompt", name: ref },
    argument: { name: key, value },
    context: Object.keys(known).length > 0 ? { arguments: known } : undefined,
  });
}

/** The stateless era has no ping. */
export const ping: Operation = async ({ era, request }) =>
  era === "handshake" ? request("ping") : request("server/discover").then(() => ({}));
