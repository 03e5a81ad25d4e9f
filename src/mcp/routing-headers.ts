/** The headers that repeat parts of a stateless request's body, so that a gateway can route it unread. */
import { asObject } from "../base/record.ts";
import { ExactNumber } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { errorFor, type Message } from "../jsonrpc/message.ts";
import { META } from "./era.ts";

export const HEADER_MISMATCH = -32020;

export function headerValue(value: unknown): string | undefined {
  if (typeof value === "object" && !(value instanceof ExactNumber)) return undefined;
  // An integer keeps its digits. Other numbers are written as a server that parsed them would write them.
  const text = String(value instanceof ExactNumber && /[.eE]/.test(value.digits) ? value.valueOf() : value);
  const plain = /^[\x20-\x7e]+$/.test(text) && text === text.trim() && !/^=\?base64\?.*\?=$/.test(text);
  return plain ? text : `=?base64?${Buffer.from(text).toString("base64")}?=`;
}

const NAME_PARAMS: Record<string, string> = { "tools/call": "name", "prompts/get": "name", "resources/read": "uri" };

/** In the stateless era a message's version, method and subject travel as headers too. */
export function routingHeaders(message: Message): Record<string, string> {
  if (message.kind === "response") return {};
  const { method, json } = message;
  const version = asObject(json.get("params", "_meta"))[META.protocolVersion];
  if (typeof version !== "string") return {};
  const member = method.startsWith("tasks/") ? "taskId" : NAME_PARAMS[method];
  const name = headerValue((member && json.get("params", member)) ?? null);
  return { "mcp-protocol-version": version, "mcp-method": method, ...(name && { "mcp-name": name }) };
}

/** What a header's value stands for. Undefined if it is missing, or is not the Base64 that it claims to be. */
export function decodedHeader(value: unknown): string | undefined {
  if (typeof value !== "string") return undefined;
  const digits = /^=\?base64\?(.*)\?=$/.exec(value)?.[1];
  if (digits === undefined) return value;
  const bytes = Buffer.from(digits, "base64");
  return bytes.toString("base64") === digits ? bytes.toString() : undefined;
}

export const headerMismatch = (request: JsonText, name: string): JsonText =>
  errorFor(request, HEADER_MISMATCH, `The header ${name} is missing, or does not match the body.`);
