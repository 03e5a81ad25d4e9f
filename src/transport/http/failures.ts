import { errnoOf, Failure, messageOf } from "../../base/failure.ts";
import { formatBytes, plainText, shorten } from "../../base/text.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../../jsonrpc/wire.ts";
import { type Endpoint, publicUrl } from "./endpoint.ts";

const EVIDENCE_CHARS = 2000;
const PASS_A_TOKEN = 'Pass a token with --header "Authorization: Bearer …".';
const CHECK_THE_PATH = "Check the URL's path: most servers answer at /mcp, and older ones at /sse.";
const REMEDIES: Record<number, string> = {
  401: PASS_A_TOKEN,
  403: `The token may be missing or lack a permission. ${PASS_A_TOKEN}`,
  404: CHECK_THE_PATH,
  405: CHECK_THE_PATH,
};

/** A failure that no later request on the same connection would escape. */
export class ConnectionFailure extends Failure {}

/** An HTTP answer that is neither a success nor a reason to give up the connection. */
export class Refusal extends Failure {
  constructor(
    endpoint: Endpoint,
    readonly status: number,
    readonly body: string,
  ) {
    super(`${publicUrl(endpoint.url)} answered HTTP ${status}.`, {
      evidence: quote(endpoint, body),
      remedy: REMEDIES[status],
    });
  }
}

/** Hidden before it is cut, so that half of a secret is not left. */
export const quote = ({ secrets }: Endpoint, text: string): string | undefined =>
  shorten(secrets.hide(plainText(text)).trim(), EVIDENCE_CHARS) || undefined;

export function refusal(endpoint: Endpoint, status: number, body: string, inSession: boolean): Failure {
  const refused = new Refusal(endpoint, status, body);
  if (status === 401) return new ConnectionFailure(refused.message, refused);
  // The specification asks for 404, and the SDK's examples answer 400.
  const forgotten = status === 404 || (status === 400 && /session.?id|not initialized/i.test(body));
  if (!inSession || !forgotten) return refused;
  return new ConnectionFailure(`${publicUrl(endpoint.url)} no longer knows this session (HTTP ${status}).`, {
    evidence: refused.evidence,
    remedy: "The server may have restarted. Call again to open a new session.",
  });
}

export function unreachable(endpoint: Endpoint, error: unknown): Failure {
  const where = publicUrl(endpoint.url);
  const code = errnoOf(error);
  if (code === "ECONNREFUSED") {
    return new ConnectionFailure(`Cannot reach ${where}: connection refused.`, {
      remedy: "Start the server, and check the port.",
    });
  }
  return new ConnectionFailure(`The request to ${where} failed: ${quote(endpoint, messageOf(error)) ?? code}`, {
    remedy: code === "EPROTO" ? "If the server does not use TLS, write http:// in the URL." : undefined,
  });
}

export const unfollowedRedirect = (endpoint: Endpoint, status: number, target: URL): Failure =>
  new ConnectionFailure(
    `${publicUrl(endpoint.url)} redirects to ${quote(endpoint, publicUrl(target))} (HTTP ${status}).`,
    { remedy: "Only a 307 or 308 within the same origin is followed. If you trust that address, give it as the URL." },
  );

export const foreignEndpoint = (endpoint: Endpoint, target: URL): Failure =>
  new ConnectionFailure(
    `${publicUrl(endpoint.url)} wants its messages sent to another origin: ${quote(endpoint, publicUrl(target))}`,
  );

export const overLimit = ({ url }: Endpoint): Failure =>
  new Failure(
    `${publicUrl(url)} sent more than the limit of ${formatBytes(DEFAULT_MAX_MESSAGE_BYTES)} for one message.`,
    {
      remedy: "Send less, and end each event with an empty line.",
    },
  );

export const noAnswer = (endpoint: Endpoint, body = ""): Failure =>
  new Failure(`The response of ${publicUrl(endpoint.url)} ended without a JSON-RPC answer.`, {
    evidence: quote(endpoint, body),
    remedy: body ? CHECK_THE_PATH : undefined,
  });
