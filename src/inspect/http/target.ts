import type { Target } from "../inspector.ts";
import { HttpConnection } from "./connection.ts";
import { readEndpoint } from "./endpoint.ts";

export { parseHeader } from "./endpoint.ts";

/** A server that is already running at a URL. */
export function httpTarget(given: { url: string; headers: [name: string, value: string][]; sse?: boolean }): Target {
  const endpoint = readEndpoint(given.url, given.headers);
  return { isHttp: true, open: async () => new HttpConnection(endpoint, given.sse ?? false) };
}
