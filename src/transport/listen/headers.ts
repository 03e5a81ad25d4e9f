/** Which headers pass between an HTTP client and an HTTP server, and how the server's own address in them is replaced. */
import { escapeRegExp } from "../../base/text.ts";
import type { HeaderMap } from "../../jsonrpc/post.ts";
import { isLoopback } from "./guard.ts";

/** These belong to one connection. */
const HOP_BY_HOP = [
  "connection",
  "keep-alive",
  "proxy-authorization",
  "te",
  "trailer",
  "transfer-encoding",
  "upgrade",
  "expect",
];
export const NOT_FORWARDED = new Set(HOP_BY_HOP);
/** We read and write a session's messages ourselves, and have checked its origin. */
export const NOT_IN_SESSIONS = new Set([
  ...HOP_BY_HOP,
  ...["content-length", "content-encoding", "accept-encoding", "origin", "mcp-session-id", "last-event-id", "date"],
]);

export function without(headers: HeaderMap, names: { has(name: string): boolean }): HeaderMap {
  const kept: HeaderMap = {};
  for (const name in headers) if (!names.has(name)) kept[name] = headers[name];
  return kept;
}

/**
 * A local server gets the client's `Host`, so that the addresses which it builds lead back through us. Any other would
 * refuse that host, as a local one refuses a tunnel's.
 */
export function addressedTo(headers: HeaderMap, isLocal: boolean): HeaderMap {
  if (isLocal && isLoopback(String(headers.host).replace(/:\d*$/, ""))) return headers;
  const { host, ...rest } = headers;
  return { "x-forwarded-host": host, ...rest };
}

/** Our origin, as this client knows it. */
export const publicOrigin = ({ host, "x-forwarded-proto": protocol }: HeaderMap): string =>
  `${protocol === "https" ? "https" : "http"}://${host}`;

/** `text` with our address for the server's own. A client refuses to sign in to a resource at another. */
export function readdressed(text: string, server: URL, origin: string): string {
  const host = isLoopback(server.hostname) ? "(?:localhost|127\\.0\\.0\\.1|\\[::1\\])" : escapeRegExp(server.hostname);
  const own = new RegExp(`${server.protocol}//${host}${server.port && `:${server.port}`}(?![\\w.:-])`, "g");
  return text.replace(own, origin);
}
