/** Who may use a port of ours. A page from another site must not, even by pointing its own name at this machine. */
import { createHash, timingSafeEqual } from "node:crypto";
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { attempt } from "../../base/attempt.ts";
import { Failure } from "../../base/failure.ts";

export interface GuardSettings {
  /** The host that the port is bound to. */
  host: string;
  token: string | undefined;
  allowOrigin: string[];
  allowHost: string[];
}

export interface Refusal {
  status: number;
  message: string;
  headers?: Record<string, string>;
}

export const isLoopback = (host: string): boolean => /^(localhost|127(\.\d{1,3}){3}|\[?::1\]?)$/i.test(host);

export const isPreflight = ({ method, headers }: IncomingMessage): boolean =>
  method === "OPTIONS" && Boolean(headers.origin);

const nameIn = (host: string) => host.replace(/:\d*$/, "").toLowerCase();
const digest = (text: string) => createHash("sha256").update(text).digest();

function originOf(text: string): string {
  const url = attempt(() => new URL(text));
  // The origin of an extension's page has no host part of its own.
  if (url?.host) return `${url.protocol}//${url.host}`;
  throw new Failure(`--allow-origin must be like https://example.com (got '${text}')`);
}

export class Guard {
  private readonly origins: string[];
  private readonly hosts: string[];
  private readonly authorization: Buffer | undefined;

  constructor(private readonly settings: GuardSettings) {
    const { host, token, allowOrigin, allowHost } = settings;
    if (!isLoopback(host) && !token) {
      throw new Failure(`Other machines could reach ${host}, so listening there needs a token.`, {
        remedy: "Set RELOADEROO_LISTEN_TOKEN, and have clients send it as `Authorization: Bearer <token>`.",
      });
    }
    this.origins = allowOrigin.map(originOf);
    this.hosts = [host, ...allowHost].map((each) => nameIn(each.replace(/^\w+:\/\/|\/.*/g, "")));
    this.authorization = token ? digest(token) : undefined;
  }

  /** Whether `Authorization` is ours, and so not the server's to see. */
  get takesToken(): boolean {
    return this.authorization !== undefined;
  }

  /** A preflight passes without the token, so the caller must answer it and do nothing else. */
  check(request: IncomingMessage): Refusal | undefined {
    const { host = "", origin, authorization = "" } = request.headers;
    const name = nameIn(host);
    // An address, unlike a name, cannot be made to lead here by another site.
    const isAddress = !isLoopback(this.settings.host) && isIP(name.replace(/^\[|\]$/g, "")) !== 0;
    if (!isLoopback(name) && !isAddress && !this.hosts.includes(name))
      return { status: 403, message: `The host '${name}' is not allowed. To allow it, pass --allow-host.` };
    if (origin !== undefined && origin.replace(/^https?:\/\//, "") !== host && !this.origins.includes(origin))
      return { status: 403, message: `The origin '${origin}' is not allowed. To allow it, pass --allow-origin.` };
    if (!this.authorization || isPreflight(request)) return undefined;
    if (timingSafeEqual(digest(/^bearer +(.*)/i.exec(authorization)?.[1] ?? ""), this.authorization)) return undefined;
    return {
      status: 401,
      message: "Send reloaderoo's token as `Authorization: Bearer <token>`.",
      headers: { "www-authenticate": "Bearer" },
    };
  }
}
