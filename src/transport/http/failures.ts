import { errnoOf, Failure, messageOf } from "../../base/failure.ts";
import { formatBytes, plainText, shorten } from "../../base/text.ts";
import type { WireOptions } from "../../jsonrpc/wire.ts";
import { Unreachable } from "../../mcp/connection.ts";
import { loginCommand, readChallenge } from "../auth/challenge.ts";
import type { Endpoint } from "./endpoint.ts";
import { publicUrl } from "./secrets.ts";

const EVIDENCE_CHARS = 2000;
const CHECK_THE_PATH = "Check the URL's path: most servers answer at /mcp, and older ones at /sse.";
function remedyFor({ url, headers }: Endpoint, status: number, challenge: string | undefined): string | undefined {
  if (status === 404 || status === 405) return CHECK_THE_PATH;
  if (status !== 401 && status !== 403) return undefined;
  const command = loginCommand(publicUrl(url), readChallenge(challenge).scope);
  const remedy = headers.some(([name]) => name.toLowerCase() === "authorization")
    ? `Check the Authorization header that you gave, or leave it out and run: ${command}`
    : `Pass a token with --header "Authorization: Bearer …", or sign in: ${command}`;
  return status === 401 ? remedy : `The token may be missing or lack a permission. ${remedy}`;
}

/** A failure that ends the connection, since every later request would fail too. */
export class ConnectionFailure extends Failure {}

/** The request has surely not run: no connection could be made, or the server did not know its session. */
export class NotReceived extends Unreachable {}

/** An HTTP error status that fails one request and leaves the connection usable. */
export class HttpStatusError extends Failure {
  constructor(
    endpoint: Endpoint,
    readonly status: number,
    readonly body: string,
    challenge?: string,
  ) {
    super(`${publicUrl(endpoint.url)} answered HTTP ${status}.`, {
      evidence: safeExcerpt(endpoint, body),
      remedy: remedyFor(endpoint, status, challenge && endpoint.secrets.hide(challenge)),
    });
  }
}

/** Server text that is safe to show. Secrets are masked before it is cut, so that no half of one is left. */
export const safeExcerpt = ({ secrets }: Pick<Endpoint, "secrets">, text: string): string | undefined =>
  shorten(secrets.hide(plainText(text)).trim(), EVIDENCE_CHARS) || undefined;

export function statusFailure(
  endpoint: Endpoint,
  status: number,
  body: string,
  inSession: boolean,
  challenge?: string,
): Failure {
  const error = new HttpStatusError(endpoint, status, body, challenge);
  if (status === 401) return new ConnectionFailure(error.message, error);
  // The specification asks for 404, and the SDK's examples answer 400.
  const isUnknownSession = status === 404 || (status === 400 && /session.?id|not initialized/i.test(body));
  if (!inSession || !isUnknownSession) return error;
  return new NotReceived(`${publicUrl(endpoint.url)} no longer knows this session (HTTP ${status}).`, {
    evidence: error.evidence,
    remedy: "The server may have restarted. Call again to open a new session.",
  });
}

export function unreachable(endpoint: Endpoint, error: unknown): Failure {
  const where = publicUrl(endpoint.url);
  const code = errnoOf(error);
  if (code === "ECONNREFUSED") {
    return new NotReceived(`Cannot reach ${where}: connection refused.`, {
      remedy: "Start the server, and check the port.",
    });
  }
  const isAway = /^(ENOTFOUND|EAI_AGAIN|E(NET|HOST)UNREACH)$/.test(code ?? "");
  const Kind = isAway
    ? NotReceived
    : /^(ECONNRESET|EPIPE|ETIMEDOUT)$/.test(code ?? "")
      ? Unreachable
      : ConnectionFailure;
  return new Kind(`The request to ${where} failed: ${safeExcerpt(endpoint, messageOf(error)) ?? code}`, {
    remedy: code === "EPROTO" ? "If the server does not use TLS, write http:// in the URL." : undefined,
  });
}

export const brokenOff = ({ url }: Endpoint): Failure =>
  new Unreachable(`The response of ${publicUrl(url)} ended without a JSON-RPC answer.`);

export const unfollowedRedirect = (endpoint: Endpoint, status: number, target: URL): Failure =>
  new ConnectionFailure(
    `${publicUrl(endpoint.url)} redirects to ${safeExcerpt(endpoint, publicUrl(target))} (HTTP ${status}).`,
    { remedy: "Only a 307 or 308 within the same origin is followed. If you trust that address, give it as the URL." },
  );

export const foreignEndpoint = (endpoint: Endpoint, target: URL): Failure =>
  new ConnectionFailure(
    `${publicUrl(endpoint.url)} wants its messages sent to another origin: ${safeExcerpt(endpoint, publicUrl(target))}`,
  );

export function overLimit({ url }: Endpoint, { maxMessageBytes }: WireOptions): Failure {
  const limit = formatBytes(maxMessageBytes);
  return new Failure(`${publicUrl(url)} sent more than the limit of ${limit} for one message.`, {
    remedy: "Send less, and end each event with an empty line.",
  });
}

export const noAnswer = (endpoint: Endpoint, body: string): Failure =>
  new Failure(`The response of ${publicUrl(endpoint.url)} ended without a JSON-RPC answer.`, {
    evidence: safeExcerpt(endpoint, body),
    remedy: CHECK_THE_PATH,
  });
