/** Lets a client of one era use a server whose connection is in the other. */
import { asObject, type JsonObject } from "../base/record.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import type { JsonText } from "../jsonrpc/json-text.ts";
import { isError } from "../jsonrpc/message.ts";
import type { ClientHandshake } from "./client-handshake.ts";
import { type Era, envelopeFrom, META, shapeResult } from "./era.ts";

/** The handshake era's requests that the stateless era does without. */
export const SESSION_METHODS = new Set(["ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"]);

/** The client's capabilities are left out, since the eras ask for input differently. */
export const envelopeFor = (initialize: JsonText | undefined): JsonObject =>
  envelopeFrom({ [META.clientInfo]: initialize?.get("params", "clientInfo") });

export const withEnvelope = (request: JsonText, envelope: JsonObject): JsonText =>
  request.with(["params", "_meta"], stringifyExact({ ...asObject(request.getExact("params", "_meta")), ...envelope }));

/** A client's request for a server in the era `server`. Undefined if that era lacks it, so that we must accept it. */
export function bridgeRequest(method: string, request: JsonText, client: ClientHandshake, server: Era | undefined) {
  if (server !== "stateless" || client.era !== "handshake") return request;
  return SESSION_METHODS.has(method) ? undefined : withEnvelope(request, envelopeFor(client.initialize?.json));
}

/** The response of a server in the era `server`, with the members that the client's era demands. */
export function bridgeResponse(method: string, response: JsonText, client: ClientHandshake, server: Era | undefined) {
  if (server !== "handshake" || client.era !== "stateless" || isError(response)) return response;
  return Object.entries(shapeResult(client.era, method, {})).reduce(
    (json, [key, value]) => (json.has("result", key) ? json : json.with(["result", key], JSON.stringify(value))),
    response,
  );
}
