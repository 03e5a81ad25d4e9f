import type { IncomingMessage } from "node:http";
import { unescape as percentDecode } from "node:querystring";
import { attempt } from "../../base/attempt.ts";
import { Failure } from "../../base/failure.ts";
import { DISTINCTIVE_LENGTH, isSecretName } from "../../base/secrets.ts";
import { HEADER_NAME } from "../../catalog/header-marks.ts";
import { StoredSignIn } from "../auth/stored-sign-in.ts";
import { publicUrl, Secrets } from "./secrets.ts";

export { publicUrl };

export type Header = [name: string, value: string];

/** `authorization`, and with a token that is bound to a key also `dpop`. */
export type AuthHeaders = Record<string, string>;

/** The user's stored sign-in to one server. */
export interface SignIn {
  /** What to add to this request, if anything. */
  headers(method: string, url: URL): Promise<AuthHeaders | undefined> | undefined;
  /**
   * After a 401 or 403 to a request that had `sent`, and was sent again `retries` times before: whether to send it once
   * more. May throw what the user must do.
   */
  recover(response: IncomingMessage, sent: AuthHeaders | undefined, retries: number): Promise<boolean>;
}

export interface Endpoint {
  url: URL;
  headers: Header[];
  secrets: Secrets;
  signIn?: SignIn | undefined;
}

const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** A malformed header is not quoted at all, because any part of it may be the secret. */
function checkHeader([name, value]: Header): Header {
  if (!HEADER_NAME.test(name)) {
    throw new Failure('Invalid header: write it as "Name: value", with a name of letters, digits and hyphens.');
  }
  if (!HEADER_VALUE.test(value.trim())) {
    throw new Failure(`Invalid header ${name}: its value has a line break or a character that HTTP does not allow.`);
  }
  return [name, value.trim()];
}

export function parseHeader(text: string): Header {
  const colon = text.indexOf(":");
  return checkHeader([text.slice(0, Math.max(colon, 0)).trim(), text.slice(colon + 1)]);
}

function parseUrl(text: string): URL {
  // The parser's own error quotes the URL, password included.
  const url = attempt(() => new URL(text));
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new Failure("Invalid URL: expected http:// or https:// and a host, as in http://localhost:3000/mcp");
}

export function readEndpoint(text: string, given: Header[]): Endpoint {
  const url = parseUrl(text);
  const headers = given.map(checkHeader);
  const { username, password, search } = url;
  if ((username || password) && !headers.some(([name]) => name.toLowerCase() === "authorization")) {
    const credentials = Buffer.from(percentDecode(`${username}:${password}`));
    headers.push(["Authorization", `Basic ${credentials.toString("base64")}`]);
  }
  const named: Header[] = [
    ...headers.flatMap(secretCandidates),
    ...url.searchParams,
    // A server may repeat a value without reading its + as a space.
    ...new URLSearchParams(search.replaceAll("+", "%2B")),
    ["password", percentDecode(password || username)],
  ];
  const valuesWhere = (test: (pair: Header) => boolean) => named.filter(test).map(([, value]) => value);
  const secrets = new Secrets(
    valuesWhere(([name]) => namesACredential(name)),
    // A query may be a bare token, which is read as a name.
    named.map(([name, value]) => value || name).filter(looksRandom),
  );
  url.username = "";
  url.password = "";
  // A user with no home folder has no sign-ins.
  return { url, headers, secrets, signIn: attempt(() => new StoredSignIn(publicUrl(url), secrets)) };
}

const namesACredential = (name: string) =>
  isSecretName(name) || /signature|jwt|bearer|session|(^|[^a-z])(sig|pwd|pass|pat|code|sid)$/i.test(name);

/** A long run that mixes letters and digits, as keys do and words do not. */
const looksRandom = (value: string) =>
  value.split(/[^a-z\d]/i).some((run) => run.length >= 16 && /\d/.test(run) && /[a-z]/i.test(run));

/** A server may repeat the token without its scheme, or one cookie of several. A short cookie is a setting. */
function secretCandidates([name, value]: Header): Header[] {
  const cookies = name.toLowerCase() === "cookie" ? value.split(";") : [];
  const cookieValues = cookies.map((pair): Header => {
    const [key = "", ...rest] = pair.trim().split("=");
    const cookieValue = rest.join("=");
    return [cookieValue.length >= DISTINCTIVE_LENGTH ? name : key, cookieValue];
  });
  return [[name, value], [name, value.replace(/^\S+\s+/, "")], ...cookieValues];
}
