import type { Failure } from "../../base/failure.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { Notification, Request } from "../../jsonrpc/message.ts";
import { bridgeRequest, bridgeResponse } from "../../mcp/bridge.ts";
import type { Call } from "../../mcp/client-link.ts";
import { eraOpenedBy, TRAITS } from "../../mcp/era.ts";
import { kindChangedBy } from "../../mcp/methods.ts";
import { headerMismatch } from "../../mcp/routing-headers.ts";
import { withoutPrefix } from "../tools/names.ts";
import type { Upstream } from "../upstream/upstream.ts";
import { EditorClient } from "./editor-client.ts";
import { wrongParamHeader } from "./param-check.ts";

/** A task's progress outlasts its call's answer, and nothing says when the task has ended. */
const MAX_TOKENS = 10_000;

let tokensMade = 0;

/**
 * One of several editors on a server that has a single connection. They all count their ids and progress tokens from
 * the same number, and may be of different eras, so the server sees none of that.
 */
export class SharedEditor extends EditorClient {
  /** The calls that asked for progress, by the token that the server got. */
  private readonly progress = new Map<unknown, { call: Call; token: string }>();
  private readonly tokens = new WeakMap<Call, string>();
  private preparedCall: Call | undefined;

  override wireIdOf(): undefined {}

  override joinOtherEra(call: Call, upstream: Upstream): JsonText | undefined {
    return upstream.handshake.describeTo(call);
  }

  /** A call's headers are checked against its tool's current schema. It waits only once, or a server could stall us. */
  override prepare(call: Call): Promise<unknown> | undefined {
    if (!this.mayHaveParamHeaders(call)) return super.prepare(call);
    const wait = this.preparedCall === call ? undefined : this.context.catalog.refresh(["tools"]);
    this.preparedCall = wait && call;
    return wait;
  }

  override translate(call: Call, serverFailure: Failure | undefined): JsonText | undefined {
    const { handshake, context } = this;
    const { method } = call;
    const primary = context.primary()?.handshake;
    if (primary?.advertised && !handshake.hasSession) handshake.assume(primary.advertised);
    const wrong = !serverFailure && this.wrongHeaderOf(call);
    if (wrong) return void call.answer(headerMismatch(call.json, wrong));
    const translated = super.translate(call, serverFailure);
    if (!translated || eraOpenedBy(method)) return translated;
    const isStillNeeded = method === "resources/unsubscribe" && this.othersSubscribeTo(call.json.get("params", "uri"));
    const request = !isStillNeeded && bridgeRequest(method, translated, handshake, primary?.era);
    return request ? this.withOwnToken(call, request) : void super.answered(call, handshake.result(call, {}));
  }

  override answered(call: Call, response: JsonText, upstream?: Upstream): void {
    const isTask = response.has("result", "task") || response.has("result", "taskId");
    if (!isTask) this.progress.delete(this.tokens.get(call));
    const era = this.context.primary()?.handshake.era;
    super.answered(call, bridgeResponse(call.method, response, this.handshake, era), upstream);
  }

  override view({ method, json }: Notification | Request, running: Call | undefined): JsonText | undefined {
    const { handshake, subscriptions } = this;
    if (method === "notifications/progress") {
      const asked = this.progress.get(json.get("params", "progressToken"));
      return asked && json.with(["params", "progressToken"], asked.token).via(asked.call.json.post);
    }
    const changed = kindChangedBy(method);
    if (changed && !handshake.hasSession) return void subscriptions.announceOnListens(changed);
    // An update may name a part of the resource that was subscribed to, so only what is plainly another's is withheld.
    const uri = method === "notifications/resources/updated" && json.get("params", "uri");
    if (uri && !subscriptions.isSubscribedTo(uri) && this.othersSubscribeTo(uri)) return undefined;
    return json.via(running?.json.post);
  }

  private mayHaveParamHeaders({ toolName, json }: Call): boolean {
    if (toolName === undefined || !TRAITS[this.handshake.effectiveEra].usesHeaders) return false;
    return (json.child("params", "arguments")?.size ?? 0) > "{}".length;
  }

  /** A server on stdio sees no headers, so it cannot check them itself. */
  private wrongHeaderOf(call: Call): string | undefined {
    const { catalog, settings } = this.context;
    const { json, toolName = "" } = call;
    if (!json.post || !this.mayHaveParamHeaders(call) || catalog.problems.has("tools")) return undefined;
    const name = withoutPrefix(toolName, settings().prefix);
    return wrongParamHeader(
      catalog.current.tools.find((tool) => tool.name === name)?.inputSchema,
      json,
      json.post.headers,
    );
  }

  private othersSubscribeTo(uri: unknown): boolean {
    return this.context.clients().some((other) => other !== this && other.subscriptions.isSubscribedTo(uri));
  }

  private withOwnToken(call: Call, request: JsonText): JsonText {
    const meta = request.child("params", "_meta");
    const token = meta?.source("progressToken");
    if (!token) return request;
    const own = `reloaderoo-client-${++tokensMade}`;
    this.tokens.set(call, own);
    this.progress.set(own, { call, token });
    if (this.progress.size > MAX_TOKENS) this.progress.delete(this.progress.keys().next().value);
    return request.with(["params", "_meta", "progressToken"], `"${own}"`);
  }
}
