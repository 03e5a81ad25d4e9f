import { unescape as percentDecode } from "node:querystring";
import { Failure } from "../../base/failure.ts";
import { namesASecret } from "../../base/secrets.ts";
import { Secrets } from "./secrets.ts";

export type Header = [name: string, value: string];

export interface Endpoint {
  url: URL;
  headers: Header[];
  secrets: Secrets;
}

const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const HEADER_VALUE = /^[\t\x20-\x7e\x80-\xff]*$/;

/** A URL without the parts that may hold a secret. */
export const publicUrl = (url: URL): string => `${url.protocol}//${url.host}${url.pathname}`;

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
  try {
    const url = new URL(text);
    if (url.protocol === "http:" || url.protocol === "https:") return url;
  } catch {
    // The parser's own error quotes the URL, password included.
  }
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
  const queryValues = search.split(/[?&]/).map((pair) => pair.slice(pair.indexOf("=") + 1));
  const inUrl = [password || username, search.slice(1), ...queryValues];
  const secrets = new Secrets(
    [
      ...headers.flatMap(secretsOf),
      ...inUrl,
      ...inUrl.map((part) => percentDecode(part)),
      ...url.searchParams.values(),
    ],
    headers.filter(([name]) => namesASecret(name)).flatMap(secretsOf),
  );
  url.username = "";
  url.password = "";
  return { url, headers, secrets };
}

/** A server may repeat the token without its scheme, or one cookie of several. */
function secretsOf([name, value]: Header): string[] {
  const cookies = name.toLowerCase() === "cookie" ? value.split(";").map((pair) => pair.replace(/^[^=]*=/, "")) : [];
  return [value, value.replace(/^\S+\s+/, ""), ...cookies];
}
