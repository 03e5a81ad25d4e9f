/** The protocol's rules for an HTTP server. Most are ours to keep only where the server behind us speaks stdio. */
import { asObject } from "../base/record.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, type Message } from "../jsonrpc/message.ts";
import type { HeaderMap } from "../jsonrpc/post.ts";
import { HANDSHAKE_VERSIONS, META, MISSING_CAPABILITY, STATELESS_VERSION, UNSUPPORTED_VERSION } from "./era.ts";
import { decodedHeader, HEADER_MISMATCH, headerMismatch, routingHeaders } from "./routing-headers.ts";

const STATUSES = new Map<unknown, number>([
  [METHOD_NOT_FOUND, 404],
  ...[HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION].map((code) => [code, 400] as const),
]);

export const statelessStatusOf = (answer: JsonText): number => STATUSES.get(answer.get("error", "code")) ?? 200;

/** Older clients take the empty event that carries a stream's first id for a malformed message. */
export const resumesStreams = ({ "mcp-protocol-version": version }: HeaderMap): boolean =>
  HANDSHAKE_VERSIONS.includes(version) && String(version) >= "2025-11-25";

/**
 * What tells a stateless client from others, as far as anything does. Undefined unless the message is a well-formed one
 * of that era.
 */
export function statelessKeyOf({ json }: Message, headers: HeaderMap): string | undefined {
  const meta = json.child("params", "_meta");
  if (meta?.get(META.protocolVersion) !== STATELESS_VERSION || !meta.has(META.clientCapabilities)) return undefined;
  return `\n${meta.source(META.clientInfo)}\n${headers.authorization}\n${headers.cookie}`;
}

/** The error for a message whose headers contradict it. */
export function headerError(message: Message, headers: HeaderMap): JsonText | undefined {
  const expected = Object.entries(message.kind === "request" ? routingHeaders(message) : {});
  const [wrong] = expected.find(([name, value]) => decodedHeader(headers[name]) !== decodedHeader(value)) ?? [];
  if (wrong) return headerMismatch(message.json, wrong);
  const version = headers["mcp-protocol-version"];
  if (expected.length > 0 || !version || message.kind !== "request" || message.method === "initialize")
    return undefined;
  if (version === STATELESS_VERSION)
    return errorFor(message.json, INVALID_PARAMS, `_meta needs ${META.protocolVersion}.`);
  if (HANDSHAKE_VERSIONS.includes(version)) return undefined;
  return errorFor(message.json, INVALID_REQUEST, `Unsupported protocol version: ${version}`);
}

/** The error for a message that belongs to no session, and opens none. */
export function sessionlessError(json: JsonText): JsonText {
  const requested = asObject(json.get("params", "_meta"))[META.protocolVersion];
  if (requested === undefined)
    return errorFor(json, INVALID_REQUEST, "The header Mcp-Session-Id is missing. Send initialize first.");
  if (requested === STATELESS_VERSION) return errorFor(json, INVALID_PARAMS, `_meta needs ${META.clientCapabilities}.`);
  const versions = { supported: [STATELESS_VERSION], requested };
  return errorFor(json, UNSUPPORTED_VERSION, `Unsupported protocol version: ${requested}`, versions);
}
