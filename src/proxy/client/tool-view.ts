import { Failure } from "../../base/failure.ts";
import type { JsonObject } from "../../base/record.ts";
import { stringifyExact } from "../../jsonrpc/exact.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { ClientHandshake } from "../../mcp/client-handshake.ts";
import type { Call } from "../../mcp/client-link.ts";
import { errorResult, listing, type OwnTool, readArguments, serveCall, textResult } from "../../mcp/own-tool.ts";
import type { ProxyContext } from "../context.ts";
import { callServerTool, type ForwardingTool } from "../tools/call-server-tool.ts";
import { getServerLogs } from "../tools/get-server-logs.ts";
import { CLASH_PREFIX, shownName, withoutPrefix } from "../tools/names.ts";
import { restartServer } from "../tools/restart-server.ts";
import type { CatalogCache } from "../upstream/catalog-cache.ts";
import { KnownLists } from "./known-lists.ts";

export interface ToolsContext extends ProxyContext {
  catalog: CatalogCache;
  /** Restarts the server, and describes what has changed from `known`. */
  restart(force: boolean, known: KnownLists): Promise<string>;
}

type ProxyTool = OwnTool | ForwardingTool;

/** The tools as one editor sees them: the server's under the prefix, then ours under names that do not clash. */
export class ToolView {
  readonly known = new KnownLists();
  private readonly builtIn: Record<"all" | "restart" | "none", ProxyTool[]>;
  private firstList: JsonObject[] | undefined;
  private readonly sent = new Map<unknown, { tool: JsonObject; generation: number }>();
  private preparedCall: Call | undefined;

  constructor(
    private readonly context: ToolsContext,
    private readonly handshake: ClientHandshake,
  ) {
    const restart = restartServer((force) => context.restart(force, this.known));
    const forwarding = callServerTool(() => ({
      now: context.catalog.current.tools,
      firstListed: this.firstList,
      prefix: this.prefix,
    }));
    this.builtIn = { all: [restart, getServerLogs(context.ring), forwarding], restart: [restart], none: [] };
  }

  /** A tool's definition as the client first got it, in any list, and the server that there was then. */
  firstSent(name: string) {
    return this.sent.get(withoutPrefix(name, this.prefix));
  }

  get prefix(): string {
    return this.context.settings().prefix;
  }

  /** The name under which the client can call tools that it has not listed, if it can. */
  get forwardingTool(): string | undefined {
    const tool = this.offered().find((each) => "target" in each);
    return tool && this.shown(tool);
  }

  /** The tool that we run ourselves for this call, if any. */
  ownToolFor(call: Call): OwnTool | undefined {
    const tool = this.find(call.toolName);
    return tool && "run" in tool ? tool : undefined;
  }

  /** A name like one of ours may be the server's, so its list must be current. Only once, or a server could stall us. */
  prepare(call: Call): Promise<unknown> | undefined {
    if (!this.mayBeOurs(call.toolName)) return undefined;
    const wait = this.preparedCall === call ? undefined : this.context.catalog.refresh(["tools"]);
    this.preparedCall = wait && call;
    return wait;
  }

  /** The request as the server should see it, or nothing if one of our tools answers it. */
  translate(call: Call, serverFailure: Failure | undefined): JsonText | undefined {
    const { prefix, handshake } = this;
    const name = call.toolName;
    const tool = this.find(name);
    const renamed = (request: JsonText, to: string) => request.with(["params", "name"], JSON.stringify(to));
    if (!tool) return prefix && name?.startsWith(prefix) ? renamed(call.json, withoutPrefix(name, prefix)) : call.json;
    if ("run" in tool) return void serveCall(tool, call, handshake.effectiveEra);
    try {
      if (serverFailure) throw serverFailure;
      const target = tool.target(readArguments(tool, call));
      if ("text" in target) return void call.answer(handshake.result(call, textResult(target.text)));
      const inner = call.json.child("params", "arguments")?.source("arguments") ?? "{}";
      return renamed(call.json.with(["params", "arguments"], inner), target.name);
    } catch (error) {
      return void call.answer(handshake.result(call, errorResult(Failure.from(error).report)));
    }
  }

  /** A page of the server's tools as the client should see it. Ours go on the first. */
  present(response: JsonText, isFirstPage: boolean): JsonText {
    const { prefix } = this;
    const { catalog, events } = this.context;
    const { current, generation } = catalog;
    if (isFirstPage) this.firstList ??= current.tools;
    for (const tool of isFirstPage ? current.tools : [])
      if (!this.sent.has(tool.name)) this.sent.set(tool.name, { tool, generation });
    const ours = isFirstPage ? this.offered() : [];
    const theirs = response.child("result", "tools");
    if ((ours.length === 0 && !prefix) || theirs?.firstChar !== "[") return response;
    if (prefix) events.emit.toolsPrefixed?.({ prefix });
    const members = [
      (prefix ? theirs.withPrefixes("name", prefix) : theirs).toString().slice(1, -1).trim(),
      ...ours.map((tool) => stringifyExact({ ...listing(tool), name: this.shown(tool) })),
    ];
    return response.with(["result", "tools"], `[${members.filter(Boolean).join(",")}]`);
  }

  private offered(): ProxyTool[] {
    const { devTools, extraTools } = this.context.settings();
    return [...this.builtIn[devTools], ...extraTools];
  }

  private shown({ name }: ProxyTool): string {
    return shownName(name, this.prefix, this.context.catalog.current);
  }

  /** Every call asks this, so it does not look at the server's list. */
  private mayBeOurs(name: string | undefined): boolean {
    const { prefix, extraTools } = this.context.settings();
    if (!name?.startsWith(prefix)) return false;
    const bare = withoutPrefix(withoutPrefix(name, prefix), CLASH_PREFIX);
    const isNamed = (tool: ProxyTool) => tool.name === bare;
    return this.builtIn.all.some(isNamed) || extraTools.some(isNamed);
  }

  private find(name: string | undefined): ProxyTool | undefined {
    return this.mayBeOurs(name) ? this.offered().find((tool) => this.shown(tool) === name) : undefined;
  }
}
