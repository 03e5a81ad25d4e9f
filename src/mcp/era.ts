/** What differs between the handshake era (2024-11-05 to 2025-11-25) and the stateless one (2026-07-28). */
import { asObject, type JsonObject } from "../base/record.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { listNamedBy } from "./methods.ts";

export const ERA_CHOICES = ["auto", "handshake", "stateless"] as const;
export type EraChoice = (typeof ERA_CHOICES)[number];
export type Era = Exclude<EraChoice, "auto">;

/** That of a client that has not shown its own. */
export const DEFAULT_ERA: Era = "handshake";

export const STATELESS_VERSION = "2026-07-28";
export const LATEST_HANDSHAKE_VERSION = "2025-11-25";
export const HANDSHAKE_VERSIONS: unknown[] = ["2024-11-05", "2025-03-26", "2025-06-18", LATEST_HANDSHAKE_VERSION];

export const MISSING_CAPABILITY = -32021;
export const UNSUPPORTED_VERSION = -32022;

/** What other folders need to know of an era. They ask this table, and never test the era itself. */
export const TRAITS: Record<Era, Traits> = {
  handshake: { hasSession: true, usesHeaders: false, needsObjectSchemas: true },
  stateless: { hasSession: false, usesHeaders: true, needsObjectSchemas: false },
};

interface Traits {
  /** The connection has state: a log level, subscriptions, and requests that a notification cancels. It has `ping`. */
  hasSession: boolean;
  /** Over HTTP, arguments marked `x-mcp-header` travel as headers too. */
  usesHeaders: boolean;
  /** An output schema must describe an object, and no property's schema may be a boolean. */
  needsObjectSchemas: boolean;
}

export const META = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** Whether a result of `method` carries `ttlMs` and `cacheScope` in the stateless era. */
const isCacheable = (method: string): boolean =>
  listNamedBy(method) !== undefined || method === "resources/read" || method === "server/discover";

/** The era whose opening `method` is, if it is one. */
export const eraOpenedBy = (method: string): Era | undefined =>
  method === "initialize" ? "handshake" : method === "server/discover" ? "stateless" : undefined;

/** Whether a first request only asks which era the server speaks. The client may still open in the other. */
export const isProbe = (method: string, choice: EraChoice): boolean =>
  method === "server/discover" && choice !== "stateless";
export const refusesProbes = (choice: EraChoice): boolean => choice === "handshake";

export const eraOf = (request: JsonText): Era =>
  META.protocolVersion in asObject(request.get("params", "_meta")) ? "stateless" : "handshake";

/** The part of a stateless request's `_meta` that says who is asking, without what belongs to that one request. */
export function envelopeFrom(meta: unknown): JsonObject {
  const given = asObject(meta);
  return {
    [META.protocolVersion]: given[META.protocolVersion] ?? STATELESS_VERSION,
    [META.clientCapabilities]: given[META.clientCapabilities] ?? {},
    [META.clientInfo]: given[META.clientInfo],
  };
}

/** Each era's clients refuse a result in the other's shape. */
export function shapeResult(era: Era, method: string, result: object): object {
  if (era === "handshake") return result;
  return { resultType: "complete", ...result, ...(isCacheable(method) && { ttlMs: 0, cacheScope: "private" }) };
}

const ERA_MEMBERS = ["resultType", "ttlMs", "cacheScope", "_meta"];

/** The members of a `_meta` that are the sender's own, and not the protocol's. Undefined if there are none. */
export function ownMeta(meta: unknown): JsonObject | undefined {
  const own = Object.entries(asObject(meta)).filter(
    ([key]) => !/^(io\.modelcontextprotocol\/|progressToken$)/.test(key),
  );
  return own.length > 0 ? Object.fromEntries(own) : undefined;
}

/** A result as it is in either era, so that two can be compared. */
export function withoutEra(result: JsonObject): JsonObject {
  const _meta = ownMeta(result._meta);
  const kept = Object.entries(result).filter(
    ([key, value]) => !ERA_MEMBERS.includes(key) && !(key === "isError" && !value),
  );
  return { ...Object.fromEntries(kept), ...(_meta && { _meta }) };
}

/** A client that cached a result would keep old code's answer after a reload. */
export const uncached = (method: string, response: JsonText): JsonText =>
  isCacheable(method) && Number(response.source("result", "ttlMs")) > 0
    ? response.with(["result", "ttlMs"], "0")
    : response;

/** The state that a server hands out when it pauses a call to ask for input, and that the next round brings back. */
export const pausedState = (response: JsonText): string | undefined =>
  response.get("result", "resultType") === "input_required" ? stateIn(response, "result") : undefined;
export const continuedState = (request: JsonText): string | undefined => stateIn(request, "params");

function stateIn(message: JsonText, member: string): string | undefined {
  const state = message.get(member, "requestState");
  return typeof state === "string" ? state : undefined;
}

/** The version that we agree to when we answer `opening` ourselves. */
export function versionFor(era: Era, opening: JsonText): string {
  if (era === "stateless") return STATELESS_VERSION;
  const asked = opening.get("params", "protocolVersion");
  return HANDSHAKE_VERSIONS.includes(asked) ? (asked as string) : LATEST_HANDSHAKE_VERSION;
}

/** The version that a request of either era names. */
export const versionAskedBy = (request: JsonText): unknown =>
  request.get("params", "protocolVersion") ?? asObject(request.get("params", "_meta"))[META.protocolVersion];
