import { stringifyExact } from "./exact.ts";
import { JsonText } from "./json-text.ts";

export type Id = string | number;

export const PARSE_ERROR = -32700;
export const INVALID_REQUEST = -32600;
export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;

export interface Request {
  kind: "request";
  id: Id;
  method: string;
  json: JsonText;
}

export interface Notification {
  kind: "notification";
  method: string;
  json: JsonText;
}

export interface Response {
  kind: "response";
  id: Id | null;
  json: JsonText;
}

export type Message = Request | Notification | Response;

const isId = (value: unknown): value is Id => typeof value === "string" || typeof value === "number";

/** Reads the envelope and nothing more. Undefined when `json` is not a JSON-RPC message. */
export function readMessage(json: JsonText): Message | undefined {
  if (json.get("jsonrpc") !== "2.0") return undefined;
  const id = json.get("id");
  const method = json.get("method");
  if (typeof method === "string") {
    if (id === undefined) return { kind: "notification", method, json };
    return isId(id) ? { kind: "request", id, method, json } : undefined;
  }
  if (!json.has("result") && !json.has("error")) return undefined;
  return { kind: "response", id: isId(id) ? id : null, json };
}

/** A request's id as its original JSON text. */
export const idSource = (json: JsonText): string => json.source("id") ?? "null";

export const resultFor = (request: JsonText, result: unknown): JsonText =>
  JsonText.fromSource(`{"jsonrpc":"2.0","id":${idSource(request)},"result":${stringifyExact(result)}}`);

export function errorFor(request: JsonText | undefined, code: number, message: string, data?: unknown): JsonText {
  const id = request && isId(request.get("id")) ? idSource(request) : "null";
  return JsonText.fromSource(`{"jsonrpc":"2.0","id":${id},"error":${JSON.stringify({ code, message, data })}}`);
}

export const notification = (method: string, params?: unknown): JsonText =>
  JsonText.of({ jsonrpc: "2.0", method, params });

/** Some servers write `"error": null` beside a result. */
export const isError = (response: JsonText): boolean => (response.source("error") ?? "null") !== "null";
