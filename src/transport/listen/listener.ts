/** Serves Streamable HTTP to clients, in both eras. */
import { once } from "node:events";
import { createServer, type IncomingMessage, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { errnoOf, Failure, messageOf } from "../../base/failure.ts";
import { within } from "../../base/time.ts";
import { type JsonText, joined } from "../../jsonrpc/json-text.ts";
import { errorFor, INTERNAL_ERROR, INVALID_REQUEST, PARSE_ERROR, readMessage } from "../../jsonrpc/message.ts";
import type { HeaderMap } from "../../jsonrpc/post.ts";
import { type Peer, tooLarge } from "../../jsonrpc/wire.ts";
import type { HttpServer, Passthrough } from "../../mcp/connection.ts";
import {
  headerError,
  resumesStreams,
  sessionlessError,
  statelessKeyOf,
  statelessStatusOf,
} from "../../mcp/http-rules.ts";
import { jsonIn } from "../http/read-body.ts";
import { Backlog, readEventId } from "./backlog.ts";
import { forward, MCP_PATH } from "./forward.ts";
import { Guard, type GuardSettings, isLoopback, isPreflight } from "./guard.ts";
import { addressedTo, NOT_FORWARDED, NOT_IN_SESSIONS, publicOrigin, readdressed, without } from "./headers.ts";
import { Reply, type ReplyOptions, refuse, sendJson } from "./reply.ts";
import { type Attachment, type Entry, MAX_SESSIONS, SessionTable } from "./sessions.ts";

const MAX_HEADER_BYTES = 64 * 1024;
const MAX_CONNECTIONS = 4096;
/** Longer than clients keep an idle socket, so that none sends a call on one that we are just closing. */
const IDLE_SOCKET_MS = 125_000;
/** How long the last answers get to be sent. */
const CLOSE_MS = 200;

/** What the listener needs of the proxy. */
export interface ListenerProxy {
  attach(peer: Peer, passthrough: Passthrough): Attachment;
  /** The server's address, if it speaks HTTP. */
  serverUrl(): URL | undefined;
  currentServer(): Promise<HttpServer | Failure>;
  maxMessageBytes(): number;
}

export interface ListenerSettings extends GuardSettings {
  port: number;
  idleMs: number;
}

interface Exchange {
  request: IncomingMessage;
  response: ServerResponse;
}

export class Listener {
  private readonly guard: Guard;
  private readonly sessions: SessionTable;
  private readonly server: Server;
  private readonly backlog = new Backlog();

  constructor(
    private readonly settings: ListenerSettings,
    private readonly proxy: ListenerProxy,
  ) {
    this.guard = new Guard(settings);
    this.sessions = new SessionTable(proxy.attach, settings.idleMs);
    this.server = createServer(
      { maxHeaderSize: MAX_HEADER_BYTES, keepAliveTimeout: IDLE_SOCKET_MS },
      (request, response) => this.guarded({ request, response }, () => this.handle({ request, response })),
    );
    this.server.maxConnections = MAX_CONNECTIONS;
  }

  /** Gives the URL for clients. */
  async open(): Promise<string> {
    const { host, port } = this.settings;
    try {
      await once(this.server.listen(port, host.replace(/^\[|\]$/g, "")), "listening");
    } catch (error) {
      const isHeld = errnoOf(error) === "EADDRINUSE";
      throw new Failure(
        `Cannot listen on ${host}:${port}: ${isHeld ? "another process holds that port." : messageOf(error)}`,
      );
    }
    this.server.on("error", () => {});
    return `http://${host}:${(this.server.address() as AddressInfo).port}${MCP_PATH}`;
  }

  async close(): Promise<void> {
    this.sessions.close();
    await within(new Promise((resolve) => this.server.close(resolve)), CLOSE_MS);
  }

  private guarded({ response }: Exchange, work: () => void): void {
    try {
      work();
    } catch (error) {
      if (response.headersSent) response.destroy();
      else
        refuse(
          response,
          { status: 500, message: `The request could not be handled: ${messageOf(error)}` },
          INTERNAL_ERROR,
        );
    }
  }

  private handle(exchange: Exchange): void {
    const { request, response } = exchange;
    const { method, headers, url = "" } = request;
    const refusal = this.guard.check(request);
    const isEndpoint = /^\/mcp\/?(\?|$)/.test(url);
    // A browser's preflight has no token, so where one is needed it must not be passed on.
    const isOurPreflight = isPreflight(request) && (isEndpoint || this.guard.takesToken);
    if (headers.origin && (isEndpoint || isOurPreflight) && refusal?.status !== 403) allowPage(exchange);
    if (refusal) return void refuse(response, refusal);
    if (isOurPreflight) return void response.writeHead(204).end();
    if (!isEndpoint)
      return void this.passOn(exchange, () =>
        refuse(response, { status: 404, message: `MCP is served at ${MCP_PATH}.` }),
      );
    if (method === "POST") return void this.readBody(exchange, (body) => this.post(exchange, body));
    const entry = this.sessionOf(request);
    if (headers["mcp-session-id"] && !entry) return void refuse(response, UNKNOWN_SESSION);
    if (entry && method === "GET") {
      const last = headers["last-event-id"] && readEventId(String(headers["last-event-id"]));
      if (last) entry.session.resume(last, this.backlog.after(last), response);
      else entry.session.listen(this.replyTo(exchange, { takesStream: true }), response);
      entry.wake();
    } else if (entry && method === "DELETE") {
      this.sessions.remove(entry);
      response.writeHead(200).end();
    } else {
      const message = "Send POST. GET and DELETE need the Mcp-Session-Id that initialize gives.";
      this.passOn(exchange, () => refuse(response, { status: 405, message, headers: { allow: "POST" } }));
    }
  }

  private sessionOf({ headers: { "mcp-session-id": id } }: IncomingMessage): Entry | undefined {
    return typeof id === "string" ? this.sessions.get(id) : undefined;
  }

  private readBody(exchange: Exchange, then: (body: Buffer) => void): void {
    const { request, response } = exchange;
    const maxMessageBytes = this.proxy.maxMessageBytes();
    const chunks: Buffer[] = [];
    let size = 0;
    const isTooLarge = (bytes: number) => {
      if (bytes <= maxMessageBytes) return false;
      request.removeAllListeners("data").removeAllListeners("end").resume();
      refuse(response, { status: 413, message: tooLarge("The client's message", bytes, { maxMessageBytes }).report });
      return true;
    };
    const length = Number(request.headers["content-length"] ?? 0);
    if (isTooLarge(length)) return;
    const finish = () => this.guarded(exchange, () => then(joined(chunks)));
    request.on("data", (chunk: Buffer) => {
      size += chunk.length;
      if (isTooLarge(size)) return;
      chunks.push(chunk);
      // Sooner than the stream's end, which Node reports only after more work of its own.
      if (size === length) finish();
    });
    if (length === 0) request.on("end", finish);
  }

  private post(exchange: Exchange, body: Buffer): void {
    const { request, response } = exchange;
    const { headers } = request;
    // Only now, since the session may have ended while the body came in.
    const known = this.sessionOf(request);
    const json = jsonIn(body);
    const message = json && readMessage(json);
    const fail = (error: JsonText) => this.passOn(exchange, () => sendJson(response, 400, undefined, error), body);
    // A page may post other types to any site without asking.
    if (!/^application\/json\b/i.test(headers["content-type"] ?? ""))
      return void refuse(response, { status: 415, message: "The body must be application/json." });
    if (!json) return void fail(errorFor(undefined, PARSE_ERROR, "Parse error: not JSON"));
    if (!message && !(headers["mcp-session-id"] && json.firstChar === "["))
      return void fail(errorFor(json, INVALID_REQUEST, "Invalid request: not a JSON-RPC 2.0 message"));
    const wrong = message && !this.proxy.serverUrl() && headerError(message, headers);
    if (wrong) return void fail(wrong);

    const key = message && statelessKeyOf(message, headers);
    const opens = !key && message?.kind === "request" && message.method === "initialize";
    if (!key && !opens && !known) {
      if (headers["mcp-session-id"]) return void refuse(response, UNKNOWN_SESSION, INVALID_REQUEST, json);
      return void fail(sessionlessError(json));
    }
    const entry = key
      ? (this.sessions.get(key) ?? this.sessions.create(key))
      : opens
        ? this.sessions.create(undefined)
        : known;
    if (!entry)
      return void refuse(
        response,
        { status: 503, message: `All ${MAX_SESSIONS} sessions are in use.` },
        INTERNAL_ERROR,
        json,
      );
    const reply = this.replyTo(exchange, {
      takesStream: /text\/(event-stream|\*)/.test(headers.accept ?? ""),
      statusOf: key ? statelessStatusOf : undefined,
      backlog: !key && !opens && resumesStreams(headers) ? this.backlog : undefined,
    });
    if (opens) {
      response.setHeader("mcp-session-id", entry.key);
      response.on("close", () => reply.hasSucceeded || this.sessions.remove(entry));
    }
    entry.session.receive(json, reply, response);
  }

  private replyTo(
    { request, response }: Exchange,
    { takesStream, statusOf, backlog }: Pick<ReplyOptions, "takesStream" | "statusOf" | "backlog">,
  ): Reply {
    const server = this.proxy.serverUrl();
    return new Reply(response, {
      headers: server ? this.headersFor(server, request, NOT_IN_SESSIONS) : request.headers,
      takesStream,
      statusOf,
      isAlwaysOk: !server && !statusOf,
      backlog,
      readdress: (text) => (server ? readdressed(text, server, publicOrigin(request.headers)) : text),
    });
  }

  private headersFor(server: URL, request: IncomingMessage, leftOut: Set<string>): HeaderMap {
    const headers = without(request.headers, leftOut);
    if (this.guard.takesToken) delete headers.authorization;
    return addressedTo(headers, server.protocol === "http:" && isLoopback(server.hostname));
  }

  /** An HTTP server has its own answer to what is no message of a session. For one on stdio, `answer` gives ours. */
  private passOn({ request, response }: Exchange, answer: () => void, body?: Buffer): void {
    const url = this.proxy.serverUrl();
    if (!url) return void answer();
    const headers = this.headersFor(url, request, NOT_FORWARDED);
    void this.proxy.currentServer().then((server) => {
      if (!response.destroyed) void forward(server, request, response, headers, body);
    });
  }
}

const UNKNOWN_SESSION = { status: 404, message: "Session not found. Send initialize again." };

/** Lets a page whose origin is allowed send its requests and read our responses. */
function allowPage({ request: { headers, method }, response }: Exchange): void {
  response.setHeader("access-control-allow-origin", headers.origin as string).setHeader("vary", "Origin");
  response.setHeader("access-control-expose-headers", "mcp-session-id, mcp-protocol-version, www-authenticate");
  if (method !== "OPTIONS") return;
  response.setHeader("access-control-allow-methods", "GET, POST, DELETE");
  response.setHeader("access-control-allow-headers", headers["access-control-request-headers"] ?? "");
}
