/** The `fetch` that the SDK's OAuth helpers get, and their errors as ours. */
import { type FetchLike, OAuthError } from "@modelcontextprotocol/client";
import { Failure, messageOf } from "../../base/failure.ts";
import { MIB } from "../../base/text.ts";
import { formatDuration, TIMED_OUT, within } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import type { Endpoint } from "../http/endpoint.ts";
import { HttpClient } from "../http/exchange.ts";
import { safeExcerpt } from "../http/failures.ts";
import { publicUrl, type Secrets } from "../http/secrets.ts";

/** Others wait for the lock while a token is renewed, and must have their turn within their own 30 seconds. */
const REQUEST_TIMEOUT_MS = 20_000;
const SECRET_PARAMETER = /^code|token$|secret$|assertion$/;

export async function withClient<T>(endpoint: Endpoint, work: (http: HttpClient) => Promise<T>): Promise<T> {
  const http = new HttpClient(endpoint, { maxMessageBytes: MIB });
  const result = await within(work(http), REQUEST_TIMEOUT_MS).finally(() => http.close());
  if (result !== TIMED_OUT) return result;
  throw new Failure(`${publicUrl(endpoint.url)} did not answer within ${formatDuration(REQUEST_TIMEOUT_MS)}.`);
}

/** On node:http, so that it reaches the same ports and addresses as MCP requests do. It follows no redirect. */
const oauthFetch =
  (secrets: Secrets): FetchLike =>
  async (address, { method = "GET", headers: given, body } = {}) => {
    const headers = Object.fromEntries(new Headers(given));
    const text = body?.toString();
    const sent = [...new URLSearchParams(text)].filter(([name]) => SECRET_PARAMETER.test(name));
    const basic = headers.authorization?.replace("Basic ", "");
    const password = basic && atob(basic).replace(/^.*?:/, "");
    secrets.remember([...sent.map(([, value]) => value), basic, password]);
    return withClient({ url: new URL(address), headers: [], secrets }, async (http) => {
      const options = { method, headers: { "user-agent": `reloaderoo/${VERSION}`, ...headers } };
      const response = await http.send(undefined, options, undefined, (request) => request.end(text));
      const init = { status: response.statusCode, headers: response.headers as Record<string, string> };
      return new Response((await http.readBody(response)) || null, init);
    });
  };

function describe(error: unknown): string {
  if (error instanceof OAuthError) return [...new Set([error.code, error.message])].filter(Boolean).join(": ");
  // The parser's own message quotes the answer, which may hold a token.
  if ((error as Error).name === "SyntaxError") return "The answer is not JSON.";
  const { issues } = error as { issues?: { path: unknown[]; message: string }[] };
  return issues?.map(({ path, message }) => `${path.join(".")}: ${message}`).join("\n") ?? messageOf(error);
}

/** Runs one step of a sign-in. If it fails, the error has this `message`, with the cause as its evidence. */
export async function step<T>(
  secrets: Secrets,
  { message, remedy }: { message: string; remedy?: string },
  work: (fetchFn: FetchLike) => Promise<T>,
): Promise<T> {
  try {
    return await work(oauthFetch(secrets));
  } catch (error) {
    throw new Failure(message, { evidence: safeExcerpt({ secrets }, describe(error)), remedy });
  }
}
