import { Failure } from "../base/failure.ts";
import type { Grace } from "../child/child.ts";
import type { HeaderMap, ResponseHead } from "../jsonrpc/post.ts";
import type { Peer, Wire } from "../jsonrpc/wire.ts";

/** What can be lost and closed: a server's process, or a session with a server. */
export interface Lifetime {
  /** Settles the moment that it is known to be gone. */
  lost: Promise<unknown>;
  /** Follows `lost`, with the reason and the server's last output. */
  ended: Promise<Failure>;
  /** What the server has printed lately. */
  evidence(): string;
  /** The likeliest reason why it has not answered. `noise` is stdout that has not been kept. */
  silenceHint(wire?: Wire, noise?: string): string;
  /** Says whether the server exited when its input ended. */
  close(grace: Grace): Promise<boolean>;
}

/** The way to one running server. Each transport gives one. */
export interface Connection extends Lifetime {
  peer: Peer;
  /** Set when the server is a process of ours. */
  pid?: number;
}

/** A client of `--listen` that has its own session with an HTTP server. */
export interface Passthrough {
  /** From its latest request, for the requests that we make in its name. */
  readonly headers: HeaderMap;
  /** Whether it has a stream open, or a request that is yet to be answered. */
  readonly isActive: boolean;
  /** The server will not open the session for this client's credentials. */
  refuse(head: ResponseHead): void;
}

/** A server that takes any number of connections. */
export interface HttpServer extends Lifetime {
  url: URL;
  /** Resolves when it takes connections. */
  ready: Promise<void>;
  connect(client?: Passthrough): Connection;
  /** Calls `close` before the server is stopped, unless the returned function is called first. */
  onClose(close: () => void): () => void;
}

/** The server is away or has forgotten the session, so a new session may work. */
export class Unreachable extends Failure {}

/** What a server has printed lately, and any message that it has begun and not ended. */
export function lastOutput(server: Lifetime, wire: Wire | undefined): string {
  const unfinished = wire?.unfinishedLine?.(200).trim();
  return [server.evidence(), unfinished && `stdout, with no newline yet: ${unfinished}`].filter(Boolean).join("\n");
}
