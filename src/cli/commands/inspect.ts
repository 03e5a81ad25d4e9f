import { Failure, messageOf } from "../../base/failure.ts";
import type { Host } from "../../base/host.ts";
import { isObject, type JsonObject } from "../../base/record.ts";
import {
  outputOptions,
  replyOptions,
  saveOptions,
  serverOptions,
  sessionOptions,
} from "../../config/inspect-options.ts";
import { type Options, text, type Values } from "../../config/option.ts";
import { callTool } from "../../inspect/call-tool.ts";
import * as operations from "../../inspect/operations.ts";
import { readPair, stringArguments } from "../../inspect/pairs.ts";
import { parseExact } from "../../jsonrpc/exact.ts";
import type { ListName } from "../../mcp/methods.ts";
import { type Command, command, type Positional } from "../command.ts";
import { inspectOnce, type OneShotInvocation } from "../inspect-run.ts";

/** JSON that is given as it is, in a file as `@path`, or on stdin as `-`. */
async function jsonObject(given: string | undefined, what: string, host: Host): Promise<JsonObject | undefined> {
  if (given === undefined) return undefined;
  const source = given === "-" || given.startsWith("@") ? await host.readInput(given.replace(/^@/, "")) : given;
  try {
    const value = parseExact(source);
    if (isObject(value)) return value;
    throw new Error("expected an object");
  } catch (error) {
    throw new Failure(`Invalid JSON ${what}: ${messageOf(error)}`);
  }
}

const jsonOption = (short: string, what: string) =>
  text({ short, hint: "json|@file|-", description: `${what} as a JSON object, or in a file, or on stdin` });
const pairs = (description: string): Positional => ({ name: "key=value", description, optional: true, variadic: true });

interface OneShot<Table extends Options> {
  description: string;
  examples: string[];
  options?: Table;
  positionals?: Positional[];
  operation(
    positionals: [string, ...string[]],
    options: Values<Table>,
    host: Host,
  ): operations.Operation | Promise<operations.Operation>;
}

const oneShot =
  <Table extends Options>({ description, examples, options, positionals, operation }: OneShot<Table>) =>
  async (): Promise<Command> =>
    command({
      meta: { description },
      options: { ...options, ...serverOptions, ...sessionOptions, ...replyOptions, ...outputOptions },
      positionals,
      serverCommand: "after --",
      jsonErrors: true,
      examples: examples.map(
        (example) => `reloaderoo inspect ${example}${/--(session|url)/.test(example) ? "" : " -- node server.js"}`,
      ),
      run: (invocation) =>
        inspectOnce(invocation as OneShotInvocation, async () =>
          operation(invocation.positionals as [string], invocation.options as Values<Table>, invocation.host),
        ),
    });

const listCommand = (name: ListName, word: string) =>
  oneShot({
    description: `List the ${word}, from every page`,
    examples: [`list-${word} --pretty`],
    operation: () => operations.list(name),
  });

const mcp = command({
  meta: { description: "Serve these operations as MCP tools, on one long-lived server" },
  options: { ...serverOptions, ...replyOptions },
  serverCommand: "after --",
  examples: ["reloaderoo inspect mcp -- node server.js"],
  async run(invocation) {
    await (await import("../../app/inspector-server.ts")).serveInspectorTools(invocation);
    return 0;
  },
});

export const inspect = command({
  meta: { description: "Ask a server one thing and print the answer as JSON" },
  examples: [
    "reloaderoo inspect list-tools --pretty -- node server.js",
    "reloaderoo inspect call-tool greet name=Ada --session api -- node server.js",
    "reloaderoo inspect server-info --url http://localhost:3000/mcp",
  ],
  subCommands: {
    "server-info": oneShot({
      description: "Show the server's identity, protocol version and capabilities",
      examples: ["server-info"],
      operation: () => operations.serverInfo,
    }),
    "list-tools": listCommand("tools", "tools"),
    "call-tool": oneShot({
      description: "Call a tool. Exits with 5 if the tool reports an error",
      examples: [
        "call-tool add a=1 b=2 label=007",
        `call-tool greet --params '{"name":"Ada"}'`,
        "call-tool count --session api",
      ],
      positionals: [
        { name: "name", description: "The tool's name" },
        pairs("An argument, converted by the tool's schema. key:=json gives raw JSON"),
      ],
      options: { params: jsonOption("p", "The arguments"), ...saveOptions },
      operation: async ([name, ...words], { params }, host) =>
        callTool(name, await jsonObject(params, "parameters", host), words.map(readPair)),
    }),
    "list-resources": listCommand("resources", "resources"),
    "list-templates": listCommand("resourceTemplates", "templates"),
    "read-resource": oneShot({
      description: "Read a resource",
      examples: ["read-resource file:///notes.txt"],
      positionals: [{ name: "uri", description: "The resource's URI" }],
      options: saveOptions,
      operation: ([uri]) => operations.readResource(uri),
    }),
    "list-prompts": listCommand("prompts", "prompts"),
    "get-prompt": oneShot({
      description: "Get a prompt",
      examples: ["get-prompt welcome name=Ada"],
      positionals: [{ name: "name", description: "The prompt's name" }, pairs("An argument")],
      options: { args: jsonOption("a", "The arguments"), ...saveOptions },
      async operation([name, ...words], { args }, host) {
        const base = await jsonObject(args, "arguments", host);
        return operations.getPrompt(name, { ...base, ...stringArguments(words.map(readPair)) });
      },
    }),
    complete: oneShot({
      description: "Ask for completions of an argument of a prompt or a resource template",
      examples: ["complete welcome name=A", "complete 'repo://{owner}/{name}' name=re owner=ada"],
      positionals: [
        { name: "ref", description: "The prompt's name, or the resource template" },
        { name: "argument=start", description: "The argument to complete, and what has been typed of it" },
        pairs("An argument that is already chosen"),
      ],
      operation: ([ref, wanted = "", ...known]) =>
        operations.complete(
          ref,
          readPair(wanted.includes("=") ? wanted : `${wanted}=`),
          stringArguments(known.map(readPair)),
        ),
    }),
    ping: oneShot({
      description: "Check that the server answers",
      examples: ["ping"],
      operation: () => operations.ping,
    }),
    request: oneShot({
      description: "Send any request",
      examples: [`request logging/setLevel --params '{"level":"debug"}'`],
      positionals: [{ name: "method", description: "The JSON-RPC method" }],
      options: { params: jsonOption("p", "The params"), ...saveOptions },
      operation: async ([method], { params }, host) =>
        operations.request(method, await jsonObject(params, "parameters", host)),
    }),
    mcp: async () => mcp,
  },
});
