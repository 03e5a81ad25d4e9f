import type { Failure } from "../../base/failure.ts";
import { asObject } from "../../base/record.ts";
import { VERSION } from "../../base/version.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import { errorFor, type Id, INTERNAL_ERROR, isError, resultFor } from "../../jsonrpc/message.ts";
import type { StandIn } from "../../mcp/client-handshake.ts";
import type { Call } from "../../mcp/client-link.ts";
import { announcedKinds, needsReconnect, withListChanged } from "../../mcp/description.ts";
import { eraOpenedBy, uncached } from "../../mcp/era.ts";
import { listNamedBy, requestKindOf } from "../../mcp/methods.ts";
import { errorResult, serveCall } from "../../mcp/own-tool.ts";
import type { LastStart } from "../last-start.ts";
import type { Upstream } from "../upstream/upstream.ts";
import { Client, type ClientContext } from "./client.ts";
import { asksForFirstPage, ListView } from "./list-view.ts";
import { SchemaNotes } from "./schema-notes.ts";
import { type ToolsContext, ToolView } from "./tool-view.ts";

/** What a client sends as it connects, besides its lists, and will not wait long for. */
const CONNECTING = new Set(["initialize", "server/discover", "subscriptions/listen", "logging/setLevel"]);

export interface EditorContext extends ClientContext, ToolsContext {
  /** All that share its connection to the server. */
  clients(): Client[];
  /** Whether the very first start has yet to succeed or fail. */
  isFirstStart(): boolean;
  /** Why that start has not answered. */
  explainWait(waitedMs: number): Failure;
  /** Puts each waiting request to `answerDuringReload` again. */
  answerWithoutServer(): void;
}

/**
 * An editor or a coding agent, which stays connected across reloads. It is given our own tools, the prefix and news of
 * each reload. When no server can answer, we answer in its place, because a client that gets an error may disconnect.
 */
export class EditorClient extends Client<EditorContext> {
  readonly priority = 1;
  private readonly tools = new ToolView(this.context, this.handshake);
  private readonly lists = new ListView(this.context.catalog, this.tools, this.handshake);
  private readonly schemaNotes = new SchemaNotes(this.context.catalog, this.tools);
  private handshakeTimer: NodeJS.Timeout | undefined;
  private hasTimedOut = false;
  private cached: { lastStart: LastStart | undefined } | undefined;

  /** Not while it is silent and a terminal uses the server: it would get messages of a session that it never opened. */
  get isListening(): boolean {
    return (this.context.primary()?.priority ?? this.priority) >= this.priority;
  }

  protected override onRequest(): void {
    if (this.handshakeTimer || !this.context.isFirstStart()) return;
    this.handshakeTimer = setTimeout(() => {
      this.hasTimedOut = true;
      this.context.answerWithoutServer();
    }, this.context.settings().handshakeTimeout).unref();
  }

  wireIdOf(call: Call): Id | undefined {
    return call.id;
  }

  override prepare(call: Call): Promise<unknown> | undefined {
    return this.tools.prepare(call);
  }

  override translate(call: Call, serverFailure: Failure | undefined): JsonText | undefined {
    return this.tools.translate(call, serverFailure);
  }

  override isForOwnTool(call: Call): boolean {
    return this.tools.ownToolFor(call) !== undefined;
  }

  /** Lists still work, so that a typo does not cost the client its tools. */
  override acceptsOutdated({ method }: Call): boolean {
    return listNamedBy(method) !== undefined || !requestKindOf(method);
  }

  override answerDuringReload(call: Call): boolean {
    const { handshake, context } = this;
    const { method } = call;
    const isFirstStart = context.isFirstStart();
    const ownTool = this.tools.ownToolFor(call);
    if (isFirstStart && this.hasTimedOut && (CONNECTING.has(method) || listNamedBy(method)))
      this.serverUnavailable(call, context.explainWait(context.settings().handshakeTimeout));
    else if (method === "ping" && handshake.hasSession && !handshake.unanswered) call.answer(resultFor(call.json, {}));
    // Until the first start is over, the server may turn out to have a tool of the same name.
    else if ((!isFirstStart || this.hasTimedOut) && ownTool) void serveCall(ownTool, call, handshake.effectiveEra);
    else return false;
    return true;
  }

  override answered(call: Call, original: JsonText, upstream?: Upstream): void {
    const { method } = call;
    const response = uncached(method, original);
    const list = listNamedBy(method);
    if (method === "tools/call") this.schemaNotes.answer(call, response);
    else if (list) this.lists.relay(call, list, response, upstream?.handshake.description);
    else if (isError(response)) super.answered(call, response);
    else if (eraOpenedBy(method)) {
      const kinds = announcedKinds(asObject(response.get("result", "capabilities")));
      const promise = (json: JsonText, kind: string) =>
        json.with(["result", "capabilities", kind, "listChanged"], "true");
      super.answered(call, kinds.reduce(promise, response));
    } else {
      this.subscriptions.remember(call);
      call.answer(response);
    }
  }

  /** Lists are given as they last were, settings are accepted for the next server, and the rest gets the reason. */
  override serverUnavailable(call: Call, failure: Failure): void {
    const { handshake, subscriptions } = this;
    const { method } = call;
    const list = listNamedBy(method);
    if (call.settled) return;
    if (list && asksForFirstPage(call)) this.lists.answerFromCache(call, list, this.lastStart?.catalog);
    else if (eraOpenedBy(method)) handshake.answerAlone(call, failure, this.standIn(failure));
    else if (method === "subscriptions/listen") {
      handshake.assume(this.standIn(undefined).description);
      subscriptions.listen(call, undefined);
    } else if (handshake.hasSession && (method === "ping" || subscriptions.remember(call)))
      call.answer(handshake.result(call, {}));
    else this.reject(call, failure);
  }

  /** A model is shown a tool's failed result, but often not a protocol error. */
  override reject(call: Call, failure: Failure): void {
    const { method, json } = call;
    const isToolCall = method === "tools/call" && !json.has("params", "task");
    if (isToolCall) call.answer(this.handshake.result(call, errorResult(failure.report)));
    else if (eraOpenedBy(method)) super.reject(call, failure);
    else call.answer(errorFor(json, INTERNAL_ERROR, failure.report));
  }

  override limits(upstream: Upstream | undefined) {
    const [advertised, now] = [this.handshake.advertised, upstream?.handshake.description];
    return {
      forwardingTool: this.tools.forwardingTool,
      unseen: advertised && now ? needsReconnect(advertised, now) : [],
    };
  }

  /** Of an earlier run. It is read only when there is no server to ask. */
  private get lastStart(): LastStart | undefined {
    this.cached ??= { lastStart: this.context.lastStart.load() };
    return this.cached.lastStart;
  }

  /** The last good start's description, or else our own. It has every list, or a mended server's would stay hidden. */
  private standIn(failure: Failure | undefined): StandIn {
    const { forwardingTool } = this.tools;
    const way = forwardingTool
      ? ` If its tools are missing from your list, call ${forwardingTool} with no name to get them.`
      : "";
    const instructions =
      failure &&
      `reloaderoo answered for this server, which was not ready when you connected. Calls wait for it.${way}\n\n${failure.report}`;
    const ours = { capabilities: {}, serverInfo: { name: "reloaderoo", version: VERSION }, instructions };
    const { capabilities, serverInfo, instructions: shown } = this.lastStart?.description ?? ours;
    return {
      description: withListChanged({
        serverInfo,
        instructions: shown,
        capabilities: { prompts: {}, resources: {}, ...capabilities },
      }),
      speaksStateless: this.lastStart?.speaksStateless ?? false,
    };
  }
}
