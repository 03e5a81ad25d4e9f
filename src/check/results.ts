/** Validates a server's description and its list results against the protocol's schema for its era. */

import * as v from "valibot";
import { anyObject } from "../base/any-object.ts";
import type { Problem } from "../catalog/finding.ts";
import { array, boolean, named, number, object, oneOf, optional, shapeProblems, string } from "../catalog/shapes.ts";
import { type Era, HANDSHAKE_VERSIONS, LATEST_HANDSHAKE_VERSION, META, STATELESS_VERSION } from "../mcp/era.ts";
import { LISTS, type ListName } from "../mcp/methods.ts";

const changeable = optional({ listChanged: boolean });
const capabilities = object(
  optional({
    tools: object(changeable),
    prompts: object(changeable),
    resources: object({ ...changeable, ...optional({ subscribe: boolean }) }),
    logging: anyObject,
    completions: anyObject,
    experimental: v.pipe(anyObject, v.record(string, anyObject)),
  }),
);
const serverInfo = object({ ...named, version: string, ...optional({ websiteUrl: string }) });

const ENVELOPES = {
  handshake: optional({ _meta: anyObject }),
  stateless: {
    resultType: oneOf("complete"),
    ttlMs: number("a whole number of at least 0", (value) => Number.isInteger(value) && value >= 0),
    cacheScope: oneOf("public", "private"),
    ...optional({ _meta: object(optional({ [META.serverInfo]: serverInfo })) }),
  },
};

const knownVersion = v.custom(
  (protocolVersion) => HANDSHAKE_VERSIONS.includes(protocolVersion),
  `a version that has a handshake, such as "${LATEST_HANDSHAKE_VERSION}"`,
);
const supportedVersions = v.pipe(
  array(string),
  v.check((versions) => versions.includes(STATELESS_VERSION), `a list that has "${STATELESS_VERSION}"`),
);

const DESCRIPTIONS = {
  handshake: { method: "initialize", members: { protocolVersion: knownVersion, serverInfo } },
  stateless: { method: "server/discover", members: { supportedVersions } },
};

function resultProblems(method: string, era: Era, members: v.ObjectEntries, result: unknown): Problem[] {
  const sentence = (fault: string) => `In the result of ${method} it ${fault}, which breaks the protocol's schema.`;
  return shapeProblems(object({ ...ENVELOPES[era], ...members }), result, sentence);
}

export function descriptionProblems(era: Era, result: unknown): Problem[] {
  const { method, members } = DESCRIPTIONS[era];
  return resultProblems(method, era, { ...members, capabilities, ...optional({ instructions: string }) }, result);
}

/** The items themselves are left to the lint, which names them. */
export const pageProblems = (era: Era, list: ListName, page: unknown): Problem[] =>
  resultProblems(LISTS[list].method, era, { [list]: array(anyObject), ...optional({ nextCursor: string }) }, page);
