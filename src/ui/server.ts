/** Serves the page on loopback. Its files hold nothing private. All else takes the token. */
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { Failure, messageOf } from "../base/failure.ts";
import { formatBytes } from "../base/text.ts";
import { stringifyExact } from "../jsonrpc/exact.ts";
import { DEFAULT_MAX_MESSAGE_BYTES } from "../jsonrpc/wire.ts";
import { Guard } from "../transport/listen/guard.ts";
import { type Address, randomToken } from "./address.ts";
import { fileAt } from "./files.ts";
import type { Event } from "./messages.ts";

const HOST = "127.0.0.1";
const HEADERS = { "cache-control": "no-store", "referrer-policy": "no-referrer", "x-content-type-options": "nosniff" };

/** Carries out an operation, and writes its events. `signal` aborts when the page gives up. */
export type Operate = (
  name: string,
  input: string,
  write: (lines: string | Buffer) => void,
  signal: AbortSignal,
) => Promise<void>;

export const eventLine = (event: Event): string => `${stringifyExact(event)}\n`;

const guardWith = (token?: string) => new Guard({ host: HOST, token, allowOrigin: [], allowHost: [] });

export class PageServer {
  /** Set by `open`. */
  address!: Address;
  private guards!: { files: Guard; operations: Guard };
  private code: string | undefined;
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch((error) => response.end(eventLine({ error: Failure.from(error).report })));
  });

  constructor(private readonly operate: Operate) {}

  /** Without a `port`, it takes the `last` if that is free. A token never goes with two ports. */
  async open(port: number, last: Address | undefined): Promise<void> {
    const listen = async (each: number) => void (await once(this.server.listen(each, HOST), "listening"));
    await listen(port || (last?.port ?? 0)).catch((error) => {
      if (!port) return listen(0);
      throw new Failure(`Cannot listen on port ${port}: ${messageOf(error)}`, { remedy: "Leave out --port." });
    });
    const taken = (this.server.address() as AddressInfo).port;
    this.address = last?.port === taken ? last : { port: taken, token: randomToken() };
    this.guards = { files: guardWith(), operations: guardWith(this.address.token) };
  }

  /** The fragment is never sent, so the token is in no request's line. */
  get url(): URL {
    return new URL(`http://${HOST}:${this.address.port}/#token=${this.address.token}`);
  }

  /** For a browser's command line, which other users can read: its code can be exchanged for the token once. */
  urlForOneUse(): URL {
    this.code = randomToken();
    return new URL(`#code=${this.code}`, this.url);
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(request.url ?? "/", this.url);
    const refuse = (status: number, error: string) =>
      void response.writeHead(status, HEADERS).end(eventLine({ error }));
    const isOperation = request.method === "POST" && url.pathname.startsWith("/operations/");
    const refusal = this.guards[isOperation ? "operations" : "files"].check(request);
    if (refusal?.status === 403)
      return refuse(403, "The page is served only at the address that reloaderoo ui prints.");
    if (refusal) return refuse(refusal.status, refusal.message);
    if (!isOperation) {
      const file = request.method === "GET" ? (fileAt(url) ?? this.tokenFile(url)) : undefined;
      if (!file) return refuse(404, "Not found");
      const own = { "content-type": `${file.type}; charset=utf-8`, "content-security-policy": file.policy };
      return void response.writeHead(200, { ...HEADERS, ...own }).end(file.body);
    }
    if (!(Number(request.headers["content-length"]) <= DEFAULT_MAX_MESSAGE_BYTES))
      return refuse(413, `A request must state its length, of at most ${formatBytes(DEFAULT_MAX_MESSAGE_BYTES)}.`);
    const left = new AbortController();
    response.on("close", () => left.abort()).writeHead(200, { ...HEADERS, "content-type": "application/jsonl" });
    const name = url.pathname.slice("/operations/".length);
    await this.operate(name, await text(request), (lines) => response.write(lines), left.signal);
    response.end();
  }

  /** Anyone may have the port between two runs, so a tab sends its token only after proof that we know it. */
  private tokenFile({ pathname, search }: URL) {
    const [{ token }, given] = [this.address, search.slice(1)];
    const file = (body: string) => ({ type: "text/plain", body, policy: "default-src 'none'" });
    if (pathname === "/proof") return file(createHash("sha256").update(`${given} ${token}`).digest("base64"));
    if (pathname !== "/token" || given !== this.code) return undefined;
    this.code = undefined;
    return file(token);
  }
}
