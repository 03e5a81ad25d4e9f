/** One HTTP request. It uses node:http because `fetch` aborts after five idle minutes and refuses some ports. */
import type { IncomingMessage, RequestOptions } from "node:http";
import { createParser, type EventSourceMessage } from "eventsource-parser";
import { Failure } from "../../base/failure.ts";
import { VERSION } from "../../base/version.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../../jsonrpc/wire.ts";
import type { Endpoint } from "./endpoint.ts";
import { overLimit, statusFailure, unfollowedRedirect, unreachable } from "./failures.ts";

const MAX_REDIRECTS = 5;

export interface HttpRequest {
  method: "GET" | "POST" | "DELETE";
  url: URL;
  /** With names in lower case. They win over the user's. */
  headers: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
}

export async function send(
  url: URL,
  { signal, ...options }: RequestOptions & { signal: AbortSignal },
  body: Buffer | undefined,
): Promise<IncomingMessage> {
  const protocol = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  // Without this, Node 18 tries only one of the addresses of "localhost".
  const anyFamily = { ...options, autoSelectFamily: true };
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const request = protocol.request(url, anyFamily, resolve).on("error", reject).end(body);
    // Not the `signal` option, with which Bun reports an uncaught error for a response that has begun.
    const abort = () => {
      reject(signal.reason);
      request.destroy();
    };
    signal.addEventListener("abort", abort);
    request.on("close", () => signal.removeEventListener("abort", abort));
  });
}

/** Gives a successful response, whose body is yet to be read. */
export async function httpRequest(endpoint: Endpoint, { method, url, body, signal, ...own }: HttpRequest) {
  const given = Object.fromEntries(new Headers(endpoint.headers));
  const headers = { "user-agent": `reloaderoo/${VERSION}`, ...given, ...own.headers };
  const signIn = "authorization" in headers ? undefined : endpoint.signIn;
  for (let redirects = 0, retries = 0; ; redirects++) {
    const auth = await signIn?.headers(method, url);
    const signed = auth ? { ...headers, ...auth } : headers;
    const response = await send(url, { method, headers: signed, signal }, body).catch((error) => {
      throw unreachable(endpoint, error);
    });
    const status = response.on("error", () => {}).statusCode as number;
    if (status < 300) return response;
    const { location } = response.headers;
    if (status >= 400 || !location) {
      const text = await readBody(endpoint, response);
      if ((status === 401 || status === 403) && (await signIn?.recover(response, auth, retries++))) continue;
      throw statusFailure(endpoint, status, text, "mcp-session-id" in headers, response.headers["www-authenticate"]);
    }
    response.destroy();
    url = new URL(location, url);
    const keepsMethod = method === "GET" || status === 307 || status === 308;
    if (url.origin !== endpoint.url.origin || !keepsMethod) throw unfollowedRedirect(endpoint, status, url);
    if (redirects >= MAX_REDIRECTS) throw new Failure(`The server redirected more than ${MAX_REDIRECTS} times.`);
  }
}

/** A body that breaks off is treated as one that ends there. */
async function* chunksOf(response: IncomingMessage): AsyncGenerator<string> {
  try {
    yield* response.setEncoding("utf8");
  } catch {}
}

export async function readBody(endpoint: Endpoint, response: IncomingMessage): Promise<string> {
  let body = "";
  for await (const chunk of chunksOf(response)) {
    body += chunk;
    if (body.length > DEFAULT_MAX_MESSAGE_BYTES) throw overLimit(endpoint);
  }
  return body;
}

export const isEventStream = ({ headers }: IncomingMessage): boolean =>
  /^text\/event-stream/i.test(headers["content-type"] ?? "");

/** Reads an event stream to its end. */
export async function readEvents(
  endpoint: Endpoint,
  response: IncomingMessage,
  listener: { onEvent(event: EventSourceMessage): void; onRetry?(ms: number): void },
): Promise<void> {
  const parser = createParser({
    ...listener,
    maxBufferSize: DEFAULT_MAX_MESSAGE_BYTES,
    onError({ type }) {
      if (type === "max-buffer-size-exceeded") throw overLimit(endpoint);
    },
  });
  for await (const chunk of chunksOf(response)) parser.feed(chunk);
}
