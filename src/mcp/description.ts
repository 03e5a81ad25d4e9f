import { asArray, asObject, type JsonObject } from "../base/record.ts";
import { sameJson } from "../jsonrpc/equality.ts";
import { type Era, META, STATELESS_VERSION, shapeResult } from "./era.ts";
import { KINDS, type Kind } from "./methods.ts";

/** What a server says of itself, in either era. */
export interface ServerDescription {
  protocolVersion: string;
  capabilities: JsonObject;
  serverInfo?: unknown;
  instructions?: unknown;
}

export function readDescription(era: Era, result: unknown): ServerDescription {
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
export function descriptionResult(era: Era, { protocolVersion, serverInfo, ...rest }: ServerDescription): object {
  if (era === "handshake") return { protocolVersion, ...rest, serverInfo };
  const result = { supportedVersions: [protocolVersion], ...rest, _meta: { [META.serverInfo]: serverInfo } };
  return shapeResult(era, "server/discover", result);
}

/** The lists whose changes we announce. Tools always count, since the proxy has some of its own. */
export const announcedKinds = (capabilities: JsonObject): Kind[] =>
  KINDS.filter((kind) => kind === "tools" || capabilities[kind]);

/** Clients follow a list's changes only if they were told to expect them. */
export function withListChanged<Described extends { capabilities: JsonObject }>(description: Described): Described {
  const capabilities = { ...description.capabilities };
  for (const kind of announcedKinds(capabilities))
    capabilities[kind] = { ...asObject(capabilities[kind]), listChanged: true };
  return { ...description, capabilities };
}

/** What a server offers now that a client, which was told `advertised`, will not see until it connects again. */
export function needsReconnect(advertised: ServerDescription, now: ServerDescription): string[] {
  const unseen = Object.entries(now.capabilities).flatMap(([name, features]) => {
    if (!features) return [];
    if (!advertised.capabilities[name]) return [`the capability ${name}`];
    return Object.entries(asObject(features))
      .filter(([feature, value]) => value && !asObject(advertised.capabilities[name])[feature])
      .map(([feature]) => `the capability ${name}.${feature}`);
  });
  if (now.protocolVersion !== advertised.protocolVersion) unseen.push(`protocol version ${now.protocolVersion}`);
  if (now.instructions !== undefined && !sameJson(now.instructions, advertised.instructions))
    unseen.push("new instructions");
  return unseen;
}
