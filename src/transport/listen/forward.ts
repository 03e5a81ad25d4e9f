/** Passes on a request that is no message of a session, such as for sign-in metadata or an asset. */
import type { IncomingMessage, ServerResponse } from "node:http";
import { Failure } from "../../base/failure.ts";
import { INTERNAL_ERROR } from "../../jsonrpc/message.ts";
import type { HeaderMap } from "../../jsonrpc/post.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../../jsonrpc/wire.ts";
import type { HttpServer } from "../../mcp/connection.ts";
import { readEndpoint } from "../http/endpoint.ts";
import { HttpClient } from "../http/exchange.ts";
import { NOT_FORWARDED, publicOrigin, readdressed, without } from "./headers.ts";
import { refuse } from "./reply.ts";

export const MCP_PATH = "/mcp";
const RESOURCE_METADATA = "/.well-known/oauth-protected-resource";

/** `text` with the path of the endpoint's metadata changed from that of one endpoint to that of another. */
const metadataMoved = (text: string, from: string, to: string) =>
  text.replaceAll(`${RESOURCE_METADATA}${from.replace(/\/$/, "")}`, `${RESOURCE_METADATA}${to.replace(/\/$/, "")}`);

/** The resource is the one address in its metadata that a client compares with ours. */
function withOurResource(body: string, server: URL, origin: string): string {
  return body.replace(/("resource"\s*:\s*")([^"]*)/, (whole, key, value) => {
    const ours = readdressed(value.replaceAll("\\/", "/"), server, origin);
    return ours.replace(/\/$/, "") === origin + server.pathname.replace(/\/$/, "")
      ? key + origin + MCP_PATH
      : ours.startsWith(origin)
        ? key + ours
        : whole;
  });
}

/** `body` is given if it has been read. */
export async function forward(
  server: HttpServer | Failure,
  request: IncomingMessage,
  response: ServerResponse,
  headers: HeaderMap,
  body?: Buffer,
): Promise<void> {
  if (server instanceof Failure) return refuse(response, { status: 503, message: server.report }, INTERNAL_ERROR);
  const { url } = server;
  const [, asked = "", query = ""] = /^([^?]*)(.*)/s.exec(request.url ?? "") ?? [];
  const isOurMetadata = asked === RESOURCE_METADATA + MCP_PATH;
  const path =
    asked === MCP_PATH || asked === `${MCP_PATH}/`
      ? url.pathname + (query || url.search)
      : (isOurMetadata ? metadataMoved(asked, MCP_PATH, url.pathname) : asked) + query;
  const isMetadata = asked.startsWith(RESOURCE_METADATA);
  // With none of the user's headers: those are for the endpoint alone.
  const http = new HttpClient(readEndpoint(url.origin, []), { maxMessageBytes: DEFAULT_MAX_MESSAGE_BYTES });
  const release = server.onClose(() => http.close());
  response.on("close", () => {
    release();
    http.close();
  });
  try {
    const options = {
      method: request.method,
      path,
      headers: isMetadata ? { ...headers, "accept-encoding": "identity" } : headers,
    };
    const answer = await http.send(undefined, options, undefined, (out) => (body ? out.end(body) : request.pipe(out)));
    const origin = publicOrigin(request.headers);
    const passed = without(answer.headers, NOT_FORWARDED);
    for (const name of ["location", "www-authenticate"])
      if (passed[name]) passed[name] = readdressed(String(passed[name]), url, origin);
    const text = isMetadata && withOurResource(await http.readBody(answer), url, origin);
    if (text !== false) delete passed["content-length"];
    response.writeHead(answer.statusCode as number, passed);
    if (text !== false) return void response.end(text);
    response.flushHeaders();
    answer.on("close", () => answer.complete || response.destroy()).pipe(response);
  } catch (error) {
    refuse(response, { status: 502, message: Failure.from(error).report }, INTERNAL_ERROR);
  }
}
