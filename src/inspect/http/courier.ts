import type { IncomingMessage, RequestOptions } from "node:http";
import { text } from "node:stream/consumers";
import type { JSONRPCMessage } from "@modelcontextprotocol/client";
import { Failure } from "../../base/failure.ts";
import { deferred } from "../../base/time.ts";
import { VERSION } from "../../base/version.ts";
import type { JsonText } from "../../jsonrpc/json-text.ts";
import type { Endpoint } from "./endpoint.ts";
import { divertMessages } from "./event-stream.ts";
import { refusal, unfollowedRedirect, unreachable } from "./failures.ts";

/** One POST: what it carries, and the body of its answer unless that is an event stream. */
interface Parcel {
  json: JsonText;
  reply?: string;
}

/**
 * The `fetch` of the SDK's transports. They parse and rewrite each message, which rounds 64-bit integers and drops
 * what their schemas do not know, so the messages pass them by and they are left the headers, sessions and resumption.
 * It stands on node:http because the built-in `fetch` ends a call after five silent minutes and refuses some ports.
 */
export class Courier {
  /** Settles when the server has answered the GET on which it may send requests of its own. */
  readonly listening = deferred();
  /** Why the last GET failed. The SDK's event source keeps only the wording. */
  lastGetFailure: Failure | undefined;
  private readonly parcels = new Map<string, Parcel>();
  private sent = 0;

  /** `receive` gets the data of each event, and says whether it was a response. */
  constructor(
    private readonly endpoint: Endpoint,
    private readonly receive: (data: string) => boolean,
  ) {}

  /** Has `send` post `json` as it is. Gives the answer's body, or nothing when that is an event stream. */
  async post(json: JsonText, send: (message: JSONRPCMessage) => Promise<void>): Promise<string | undefined> {
    const ticket = ++this.sent;
    const parcel: Parcel = { json };
    this.parcels.set(String(ticket), parcel);
    try {
      // The transport derives headers from the message, and the body that it makes of it is just the ticket.
      await send(Object.defineProperty(JSON.parse(json.toString()), "toJSON", { value: () => ticket }));
      return parcel.reply;
    } finally {
      this.parcels.delete(String(ticket));
    }
  }

  readonly fetch = async (url: string | URL, init: RequestInit = {}): Promise<Response> => {
    const method = init.method ?? "GET";
    try {
      return await this.exchange(new URL(url), method, init);
    } catch (error) {
      const failure = error instanceof Failure ? error : unreachable(this.endpoint, error);
      if (method === "GET") this.lastGetFailure = failure;
      throw failure;
    } finally {
      if (method === "GET") this.listening.resolve();
    }
  };

  private async exchange(url: URL, method: string, init: RequestInit): Promise<Response> {
    const parcel = this.parcels.get(String(init.body));
    const headers = { "user-agent": `reloaderoo/${VERSION}`, ...Object.fromEntries(new Headers(init.headers)) };
    const options = { method, headers, signal: init.signal ?? undefined };
    const answer = await request(url, options, parcel && Buffer.concat(parcel.json.parts));
    const status = answer.statusCode as number;
    const { location, "content-type": type = "", "mcp-session-id": session } = answer.headers;

    if (status >= 300 && status < 400 && location) {
      answer.resume();
      const target = new URL(location, url);
      const keepsMethod = method === "GET" || status === 307 || status === 308;
      if (target.origin !== this.endpoint.url.origin || !keepsMethod) {
        throw unfollowedRedirect(this.endpoint, status, target);
      }
      return new Response(null, { status, headers: { location } });
    }
    if (status >= 300) throw refusal(this.endpoint, status, await text(answer), "mcp-session-id" in headers);

    const passed = { "content-type": type, ...(session && { "mcp-session-id": String(session) }) };
    if (/^text\/event-stream/i.test(type) && !isNotification(parcel)) {
      return new Response(divertMessages(answer, this.receive), { headers: passed });
    }
    const reply = await text(answer);
    if (parcel) parcel.reply = reply;
    return new Response(null, { status: 202, headers: passed });
  }
}

const isNotification = (parcel: Parcel | undefined) => parcel !== undefined && !parcel.json.has("id");

async function request(url: URL, options: RequestOptions, body: Buffer | undefined): Promise<IncomingMessage> {
  const protocol = await (url.protocol === "https:" ? import("node:https") : import("node:http"));
  // Without this, Node 18 tries only one of the addresses of "localhost".
  const anyFamily = { ...options, autoSelectFamily: true };
  return new Promise((resolve, reject) => protocol.request(url, anyFamily, resolve).on("error", reject).end(body));
}
