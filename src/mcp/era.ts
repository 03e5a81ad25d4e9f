/** What differs between the handshake era (2024-11-05 to 2025-11-25) and the stateless one (2026-07-28). */
import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";

export const ERA_CHOICES = ["auto", "handshake", "stateless"] as const;
export type EraChoice = (typeof ERA_CHOICES)[number];
export type Era = Exclude<EraChoice, "auto">;

export const STATELESS_VERSION = "2026-07-28";
export const LATEST_HANDSHAKE_VERSION = "2025-11-25";
export const HANDSHAKE_VERSIONS: unknown[] = ["2024-11-05", "2025-03-26", "2025-06-18", LATEST_HANDSHAKE_VERSION];

export const UNSUPPORTED_VERSION = -32022;

export const META = {
  protocolVersion: "io.modelcontextprotocol/protocolVersion",
  clientCapabilities: "io.modelcontextprotocol/clientCapabilities",
  clientInfo: "io.modelcontextprotocol/clientInfo",
  logLevel: "io.modelcontextprotocol/logLevel",
  serverInfo: "io.modelcontextprotocol/serverInfo",
  subscriptionId: "io.modelcontextprotocol/subscriptionId",
} as const;

/** The capabilities whose lists can change. */
export const KINDS = ["tools", "prompts", "resources"] as const;
export type Kind = (typeof KINDS)[number];

/** Each list, by the key that holds it in a result. `identity` is the member that tells its items apart. */
export const LISTS = {
  tools: { method: "tools/list", kind: "tools", identity: "name", noun: "tool" },
  prompts: { method: "prompts/list", kind: "prompts", identity: "name", noun: "prompt" },
  resources: { method: "resources/list", kind: "resources", identity: "uri", noun: "resource" },
  resourceTemplates: {
    method: "resources/templates/list",
    kind: "resources",
    identity: "uriTemplate",
    noun: "resource template",
  },
} as const;
export type ListName = keyof typeof LISTS;
export const LIST_NAMES = Object.keys(LISTS) as ListName[];

/** The requests that run the project's own code: they can take long, and an out-of-date server must not answer them. */
export const RUNS_CODE = new Set(["tools/call", "resources/read", "prompts/get"]);

/** What the inspector's progress tokens start with, so that a shared proxy can tell whose they are. */
export const PROGRESS_TOKEN_PREFIX = "reloaderoo-inspect-";

const LIST_BY_METHOD = new Map<string, ListName>(LIST_NAMES.map((name) => [LISTS[name].method, name]));
export const listNamedBy = (method: string): ListName | undefined => LIST_BY_METHOD.get(method);

/** Whether a result of `method` carries `ttlMs` and `cacheScope` in the stateless era. */
export const isCacheable = (method: string): boolean =>
  LIST_BY_METHOD.has(method) || method === "resources/read" || method === "server/discover";

/** The era whose opening `method` is, if it is one. */
export const eraOpenedBy = (method: string): Era | undefined =>
  method === "initialize" ? "handshake" : method === "server/discover" ? "stateless" : undefined;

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

/** The state that a server hands out when it pauses a call to ask for input, and that the next round brings back. */
export const pausedState = (response: JsonText): string | undefined =>
  response.get("result", "resultType") === "input_required" ? stateIn(response, "result") : undefined;
export const continuedState = (request: JsonText): string | undefined => stateIn(request, "params");

function stateIn(message: JsonText, member: string): string | undefined {
  const state = message.get(member, "requestState");
  return typeof state === "string" ? state : undefined;
}

/** What a server says of itself, in either era. */
export interface Greeting {
  protocolVersion: string;
  capabilities: JsonObject;
  serverInfo?: unknown;
  instructions?: unknown;
}

export function readGreeting(era: Era, result: unknown): Greeting {
  const { protocolVersion, supportedVersions, capabilities, serverInfo, instructions, _meta } = asObject(result);
  const versions = asArray(supportedVersions);
  const stateless = versions.includes(STATELESS_VERSION) ? STATELESS_VERSION : versions[0];
  return {
    protocolVersion: String(era === "handshake" ? protocolVersion : stateless),
    capabilities: asObject(capabilities),
    serverInfo: serverInfo ?? asObject(_meta)[META.serverInfo],
    instructions,
  };
}

/** The result of `initialize` or `server/discover` for a server that we speak for. */
export function greetingResult(era: Era, { protocolVersion, serverInfo, ...rest }: Greeting): object {
  if (era === "handshake") return { protocolVersion, ...rest, serverInfo };
  const result = { supportedVersions: [protocolVersion], ...rest, _meta: { [META.serverInfo]: serverInfo } };
  return shapeResult(era, "server/discover", result);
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

export const withEnvelope = (request: JsonText, envelope: JsonObject): JsonText =>
  request.with(["params", "_meta"], stringifyExact({ ...asObject(request.getExact("params", "_meta")), ...envelope }));

/** The handshake era's requests that the stateless era does without. */
export const ONLY_WITH_HANDSHAKE = new Set([
  "ping",
  "logging/setLevel",
  "resources/subscribe",
  "resources/unsubscribe",
]);
