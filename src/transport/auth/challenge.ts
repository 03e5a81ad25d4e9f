/** What a server's `WWW-Authenticate` asks for. The SDK can read it too, but is too large to load for an error. */
import { shellLine } from "../../base/shell-line.ts";

export interface Challenge {
  error: string | undefined;
  scope: string | undefined;
  resourceMetadata: string | undefined;
  /** The server takes only tokens that are bound to a key (RFC 9449). */
  needsDpop: boolean;
}

const PARAMETER = /([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))/g;
/** The characters that RFC 6749 allows, which keeps control characters off the terminal. */
const SCOPE = /^[ !#-[\]-~]+$/;

export function readChallenge(header = ""): Challenge {
  const parameters = new Map(
    [...header.matchAll(PARAMETER)].map(([, name = "", quoted, bare]) => [name.toLowerCase(), quoted ?? bare]),
  );
  const schemes = header
    .replace(PARAMETER, "")
    .toLowerCase()
    .split(/[\s,]+/);
  return {
    error: parameters.get("error"),
    scope: parameters.get("scope")?.match(SCOPE)?.[0],
    resourceMetadata: parameters.get("resource_metadata"),
    needsDpop: schemes.includes("dpop") && !schemes.includes("bearer"),
  };
}

export const loginCommand = (url: string, scope?: string): string =>
  shellLine(["reloaderoo", "auth", "login", "--url", url, ...(scope ? ["--scope", scope] : [])]);
