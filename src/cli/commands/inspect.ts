import { Failure, messageOf } from "../../base/failure.ts";
import { isObject, type JsonObject } from "../../base/record.ts";
import { whenAborted } from "../../base/time.ts";
import { outputOptions, targetOptions } from "../../config/inspect-options.ts";
import { type Options, text, type Values } from "../../config/option.ts";
import * as operations from "../../inspect/operations.ts";
import { parseExact, stringifyExact } from "../../jsonrpc/exact.ts";
import { CLIENT_INFO } from "../../mcp/client.ts";
import type { ListName } from "../../mcp/era.ts";
import { type Command, command, type Invocation, type Positional } from "../command.ts";
import { inspectorFor } from "../inspect-target.ts";

const EXIT_TOOL_ERROR = 5;

function jsonObject(source: string | undefined, what: string): JsonObject | undefined {
  if (source === undefined) return undefined;
  try {
    const value = parseExact(source);
    if (isObject(value)) return value;
    throw new Error("expected an object");
  } catch (error) {
    throw new Failure(`Invalid JSON ${what}: ${messageOf(error)}`);
  }
}

interface OneShot<Table extends Options> {
  description: string;
  example: string;
  options?: Table;
  positionals?: Positional[];
  operation(positionals: [string, ...string[]], options: Values<Table>): operations.Operation;
}

const oneShot =
  <Table extends Options>({ description, example, options, positionals, operation }: OneShot<Table>) =>
  async (): Promise<Command> =>
    command({
      meta: { description },
      options: { ...options, ...targetOptions, ...outputOptions },
      positionals,
      serverCommand: "after --",
      jsonErrors: true,
      examples: [`reloaderoo inspect ${example} -- node server.js`],
      async run(invocation) {
        const work = operation(invocation.positionals as [string], invocation.options as Values<Table>);
        const inspector = inspectorFor(invocation as Invocation<typeof targetOptions>);
        try {
          const result = await inspector.run(work, invocation.host.signal);
          invocation.host.stdout.write(`${stringifyExact(result, 2)}\n`);
          await inspector.close();
          return result.isError === true ? EXIT_TOOL_ERROR : 0;
        } catch (error) {
          // Closed first, so that the server's last words have arrived.
          await inspector.close();
          throw inspector.explain(error);
        }
      },
    });

const listing = (name: ListName, word: string) =>
  oneShot({
    description: `List the ${word}, from every page`,
    example: `list-${word}`,
    operation: () => operations.list(name),
  });

const mcp = command({
  meta: { description: "Serve these operations as MCP tools, on one long-lived server" },
  options: targetOptions,
  serverCommand: "after --",
  examples: ["reloaderoo inspect mcp -- node server.js"],
  async run(invocation) {
    const { host } = invocation;
    const inspector = inspectorFor(invocation);
    const [{ serveTools }, { inspectorTools }] = await Promise.all([
      import("../../mcp/tool-server.ts"),
      import("../../inspect/mcp-tools.ts"),
    ]);
    const served = serveTools({ input: host.stdin, output: host.stdout }, CLIENT_INFO, inspectorTools(inspector));
    await Promise.race([served, whenAborted(host.signal)]);
    await inspector.close();
    return 0;
  },
});

export const inspect = command({
  meta: { description: "Ask a server one thing and print the answer as JSON" },
  examples: ["reloaderoo inspect list-tools -- node server.js"],
  subCommands: {
    "server-info": oneShot({
      description: "Show the server's identity, protocol version and capabilities",
      example: "server-info",
      operation: () => operations.serverInfo,
    }),
    "list-tools": listing("tools", "tools"),
    "call-tool": oneShot({
      description: "Call a tool. Exits with 5 if the tool reports an error",
      example: `call-tool greet --params '{"name":"Ada"}'`,
      positionals: [{ name: "name", description: "The tool's name" }],
      options: { params: text({ short: "p", hint: "json", description: "The arguments as a JSON object" }) },
      operation: ([name], { params }) => operations.callTool(name, jsonObject(params, "parameters")),
    }),
    "list-resources": listing("resources", "resources"),
    "read-resource": oneShot({
      description: "Read a resource",
      example: "read-resource file:///notes.txt",
      positionals: [{ name: "uri", description: "The resource's URI" }],
      operation: ([uri]) => operations.readResource(uri),
    }),
    "list-prompts": listing("prompts", "prompts"),
    "get-prompt": oneShot({
      description: "Get a prompt",
      example: `get-prompt welcome --args '{"name":"Ada"}'`,
      positionals: [{ name: "name", description: "The prompt's name" }],
      options: { args: text({ short: "a", hint: "json", description: "The arguments as a JSON object" }) },
      operation: ([name], { args }) => operations.getPrompt(name, jsonObject(args, "arguments")),
    }),
    ping: oneShot({ description: "Check that the server answers", example: "ping", operation: () => operations.ping }),
    mcp: async () => mcp,
  },
});
